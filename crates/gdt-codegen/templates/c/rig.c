/// A controller under test.
typedef struct {
    /// The environment as the next step will find it, or as the last one must have left it.
    pkg_environment_t world;
    /// What the agent's variables and locks must be, and where its threads.
    agt_variables_t own;
    pkg_locks_t locks;
    const agt_state_t *threads;
    size_t thread_count;
    agt_controller_t agent;
    pkg_environment_t env;
    agt_action_t asked;
    int64_t due;
    const agt_rig_t *rig;
    gdt_script_t script;
} agt_run_t;

static agt_run_t agt_run_start(
    const agt_rig_t *rig, const pkg_parameters_t *params$id parameter$,
    //[initial
    const agt_initial_t *initial,
    //]
    const agt_variables_t *own, const pkg_environment_t *world
) {
    agt_run_t run = {.world = *world, .own = *own, .env = *world, .due = -1, .rig = rig, .script = {.agent = $name$}};
    gdt_expect(&run.script, agt_new(*params$id$$given$, &run.agent) == 0, "the design allows this start");
    gdt_expect(&run.script, gdt_same_agt_variables_t(&run.agent.own, own), "the variables at the start");
    if (rig != NULL) {
        run.script.arbiter = &rig->host.arbiter;
        rig->reset(rig->host.arbiter.context, &run.agent, world);
    }
    return run;
}

/// The options to take in the next step. A thread is given by its rank among those on offer.
static void agt_run_choose(agt_run_t *run, const int64_t *options, size_t count) {
    run->script.choices = options;
    run->script.choice_count = count;
}
//[threads

static void agt_run_has_threads(agt_run_t *run, const agt_state_t *threads, size_t count) {
    run->threads = threads;
    run->thread_count = count;
}
//]
//[goals

static void agt_run_suspend(agt_run_t *run, $Goal$ goal) { gdt_expect(&run->script, agt_suspend(&run->agent, goal), "suspend"); }

static void agt_run_resume(agt_run_t *run, $Goal$ goal) { gdt_expect(&run->script, agt_resume(&run->agent, goal), "resume"); }

static void agt_run_abort(agt_run_t *run, $Goal$ goal) { gdt_expect(&run->script, agt_abort(&run->agent, goal), "abort"); }
//]
//[long

static void agt_run_finish(agt_run_t *run, int64_t ticket, agt_outcome_t outcome) {
    bool is_taken = false;
    gdt_expect(&run->script, agt_finish(&run->agent, ticket, outcome, &is_taken) == 0 && is_taken, "a long action's end");
}
//]
//[timed

/// Lets this `sleep` or `within` run out at the next step. Otherwise no time passes.
static void agt_run_expire(agt_run_t *run, int64_t timer) { run->due = timer; }
//]

/// Senses, and takes a step that must give this answer.
static void agt_run_steps(agt_run_t *run, agt_step_t answer) {
    const pkg_arbiter_t arbiter = gdt_scripted(&run->script);
    agt_step_t step = {0};
    run->script.steps++;
    if (run->rig == NULL) {
        run->env = run->world;
    } else {
        run->rig->set_world(run->rig->host.arbiter.context, &run->world);
        if (run->rig->host.sense != NULL) { run->rig->host.sense(run->rig->host.arbiter.context, &run->env); }
    }
    gdt_expect(&run->script, gdt_same_pkg_environment_t(&run->env, &run->world), "what the host sensed");
    //[timed
    const int64_t now = 0;
    agt_expire(&run->agent, run->due);
    run->due = -1;
    //]
    pkg_fault_t fault = agt_step_with(&run->agent, &run->env$now$, &arbiter, &step);
    gdt_expect(&run->script, fault == 0, pkg_fault_cause(fault));
    if (step.kind == PKG_STEP_WAIT_UNTIL) { step.kind = PKG_STEP_WAIT; }
    bool is_same = step.kind == answer.kind && (step.kind != PKG_STEP_FINISHED || step.ending == answer.ending);
    is_same = is_same && (step.kind != PKG_STEP_PERFORM || gdt_same_agt_action_t(&step.action, &answer.action));
    gdt_expect(&run->script, is_same, "the controller's step");
}

/// Begins a step that must ask for this action, in this state.
static void agt_run_asks(agt_run_t *run, agt_action_t action, agt_state_t state) {
    agt_run_steps(run, (agt_step_t){.kind = PKG_STEP_PERFORM, .action = action});
    gdt_expect(&run->script, run->agent.state == state, "the controller's state");
    run->asked = action;
}

/// Performs the action that was asked for, which must end so, and reports that.
static void agt_run_reports(agt_run_t *run, agt_outcome_t outcome) {
    const pkg_arbiter_t arbiter = gdt_scripted(&run->script);
    if (run->rig != NULL) {
        void *context = run->rig->host.arbiter.context;
        run->rig->set_outcome(context, &run->asked, &outcome);
        agt_outcome_t found = run->rig->host.perform(context, &run->agent, &run->env, &run->asked);
        gdt_expect(&run->script, gdt_same_agt_outcome_t(&found, &outcome), "how the host's action ended");
    }
    pkg_fault_t fault = agt_report_with(&run->agent, &run->env, outcome, &arbiter);
    gdt_expect(&run->script, fault == 0, pkg_fault_cause(fault));
}

/// Ends the step, which must have led to this state.
static void agt_run_is_at(agt_run_t *run, agt_state_t state) {
    const gdt_script_t *script = &run->script;
    if (run->rig != NULL && run->rig->host.publish != NULL) { run->rig->host.publish(run->rig->host.arbiter.context, &run->env); }
    gdt_expect(script, run->agent.state == state, "the controller's state");
    gdt_expect(script, gdt_same_agt_variables_t(&run->agent.own, &run->own), "the agent's variables");
    gdt_expect(script, gdt_same_pkg_environment_t(&run->env, &run->world), "the environment");
    gdt_expect(script, pkg_locks_equal(agt_locks(&run->agent), run->locks), "the agent's locks");
    //[threads
    for (size_t rank = 0; rank <= run->thread_count; rank++) {
        agt_state_t expected = rank < run->thread_count ? run->threads[rank] : $halted$;
        gdt_expect(script, agt_thread(&run->agent, rank) == expected, "the threads");
    }
    //]
    gdt_expect(script, script->choice_count == 0, "a choice was not offered");
}

$scenarios$

void agt_scenarios(const agt_rig_t *rig) {
    (void)rig;
$calls$
}

