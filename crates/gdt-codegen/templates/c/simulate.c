// Runs the controllers in turn, with random outcomes and world moves that the design allows.
//
//     simulate [SEED] [STEPS] [PERCENT] [LOG]
//
// In PERCENT of the steps, the host suspends, resumes or aborts a goal that is marked for it.
// With monitors each claim is checked, and the steps are written to the file LOG.

#include <stdio.h>
#include <stdlib.h>

#include "../src/derived.h"

/// How often to draw values before giving up on a formula.
#define GDT_DRAWS 200000
/// How many chances the world has to trigger an agent, once all are idle.
#define GDT_PATIENCE 60

typedef struct {
    uint64_t state;
    /// In eighths, how likely a flag is to be set.
    int64_t bias;
} gdt_random_t;

/// SplitMix64.
static int64_t gdt_draw_below(gdt_random_t *random, int64_t count) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return (int64_t)((bits ^ bits >> 31) % (uint64_t)count);
}

/// Lets whole arrays come out nearly all set, or nearly all clear, now and then.
static gdt_random_t *gdt_with_new_bias(gdt_random_t *random) {
    random->bias = gdt_draw_below(random, 9);
    return random;
}

static bool gdt_draw_bool(gdt_random_t *random) { return gdt_draw_below(random, 8) < random->bias; }

/// Mostly near zero, or near the bound that is nearest to it.
static int64_t gdt_draw_int(gdt_random_t *random, int64_t low, int64_t high) {
    int64_t most = gdt_draw_below(random, 16) == 0 ? 14 : 4, reach = (int64_t)2 << gdt_draw_below(random, most);
    int64_t centre = low > 0 ? low : 0;
    if (centre > high) { centre = high; }
    int64_t from = low > centre ? centre : (uint64_t)centre - (uint64_t)low > (uint64_t)reach ? centre - reach : low;
    int64_t to = (uint64_t)high - (uint64_t)centre > (uint64_t)reach ? centre + reach : high;
    return from + gdt_draw_below(random, to - from + 1);
}

static double gdt_draw_real(gdt_random_t *random, int64_t low, int64_t high) {
    double whole = (double)gdt_draw_int(random, low, high);
    return whole / (1 << gdt_draw_below(random, 3));
}

$samples$

/// An agent that is idle waits for nothing but a trigger.
typedef enum { GDT_BUSY, GDT_WAITING, GDT_IDLE, GDT_FINISHED } gdt_status_t;

/// Any of the design's controllers.
typedef struct {
    void *agent;
    gdt_status_t status;
    void (*introduce)(const void *agent, bool with_variables);
    /// Takes a whole step.
    gdt_status_t (*step)(void *agent);
    bool (*accepts_move)(const void *agent, const pkg_environment_t *later);
} gdt_member_t;

/// A stand-in for the real world. It knows only what the design says.
static struct {
    pkg_parameters_t params;
    pkg_environment_t env;
    pkg_locks_t locked;
    gdt_random_t random;
    pkg_arbiter_t arbiter, screen;
    gdt_member_t *team;
    size_t members;
    int64_t steps_left, interruptions, quiet;
    /// In milliseconds. Each step takes one.
    int64_t now;
} world;

static void gdt_print(void *file, const char *text, size_t length) { fwrite(text, 1, length, file); }

static void gdt_stop(const char *why) {
    fprintf(stderr, "error: %s\n", why);
    exit(EXIT_FAILURE);
}

static void gdt_must(pkg_fault_t fault) {
    if (fault == 0) { return; }
    fprintf(stderr, "error: %s:%lu: %s\n", pkg_fault_file(fault), (unsigned long)pkg_fault_line(fault), pkg_fault_cause(fault));
    exit(EXIT_FAILURE);
}

static size_t gdt_any_option(void *context, const pkg_choice_t *choice) {
    (void)context;
    return (size_t)gdt_draw_below(&world.random, (int64_t)choice->count);
}

static bool gdt_grant(void *context, pkg_locks_t lock, pkg_locks_t write) {
    (void)context;
    if (pkg_locks_intersect(world.locked, pkg_locks_union(lock, write))) { return false; }
    world.locked = pkg_locks_union(world.locked, pkg_locks_union(lock, write));
    return true;
}

static void gdt_take_back(void *context, pkg_locks_t variables) {
    (void)context;
    world.locked = pkg_locks_without(world.locked, variables);
}

static bool gdt_complain(void *context, const pkg_breach_t *breach) {
    (void)context;
    fputs("breach: ", stderr);
    pkg_breach_write(breach, gdt_print, stderr);
    fputs("\n", stderr);
    return false;
}

static void gdt_enlist(gdt_member_t member, const void *agent, size_t size) {
    member.agent = malloc(size);
    world.team = realloc(world.team, (world.members + 1) * sizeof member);
    if (member.agent == NULL || world.team == NULL) { gdt_stop("out of memory"); }
    gdt_copy(member.agent, agent, size);
    world.team[world.members++] = member;
}

$member.c$

