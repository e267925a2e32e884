// Runs the trimmer from a fixed tick, as tick.rs does. On a chip the loop's body is the timer's handler.
//
//     gdt build ../trimmer.gdt --target c -o trimmer && cc -I trimmer/include tick.c trimmer/src/trimmer.c

#include <stdio.h>

#include "trimmer.h"

#define TICK_MS 10
#define MUST(call) do { trimmer_fault_t fault = (call); if (fault != 0) { return complain(fault); } } while (0)

static int complain(trimmer_fault_t fault) {
    fprintf(stderr, "%s:%u: %s\n", trimmer_fault_file(fault), (unsigned)trimmer_fault_line(fault), trimmer_fault_cause(fault));
    return 1;
}

int main(void) {
    const trimmer_parameters_t params = TRIMMER_PARAMETERS_DEFAULT;
    const trimmer_trimmer_outcome_t succeeded = {.kind = TRIMMER_TRIMMER_OUTCOME_SUCCEEDED};
    trimmer_trimmer_controller_t agent;
    trimmer_environment_t env;
    // What the motor driver is doing: no row while it stands still.
    int64_t order = 1, row = 0, ticket = 0, started = 0;
    MUST(trimmer_trimmer_new(params, &agent));
    MUST(trimmer_environment_new(&params, &env));
    for (int64_t now = 0;; now += TICK_MS) {
        // Sense. An order that meets a full mailbox is kept for a later tick.
        if (order <= 3 && trimmer_environment_post_trimmer_trim(&env, &params, order) == 0) { order++; }
        env.estop = env.estop || (row == 3 && now - started >= 50);
        if (row == 1 && now - started >= 100) {
            bool is_taken = false;
            printf("row %d is cut\n", (int)row);
            MUST(trimmer_trimmer_finish(&agent, ticket, succeeded, &is_taken));
            row = 0;
        }

        trimmer_trimmer_step_t step;
        MUST(trimmer_trimmer_step(&agent, &env, now, &step));
        if (step.kind == TRIMMER_STEP_WAIT && env.estop) { break; }
        if (step.kind != TRIMMER_STEP_PERFORM) { continue; }
        switch (step.action.kind) {
        case TRIMMER_TRIMMER_ACTION_START_CUT:
            row = step.action.as.start_cut.row;
            ticket = step.action.as.start_cut.ticket;
            started = now;
            printf("blade on for row %d\n", (int)row);
            break;
        case TRIMMER_TRIMMER_ACTION_CANCEL_CUT:
            printf("row %d is cut short\n", (int)row);
            row = 0;
            break;
        }
        MUST(trimmer_trimmer_report(&agent, &env, succeeded));
    }
    puts("stopped");
    return 0;
}
