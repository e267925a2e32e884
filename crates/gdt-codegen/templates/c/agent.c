// The controller of $name$.

$definitions$

pkg_fault_t agt_step(agt_controller_t *self, pkg_environment_t *env$now parameter$, agt_step_t *result) {
    return agt_step_with(self, env$now$, NULL, result);
}

pkg_fault_t agt_report(agt_controller_t *self, pkg_environment_t *env, agt_outcome_t outcome) {
    return agt_report_with(self, env, outcome, NULL);
}

const char *agt_state_name(agt_state_t state) {
    return gdt_name(gdt_value(&state, &$state shape$));
}
//[family

pkg_fault_t agt_count(pkg_parameters_t params, size_t *result) {
    int64_t first = 0, last = 0;
    GDT_TRY(agt_first_id(params, &first));
    GDT_TRY(agt_last_id(params, &last));
    *result = last < first ? 0 : (size_t)((uint64_t)last - (uint64_t)first) + 1;
    return 0;
}

pkg_fault_t agt_id(pkg_parameters_t params, size_t position, $Id$ *result) {
    int64_t first = 0;
    GDT_TRY(agt_first_id(params, &first));
    *result = agt_id_at(gdt_signed((uint64_t)first + position));
    return 0;
}
//]
//[threads

agt_state_t agt_thread(const agt_controller_t *self, size_t rank) {
    for (size_t at = 0; at < sizeof self->memory.threads / sizeof(agt_state_t); at++) {
        if (self->memory.threads[at] != $halted$ && rank-- == 0) { return self->memory.threads[at]; }
    }
    return $halted$;
}
//]
//[long

int64_t agt_ticket(const agt_controller_t *self, size_t rank) {
    for (int64_t at = 0; at < $long actions$; at++) {
        if (agt_ticket_at(self, at) != 0 && rank-- == 0) { return agt_ticket_at(self, at); }
    }
    return 0;
}
//]

void agt_measure(
    agt_controller_t *self, const pkg_environment_t *env, agt_outcome_t outcome, agt_measure_t *measure, void *context
) {
    if (PKG_MONITOR && measure != NULL) {
        agt_controller_t after = *self;
        pkg_environment_t later = *env;
        if (agt_foresee(&after, &later, outcome)) {
            measure(context, &after.own, &later);
            agt_note_measured(self, &after.own, &later);
        }
    }
}

void agt_save(const agt_controller_t *self, uint8_t bytes[AGT_SAVED_BYTES]) {
    gdt_tape_t tape = {bytes, bytes, AGT_SAVED_BYTES, 0};
    gdt_clear(bytes, AGT_SAVED_BYTES);
    agt_write_state(self, &tape);
}

bool agt_restore(
    pkg_parameters_t params$id parameter$, const uint8_t *bytes, size_t length, agt_controller_t *result,
    pkg_restore_error_t *error
) {
    gdt_tape_t tape = {bytes, NULL, length, 0};
    agt_controller_t agent = agt_blank(params$id$);
    int64_t why = agt_read_state(&agent, &tape);
    if (why < 0) { *result = agent; } else if (error != NULL) { *error = (pkg_restore_error_t)why; }
    return why < 0;
}

pkg_fault_t agt_advance(agt_controller_t *self, pkg_environment_t *env, const agt_host_t *host, agt_step_t *result) {
    void *context = host->arbiter.context;
    if (host->supervise != NULL) { host->supervise(context, self); }
    //[timed
    int64_t now = host->now(context);
    //]
    GDT_TRY(agt_step_with(self, env$now$, &host->arbiter, result));
    if (result->kind != PKG_STEP_PERFORM) { return 0; }
    agt_outcome_t outcome = host->perform(context, self, env, &result->action);
    agt_measure(self, env, outcome, host->measure_effects, context);
    return agt_report_with(self, env, outcome, &host->arbiter);
}

pkg_fault_t agt_run(agt_controller_t *self, pkg_environment_t *env, const agt_host_t *host, pkg_ending_t *result) {
    void *context = host->arbiter.context;
    while (host->should_stop == NULL || !host->should_stop(context)) {
        agt_step_t step = {0};
        if (host->sense != NULL) { host->sense(context, env); }
        pkg_fault_t fault = agt_advance(self, env, host, &step);
        if (host->publish != NULL) { host->publish(context, env); }
        GDT_TRY(fault);
        if (step.kind == PKG_STEP_FINISHED) { *result = step.ending; return 0; }
        if (step.kind != PKG_STEP_PERFORM && step.kind != PKG_STEP_CONTINUE && host->wait != NULL) {
            host->wait(context, step.kind == PKG_STEP_WAIT_UNTIL ? step.until : INT64_MAX);
        }
    }
    *result = PKG_ENDING_STOPPED;
    return 0;
}

