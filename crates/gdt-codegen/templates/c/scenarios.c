#include "scenarios.h"

#include <stdio.h>
#include <stdlib.h>

#include "../src/derived.h"

/// Makes the scripted choices, and leaves the locks to a rig's arbiter, if there is one.
typedef struct {
    const pkg_arbiter_t *arbiter;
    const int64_t *choices;
    size_t choice_count;
    const char *agent;
    long steps;
} gdt_script_t;

static void gdt_expect(const gdt_script_t *script, bool holds, const char *what) {
    if (holds) { return; }
    fprintf(stderr, "%s departs from its scenario in step %ld: %s\n", script->agent, script->steps, what);
    exit(EXIT_FAILURE);
}

static size_t gdt_scripted_choice(void *context, const pkg_choice_t *choice) {
    gdt_script_t *script = context;
    gdt_expect(script, script->choice_count-- > 0, "the script has no such choice");
    int64_t wanted = *script->choices++;
    size_t rank = choice->kind == PKG_CHOICE_KIND_THREAD ? (size_t)wanted : 0;
    while (choice->kind != PKG_CHOICE_KIND_THREAD && pkg_choice_option(choice, rank) != wanted) {
        gdt_expect(script, ++rank < choice->count, "an option is not on offer");
    }
    return rank;
}

static bool gdt_scripted_lock(void *script, pkg_locks_t lock, pkg_locks_t write) {
    return gdt_lock(((gdt_script_t *)script)->arbiter, lock, write);
}

static void gdt_scripted_unlock(void *script, pkg_locks_t variables) {
    gdt_unlock(((gdt_script_t *)script)->arbiter, variables);
}

static pkg_arbiter_t gdt_scripted(gdt_script_t *script) {
    return (pkg_arbiter_t){script, gdt_scripted_choice, gdt_scripted_lock, gdt_scripted_unlock, NULL, NULL};
}

// A design's scenarios may have no call for some of what a run can do.
#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wunused-function"
#endif

$rig.c$
