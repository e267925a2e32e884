// Makes one of play.py's calls to one agent. `AGT` puts the agent's prefix on a word.

static AGT(outcome_t) AGT(take_outcome)(void) {
    AGT(outcome_t) outcome = {0};
    int64_t variant = next();
    TAKE_OUTCOME
    return outcome;
}

static void AGT(serve)(void) {
    static AGT(controller_t) team[16];
    AGT(controller_t) *agent = &team[next()];
    PKG(environment_t) env = {0};
    uint8_t bytes[SAVED_BYTES];
    int64_t call = next(), id = call <= 1 ? next() : 0;
    (void)id;
    if (call == 0) {
#ifdef TAKE_INITIAL
        AGT(initial_t) initial;
        TAKE_INITIAL
        assert(AGT(new)(DEFAULTS, ID initial, agent) == 0);
#else
        assert(AGT(new)(DEFAULTS, ID agent) == 0);
#endif
    } else if (call == 1) {
        for (size_t at = 0; at < SAVED_BYTES; at++) { bytes[at] = (uint8_t)next(); }
        assert(AGT(restore)(DEFAULTS, ID bytes, SAVED_BYTES, agent, NULL));
#ifdef GOALS
    } else if (call == 2) {
        int64_t verb = next();
        put((verb == 0 ? AGT(suspend) : verb == 1 ? AGT(resume) : AGT(abort))(agent, (AGT(goal_t))next()));
#endif
#ifdef TIMED
    } else if (call == 3) {
        AGT(expire)(agent, next());
#endif
#ifdef LONG
    } else if (call == 4) {
        int64_t ticket = next();
        bool is_taken = false;
        assert(AGT(finish)(agent, ticket, AGT(take_outcome)(), &is_taken) == 0);
        put(is_taken);
#endif
    } else if (call == 5) {
        AGT(step_t) step = {0};
        TAKE_ENV
        held = (uint64_t)next();
        next();
        assert(AGT(step_with)(agent, &env, NOW &PKG(referee), &step) == 0);
        put(step.kind);
        if (step.kind == 0) { PUT_ACTION }
        if (step.kind == 3) { put(step.until); }
        if (step.kind == 5) { put(step.ending); }
        PUT_ENV
        put((int64_t)AGT(locks)(agent).words[0]);
    } else {
        TAKE_ENV
        assert(AGT(report_with)(agent, &env, AGT(take_outcome)(), &PKG(referee)) == 0);
        PUT_ENV
    }
    AGT(save)(agent, bytes);
    for (size_t at = 0; at < SAVED_BYTES; at++) { printf("%02x", bytes[at]); }
    printf("\n");
}
