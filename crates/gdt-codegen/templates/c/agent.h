$doc$

$types$

/// A controller's answer to one step. `kind` says which of the others has a meaning.
typedef struct {
    pkg_step_kind_t kind;
    agt_action_t action;
    pkg_ending_t ending;
    int64_t until;
} agt_step_t;

// With monitors a controller has another size, so a host that disagrees on them does not link.
#if PKG_MONITOR
#define agt_new agt_new_with_monitors
#define agt_restore agt_restore_with_monitors
#endif

$prototypes$

/// `agt_step_with` for an agent that is alone.
pkg_fault_t agt_step(agt_controller_t *self, pkg_environment_t *env$now parameter$, agt_step_t *result);

/// `agt_report_with` for an agent that is alone.
pkg_fault_t agt_report(agt_controller_t *self, pkg_environment_t *env, agt_outcome_t outcome);

const char *agt_state_name(agt_state_t state);
//[family

/// How many members the family has, and the id of the one at a position from 0.
pkg_fault_t agt_count(pkg_parameters_t params, size_t *result);
pkg_fault_t agt_id(pkg_parameters_t params, size_t position, $Id$ *result);
//]
//[threads

/// The last pause of the thread of this rank among those that are alive. Past them it is `$halted$`.
agt_state_t agt_thread(const agt_controller_t *self, size_t rank);
//]
//[long

/// The ticket of this rank among those that were started, and neither cancelled nor finished. Past them it is 0.
int64_t agt_ticket(const agt_controller_t *self, size_t rank);
//]

/// Is given the values that an outcome would leave, and overwrites those that the host can measure.
typedef void agt_measure_t(void *context, agt_variables_t *own, pkg_environment_t *env);

/// Tells the monitor what the action has really done, just before its outcome is reported. Without
/// monitors it does nothing.
void agt_measure(
    agt_controller_t *self, const pkg_environment_t *env, agt_outcome_t outcome, agt_measure_t *measure, void *context
);

#define AGT_SAVED_BYTES $saved bytes$

/// All that the controller knows. The environment is no part of it.
void agt_save(const agt_controller_t *self, uint8_t bytes[AGT_SAVED_BYTES]);

/// The controller that saved these bytes, if it had this design and these arguments. It counts on
/// having its locks again. If not, `*result` is unchanged, and `*error` says why unless that is null.
bool agt_restore(
    pkg_parameters_t params$id parameter$, const uint8_t *bytes, size_t length, agt_controller_t *result,
    pkg_restore_error_t *error
);

/// What `agt_run` and `agt_advance` need. Each function is given `arbiter.context`.
typedef struct {
    pkg_arbiter_t arbiter;
    /// Performs an action. It is given the agent as it is before that.
    agt_outcome_t (*perform)(
        void *context, const agt_controller_t *agent, const pkg_environment_t *env, const agt_action_t *action
    );
    //[timed
    /// The time in milliseconds, which is asked for before each step.
    int64_t (*now)(void *context);
    //]

    // The rest may be null.

    /// Is called before each step, to finish long actions, or to suspend, resume or abort goals.
    void (*supervise)(void *context, agt_controller_t *agent);
    agt_measure_t *measure_effects;
    /// For `run`: brings `env` up to date, before each step.
    void (*sense)(void *context, pkg_environment_t *env);
    /// For `run`: takes the environment as a step left it.
    void (*publish)(void *context, const pkg_environment_t *env);
    /// For `run`: lets time pass when the agent waits or was refused, until this time at the latest.
    void (*wait)(void *context, int64_t until);
    /// For `run`: asked before each step. It is how a behaviour with a trigger ends.
    bool (*should_stop)(void *context);
} agt_host_t;

/// Takes one whole step from the sensed `env`. An action in the answer is already done.
pkg_fault_t agt_advance(agt_controller_t *self, pkg_environment_t *env, const agt_host_t *host, agt_step_t *result);

/// Steps until the behaviour is over, or the host asks to stop.
pkg_fault_t agt_run(agt_controller_t *self, pkg_environment_t *env, const agt_host_t *host, pkg_ending_t *result);

