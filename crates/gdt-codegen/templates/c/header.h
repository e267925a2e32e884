$doc$
///
/// No function allocates, blocks, recurses or keeps a global. One that can fail returns a fault, or
/// 0, and puts what it gives in `*result`. No pointer may be null unless that is said.

#ifndef PKG_H_INCLUDED
#define PKG_H_INCLUDED

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// If 1, the controllers check the design's claims, and can log each step. The source file and all
/// that includes this one must agree on it.
#ifndef PKG_MONITOR
#define PKG_MONITOR $monitor$
#endif

#ifdef __cplusplus
extern "C" {
#endif

/// Why a controller cannot start or go on, or 0. After a fault it takes no more steps.
typedef uint32_t pkg_fault_t;

/// The environment's variables, the cells that a `sync` may lock, and how many there are.
typedef enum {
    $locks$ PKG_LOCKS
} pkg_lock_t;

/// A set of the environment's variables.
typedef struct {
    uint64_t words[$lock words$];
} pkg_locks_t;

static inline pkg_locks_t pkg_locks_none(void) {
    pkg_locks_t none = {{0}};
    return none;
}

static inline pkg_locks_t pkg_locks_only(pkg_lock_t variable) {
    pkg_locks_t only = pkg_locks_none();
    only.words[(size_t)variable / 64 % $lock words$] = (uint64_t)1 << (size_t)variable % 64;
    return only;
}

static inline pkg_locks_t pkg_locks_union(pkg_locks_t a, pkg_locks_t b) {
    for (size_t at = 0; at < $lock words$; at++) { a.words[at] |= b.words[at]; }
    return a;
}

static inline pkg_locks_t pkg_locks_without(pkg_locks_t a, pkg_locks_t b) {
    for (size_t at = 0; at < $lock words$; at++) { a.words[at] &= ~b.words[at]; }
    return a;
}

static inline bool pkg_locks_equal(pkg_locks_t a, pkg_locks_t b) {
    for (size_t at = 0; at < $lock words$; at++) {
        if (a.words[at] != b.words[at]) { return false; }
    }
    return true;
}

static inline bool pkg_locks_intersect(pkg_locks_t a, pkg_locks_t b) {
    return !pkg_locks_equal(pkg_locks_without(a, b), a);
}

/// The name that the variable has in the design.
const char *pkg_lock_name(pkg_lock_t variable);

$types$

//[defaults
/// The defaults that the design gives.
extern const pkg_parameters_t PKG_PARAMETERS_DEFAULT;

//]
$prototypes$

pkg_fault_kind_t pkg_fault_kind(pkg_fault_t fault);

/// What has gone wrong, in words.
const char *pkg_fault_cause(pkg_fault_t fault);

/// The design's file, and the line in it, that the fault concerns.
const char *pkg_fault_file(pkg_fault_t fault);
uint32_t pkg_fault_line(pkg_fault_t fault);

const char *pkg_restore_cause(pkg_restore_error_t error);

/// The ways in which a controller answers one step.
typedef enum {
    /// Perform `action`, then report how it ended. The step lasts until then.
    PKG_STEP_PERFORM,
    /// The step held no action for the host. Sense and step again.
    PKG_STEP_CONTINUE,
    /// The agent has nothing to do until the environment changes, or a long action ends.
    PKG_STEP_WAIT,
    /// The same, but it must be stepped at the time `until` at the latest, in milliseconds.
    PKG_STEP_WAIT_UNTIL,
    /// The arbiter refused a lock, and nothing has changed. Step again later.
    PKG_STEP_REFUSED,
    /// The behaviour is over, as `ending` says. Each further step says so again.
    PKG_STEP_FINISHED
} pkg_step_kind_t;

/// Some of the integers from `first` to `last`. Read them with `pkg_choice_option`.
typedef struct {
    int64_t first, last;
    const bool *flags;
    bool (*test)(const void *agent, const void *env, int64_t option);
    const void *agent, *env;
} pkg_options_t;

/// Options of which the design allows any.
typedef struct {
    pkg_choice_kind_t kind;
    /// Where the construct is that offers them.
    const char *file;
    uint32_t line;
    size_t count;
    /// The default answer: 0, but for threads, which take turns.
    size_t suggested;
    pkg_options_t options;
} pkg_choice_t;

/// The option of this rank, in rising order: an integer, or the position of an arm, a child or a value.
int64_t pkg_choice_option(const pkg_choice_t *choice, size_t rank);

typedef enum { PKG_SORT_BOOL, PKG_SORT_INT, PKG_SORT_REAL, PKG_SORT_ENUM, PKG_SORT_ARRAY } pkg_sort_t;

/// One of the design's types. `count` is of an enum's `names`, or of an array's cells.
typedef struct pkg_shape {
    pkg_sort_t sort;
    size_t size, count;
    const char *const *names;
    const struct pkg_shape *cell;
} pkg_shape_t;

typedef struct {
    const void *data;
    const pkg_shape_t *shape;
} pkg_value_t;

typedef struct {
    const char *name;
    pkg_value_t value;
} pkg_named_t;

/// A claim of the design that a monitor has found to be false.
typedef struct {
    pkg_breach_kind_t kind;
    const char *file;
    uint32_t line;
    /// The false part of the claim, or the name of the variable that should not have changed.
    const char *claim;
    bool is_undefined;
    /// Of the variables in the claim.
    const pkg_named_t *values;
    size_t value_count;
} pkg_breach_t;

/// Takes a piece of text, which need not end in a zero.
typedef void pkg_writer_t(void *context, const char *text, size_t length);

/// Writes the breach as one sentence.
void pkg_breach_write(const pkg_breach_t *breach, pkg_writer_t *write, void *context);

/// Settles what the design leaves to the outside. None of its functions should block. Each may be
/// null, and so may the arbiter itself: that suits an agent that is alone.
typedef struct {
    /// Each function is given this first.
    void *context;
    /// The rank of the option to take, of two or more. By default, the suggested one. If the step
    /// that follows is refused, the controller tries the other options unasked.
    size_t (*choose)(void *context, const pkg_choice_t *choice);
    /// Grants all that a step would lock or write, or nothing. Say no if another agent has any of it.
    bool (*lock)(void *context, pkg_locks_t lock, pkg_locks_t write);
    /// Takes back variables that `lock` granted, as a step ends.
    void (*unlock)(void *context, pkg_locks_t variables);
    /// With monitors: whether the controller goes on although a claim is false. By default it halts.
    bool (*tolerates)(void *context, const pkg_breach_t *breach);
    /// With monitors: takes the log of its steps, for `gdt run --replay`.
    pkg_writer_t *log;
} pkg_arbiter_t;

$agent.h$

#ifdef __cplusplus
}
#endif

#endif
