static void agt_introduce(const void *member, bool with_variables) {
    const agt_controller_t *agent = member;
    fputs($name$, stdout);
    //[family
    printf("[");
    gdt_write_value(&world.screen, gdt_value(&agent->id, &$id shape$), false);
    printf("]");
    //]
    fputs(with_variables ? ": Variables " : ": ", stdout);
    if (with_variables) { gdt_show_agt_variables_t(&world.screen, &agent->own); }
}

/// Ends the line that tells of an action.
static void agt_tell(const agt_outcome_t *outcome) {
    printf(" -> ");
    gdt_show_agt_outcome_t(&world.screen, outcome);
    printf("\n");
}

static gdt_status_t agt_take_step(void *member) {
    agt_controller_t *agent = member;
    gdt_random_t *random = &world.random;
    agt_step_t step = {0};
    //[goals
    if (world.interruptions > 0 && gdt_draw_below(random, 100) < world.interruptions) {
        $Goal$ goal = ($Goal$)gdt_draw_below(random, $goals$);
        int64_t verb = gdt_draw_below(random, 8);
        if (verb == 0 ? agt_abort(agent, goal) : verb < 4 ? agt_suspend(agent, goal) : agt_resume(agent, goal)) {
            printf("host of ");
            agt_introduce(agent, false);
            printf("%s %s\n", verb == 0 ? "abort" : verb < 4 ? "suspend" : "resume", gdt_name(gdt_value(&goal, &$goal shape$)));
        }
    }
    //]
    //[long
    // A ticket that is finished leaves its rank to the next.
    for (size_t rank = 0; agt_ticket(agent, rank) != 0;) {
        int64_t ticket = agt_ticket(agent, rank), draws = 0;
        agt_outcome_t outcome;
        bool is_taken = false;
        do { outcome = $draw outcome$(gdt_with_new_bias(random)); }
        while (!agt_allows_end(agent, &world.env, ticket, outcome) && ++draws < 50);
        if (draws < 50 && gdt_draw_below(random, 3) == 0) {
            agt_introduce(agent, false);
            printf("ticket %lld", (long long)ticket);
            agt_tell(&outcome);
            gdt_must(agt_finish(agent, ticket, outcome, &is_taken));
        }
        rank += !is_taken;
    }
    //]
    //[timed
    int64_t now = world.now;
    //]
    gdt_must(agt_step_with(agent, &world.env$now$, &world.arbiter, &step));
    if (step.kind == PKG_STEP_PERFORM) {
        agt_outcome_t outcome = $draw outcome$(gdt_with_new_bias(random));
        for (long draws = 0; !agt_allows(agent, &world.env, outcome); draws++) {
            if (draws == GDT_DRAWS) { gdt_stop("found no outcome of an action by chance: write a host"); }
            outcome = $draw outcome$(gdt_with_new_bias(random));
        }
        gdt_must(agt_report_with(agent, &world.env, outcome, &world.arbiter));
        agt_introduce(agent, false);
        gdt_show_agt_action_t(&world.screen, &step.action);
        agt_tell(&outcome);
    } else if (step.kind == PKG_STEP_FINISHED) {
        agt_introduce(agent, false);
        printf("%s its goal\n", step.ending == PKG_ENDING_ACHIEVED ? "achieved" : "failed");
        return GDT_FINISHED;
    } else if (step.kind == PKG_STEP_WAIT_UNTIL) {
        if (gdt_draw_below(random, 8) == 0) { world.now = step.until; }
    } else if (step.kind != PKG_STEP_CONTINUE) {
        //[long
        if (step.kind == PKG_STEP_WAIT && agt_ticket(agent, 0) != 0) { return GDT_BUSY; }
        //]
        //[goals
        for (int goal = 0; goal < $goals$; goal++) {
            if (agt_resume(agent, ($Goal$)goal)) { return GDT_BUSY; }
        }
        //]
        //[!finishes
        if ($is idle$) { return GDT_IDLE; }
        //]
        return GDT_WAITING;
    }
    return GDT_BUSY;
}

static bool agt_accepts_move(const void *agent, const pkg_environment_t *later) {
    return agt_allows_move(agent, &world.env, later);
}

static bool agt_join(gdt_random_t *random) {
    static agt_controller_t agent;
    gdt_member_t member = {NULL, GDT_BUSY, agt_introduce, agt_take_step, agt_accepts_move};
    size_t count = 1;
    (void)random;
    //[family
    if (agt_count(world.params, &count) != 0) { return false; }
    //]
    for (size_t position = 0; position < count; position++) {
        //[family
        $Id$ id = ($Id$)0;
        gdt_must(agt_id(world.params, position, &id));
        //]
        if (agt_new(world.params$id$$initial$, &agent) != 0 || !agt_allows_start(&agent, &world.env)) { return false; }
        gdt_enlist(member, &agent, sizeof agent);
    }
    return true;
}

