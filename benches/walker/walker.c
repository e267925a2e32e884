// `walker VARIANT N` walks from (0, 0) to (N, N), one move a tick, as src/main.rs does.

#include <stdlib.h>
#include <string.h>

#include "grid.h"

// The optimiser neither inlines these nor looks into them. `restrict` says what Rust's `&mut` does.
#if defined(__clang__)
#define OPAQUE __attribute__((noinline, weak))
#else
#define OPAQUE __attribute__((noipa))
#endif

typedef struct {
    int64_t x, y, target_x, target_y;
} robot_t;

typedef enum { WALKING, ARRIVED } state_t;

static bool has_arrived(const robot_t *robot) { return robot->x == robot->target_x && robot->y == robot->target_y; }

OPAQUE void right(robot_t *robot) { robot->x++; }

OPAQUE void up(robot_t *robot) { robot->y++; }

OPAQUE bool tick_by_hand(state_t *state, robot_t *robot) {
    switch (*state) {
    case WALKING:
        if (has_arrived(robot)) {
            *state = ARRIVED;
            return false;
        } else if (robot->x < robot->target_x) {
            right(robot);
        } else if (robot->y < robot->target_y) {
            up(robot);
        } else {
            return false;
        }
        return true;
    default:
        return false;
    }
}

OPAQUE bool tick_generated(grid_walker_controller_t *restrict walker, robot_t *robot) {
    const grid_walker_outcome_t succeeded = {GRID_WALKER_OUTCOME_SUCCEEDED};
    grid_environment_t env = {0};
    grid_walker_step_t step;
    if (grid_walker_step(walker, &env, &step) != 0) { return false; }
    if (step.kind != GRID_STEP_PERFORM) { return step.kind == GRID_STEP_CONTINUE; }
    switch (step.action.kind) {
    case GRID_WALKER_ACTION_RIGHT: right(robot); break;
    case GRID_WALKER_ACTION_UP: up(robot); break;
    }
    return grid_walker_report(walker, &env, succeeded) == 0;
}

int main(int count, char **arguments) {
    int64_t size = count > 2 ? atoll(arguments[2]) : 0;
    robot_t robot = {0, 0, size, size};
    state_t state = WALKING;
    grid_walker_controller_t walker;
    if (count < 3 || grid_walker_new((grid_parameters_t){size, size}, &walker) != 0) { return 2; }
    if (strcmp(arguments[1], "switch") == 0) {
        while (tick_by_hand(&state, &robot)) {}
    } else {
        while (tick_generated(&walker, &robot)) {}
    }
    return !has_arrived(&robot);
}
