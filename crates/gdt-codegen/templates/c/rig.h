/// Your own host, with the means to stage a scenario. The controller senses, locks, acts and
/// publishes through it. Each function is given `host.arbiter.context`.
typedef struct {
    agt_host_t host;
    /// A scenario starts with this agent, in this environment.
    void (*reset)(void *context, const agt_controller_t *agent, const pkg_environment_t *env);
    /// Makes the world such that `sense` finds `env`.
    void (*set_world)(void *context, const pkg_environment_t *env);
    /// Makes this action, which comes next, end so.
    void (*set_outcome)(void *context, const agt_action_t *action, const agt_outcome_t *outcome);
} agt_rig_t;

/// Runs each scenario in turn. With no rig, the world and each action do just what the scenario says.
void agt_scenarios(const agt_rig_t *rig);

$scenario prototypes$