/// Draws an initial state, and says whether the design allows it.
static bool gdt_draw_start(gdt_random_t *random) {
    while (world.members > 0) { free(world.team[--world.members].agent); }
    world.params = pkg_draw_parameters(random);
    if (pkg_draw_environment(&world.params, random, &world.env) != 0) { return false; }
$joins$
    return pkg_environment_allows_start(&world.env, &world.params);
}

static void gdt_show(const char *when) {
    printf("%s: Parameters ", when);
    gdt_show_pkg_parameters_t(&world.screen, &world.params);
    printf(", Environment ");
    gdt_show_pkg_environment_t(&world.screen, &world.env);
    for (size_t at = 0; at < world.members; at++) {
        printf("\n  ");
        world.team[at].introduce(world.team[at].agent, true);
    }
    printf("\n");
}

static bool gdt_any(gdt_status_t status) {
    size_t at = 0;
    while (at < world.members && world.team[at].status != status) { at++; }
    return at < world.members;
}

/// Whether each agent has finished or has no call to start.
static bool gdt_is_done(void) { return !gdt_any(GDT_BUSY) && !gdt_any(GDT_WAITING); }

static bool gdt_is_over(void) {
    if (world.steps_left == 0) { return true; }
    return $world moves$ ? gdt_is_done() && (gdt_any(GDT_FINISHED) || world.quiet > GDT_PATIENCE) : !gdt_any(GDT_BUSY);
}

static void gdt_wake(void) {
    for (size_t at = 0; at < world.members; at++) {
        if (world.team[at].status != GDT_FINISHED) { world.team[at].status = GDT_BUSY; }
    }
}

static void gdt_turn(gdt_member_t *member) {
    static pkg_environment_t before;
    pkg_locks_t locked = world.locked;
    before = world.env;
    world.steps_left--;
    world.now++;
    gdt_status_t status = member->step(member->agent);
    if (!gdt_same_pkg_environment_t(&before, &world.env) || !pkg_locks_equal(locked, world.locked)) { gdt_wake(); }
    if (status == GDT_BUSY) { world.quiet = 0; }
    member->status = status;
}

/// Now and then, changes the environment's `var`s that nobody has locked.
static void gdt_drift(void) {
    static pkg_environment_t later;
    world.quiet += gdt_is_done();
    world.steps_left--;
    later = world.env;
    pkg_disturb(&later, &world.params, world.locked, gdt_with_new_bias(&world.random));
    bool is_allowed = pkg_environment_allows_move(&world.env, &world.params, &later);
    for (size_t at = 0; at < world.members; at++) {
        is_allowed = is_allowed && world.team[at].accepts_move(world.team[at].agent, &later);
    }
    if (is_allowed && !gdt_same_pkg_environment_t(&later, &world.env)) {
        printf("world: Environment ");
        gdt_show_pkg_environment_t(&world.screen, &later);
        printf("\n");
        world.env = later;
        gdt_wake();
    }
}

static int64_t gdt_argument(int count, char **arguments, int position, int64_t otherwise) {
    char *end = NULL;
    if (position >= count) { return otherwise; }
    int64_t number = strtoll(arguments[position], &end, 10);
    if (end == arguments[position] || *end != 0 || number < 0) { gdt_stop("each argument is a number"); }
    return number;
}

int main(int count, char **arguments) {
    // A design may have no value of these types.
    (void)gdt_draw_bool, (void)gdt_draw_real;
    world.random.state = (uint64_t)gdt_argument(count, arguments, 1, 1);
    world.steps_left = gdt_argument(count, arguments, 2, 10000);
    world.interruptions = gdt_argument(count, arguments, 3, 0);
    world.screen = (pkg_arbiter_t){.context = stdout, .log = gdt_print};
    world.arbiter = (pkg_arbiter_t){NULL, gdt_any_option, gdt_grant, gdt_take_back, gdt_complain, NULL};
    if (count > 4) {
        if (!PKG_MONITOR) { gdt_stop("a log needs PKG_MONITOR"); }
        world.arbiter.log = gdt_print;
        world.arbiter.context = fopen(arguments[4], "w");
        if (world.arbiter.context == NULL) { gdt_stop("cannot write the log"); }
    }
    for (long draws = 0; !gdt_draw_start(gdt_with_new_bias(&world.random)); draws++) {
        if (draws == GDT_DRAWS) { gdt_stop("found no initial state by chance: write a host"); }
    }
    gdt_show("At the start");
    while (!gdt_is_over()) {
        for (size_t at = 0; at < world.members; at++) {
            if (world.team[at].status == GDT_BUSY && world.steps_left > 0) { gdt_turn(&world.team[at]); }
        }
        if ($world moves$ && !gdt_is_over()) { gdt_drift(); }
    }
    bool is_stuck = world.steps_left > 0 && !gdt_is_done();
    gdt_show(is_stuck ? "Stuck" : world.steps_left == 0 ? "At the limit of steps" : "At the end");
    return is_stuck ? EXIT_FAILURE : EXIT_SUCCESS;
}
