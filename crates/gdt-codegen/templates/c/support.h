// What the controllers are made of. It is no part of the interface.
//
// A `place` is the line of the design that a fault would name, counted on through its files.

#ifndef GDT_SUPPORT_H
#define GDT_SUPPORT_H

#include "../include/$name$.h"

#if defined(__GNUC__)
#define GDT_COLD __attribute__((cold, noinline))
#define GDT_RARELY(test) __builtin_expect((test), 0)
#define GDT_ADD_OVERFLOWS __builtin_add_overflow
static inline void gdt_barrier(void) { __asm__ __volatile__("" ::: "memory"); }
#else
#define GDT_ADD_OVERFLOWS(a, b, sum) ((*(sum) < (a)) != ((b) < 0))
#define GDT_COLD
#define GDT_RARELY(test) (test)
static inline void gdt_barrier(void) {}
#endif

#define gdt_usually(test) (!GDT_RARELY(!(test)) || (gdt_barrier(), false))

#define GDT_TRY(call) \
    do { pkg_fault_t gdt_tried = (call); if (GDT_RARELY(gdt_tried != 0)) { return gdt_tried; } } while (0)

#define GDT_TEXT(table, position) ((size_t)(position) < sizeof(table) / sizeof *(table) ? (table)[position] : "")

static inline pkg_fault_t gdt_fault(pkg_fault_kind_t kind, int64_t place) {
    return (uint32_t)place << 8 | ((uint32_t)kind + 1);
}

static inline pkg_fault_t gdt_unless(bool fits, int64_t place) {
    return fits ? 0 : gdt_fault(PKG_FAULT_KIND_OVERFLOW, place);
}

static inline pkg_fault_kind_t gdt_kind_of(pkg_fault_t fault) { return (pkg_fault_kind_t)((fault & 0xff) - 1); }

typedef struct {
    const char *file;
    uint32_t line;
} gdt_place_t;

static inline gdt_place_t gdt_locate(int64_t place) {
    // Each with how many lines come before it.
    static const gdt_place_t files[] = $files$;
    size_t at = sizeof files / sizeof *files - 1;
    while (at > 0 && files[at].line >= place) { at--; }
    return (gdt_place_t){files[at].file, (uint32_t)place - files[at].line};
}

static inline int64_t gdt_line_of(pkg_fault_t fault) { return gdt_locate(fault >> 8).line; }

static inline void gdt_copy(void *to, const void *from, size_t size) {
    for (size_t at = 0; at < size; at++) { ((unsigned char *)to)[at] = ((const unsigned char *)from)[at]; }
}

/// The record, with an array copied into it.
static inline void *gdt_with(void *record, size_t offset, const void *array, size_t size) {
    gdt_copy((unsigned char *)record + offset, array, size);
    return record;
}

static inline void gdt_clear(void *to, size_t size) {
    for (size_t at = 0; at < size; at++) { ((unsigned char *)to)[at] = 0; }
}

static inline bool gdt_same_bytes(const void *a, const void *b, size_t size) {
    for (size_t at = 0; at < size; at++) {
        if (((const unsigned char *)a)[at] != ((const unsigned char *)b)[at]) { return false; }
    }
    return true;
}

// A controller's reals are IEEE doubles, which some compilers for small chips do not have.
typedef char gdt_double_has_64_bits[sizeof(double) == 8 ? 1 : -1];

static inline double gdt_real_at(const void *data, size_t offset) {
    double value = 0;
    gdt_copy(&value, (const unsigned char *)data + offset, sizeof value);
    return value;
}

static inline bool gdt_same_reals(const void *a, const void *b, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(double)) {
        if (gdt_real_at(a, at) != gdt_real_at(b, at)) { return false; }
    }
    return true;
}

static inline uint64_t gdt_bits(double value) {
    uint64_t bits = 0;
    gdt_copy(&bits, &value, sizeof bits);
    return bits;
}

static inline int64_t gdt_signed(uint64_t bits) { return bits <= INT64_MAX ? (int64_t)bits : -(int64_t)~bits - 1; }

static inline uint64_t gdt_magnitude(int64_t value) { return value < 0 ? 0 - (uint64_t)value : (uint64_t)value; }

static inline int64_t gdt_ordinal(int64_t value, int64_t count) { return value >= 0 && value < count ? value : 0; }

static inline pkg_fault_t gdt_add(int64_t a, int64_t b, int64_t place, int64_t *result) {
    int64_t sum = gdt_signed((uint64_t)a + (uint64_t)b);
    GDT_TRY(gdt_unless(!GDT_ADD_OVERFLOWS(a, b, &sum), place));
    *result = sum;
    return 0;
}

/// Adds a positive amount to a variable where it lies. Only a negative sum can have wrapped, and that is undone.
static inline pkg_fault_t gdt_raise(int64_t *variable, int64_t amount, int64_t place) {
    *variable = gdt_signed((uint64_t)*variable + (uint64_t)amount);
    if (gdt_usually(*variable >= 0) || *variable >= INT64_MIN + amount) { return 0; }
    *variable = gdt_signed((uint64_t)*variable - (uint64_t)amount);
    return gdt_unless(false, place);
}

static inline pkg_fault_t gdt_sub(int64_t a, int64_t b, int64_t place, int64_t *result) {
    GDT_TRY(gdt_unless(b < 0 ? a <= INT64_MAX + b : a >= INT64_MIN + b, place));
    *result = a - b;
    return 0;
}

static inline pkg_fault_t gdt_mul(int64_t a, int64_t b, int64_t place, int64_t *result) {
    uint64_t x = gdt_magnitude(a), y = gdt_magnitude(b), most = (uint64_t)INT64_MAX + ((a < 0) != (b < 0));
    GDT_TRY(gdt_unless((x | y) >> 31 == 0 || y == 0 || x <= most / y, place));
    *result = a * b;
    return 0;
}

static inline pkg_fault_t gdt_div(int64_t a, int64_t b, int64_t place, int64_t *result) {
    GDT_TRY(gdt_unless(b != 0 && (a != INT64_MIN || b != -1), place));
    *result = a / b - (a % b >= 0 ? 0 : b > 0 ? 1 : -1);
    return 0;
}

static inline pkg_fault_t gdt_rem(int64_t a, int64_t b, int64_t place, int64_t *result) {
    GDT_TRY(gdt_unless(b != 0, place));
    int64_t rest = b == -1 ? 0 : a % b;
    *result = rest >= 0 ? rest : b > 0 ? rest + b : rest - b;
    return 0;
}

static inline bool gdt_is_finite(double value) { return (gdt_bits(value) >> 52 & 0x7ff) != 0x7ff; }

static inline pkg_fault_t gdt_real(double value, int64_t place, double *result) {
    GDT_TRY(gdt_unless(gdt_is_finite(value), place));
    *result = value;
    return 0;
}

#define gdt_real_add(a, b, place, result) gdt_real((a) + (b), place, result)
#define gdt_real_sub(a, b, place, result) gdt_real((a) - (b), place, result)
#define gdt_real_mul(a, b, place, result) gdt_real((a) * (b), place, result)
#define gdt_real_div(a, b, place, result) gdt_real((a) / (b), place, result)

static inline pkg_options_t gdt_flags(const bool *flags, int64_t count) {
    return (pkg_options_t){.last = count - 1, .flags = flags};
}

static inline pkg_options_t gdt_tested(
    int64_t first, int64_t last, bool (*test)(const void *, const void *, int64_t), const void *agent, const void *env
) {
    return (pkg_options_t){first, last, NULL, test, agent, env};
}

/// Defines the `test` that calls an agent's function.
#define GDT_CALLBACK(f) \
    static bool gdt_call_##f(const void *agent, const void *env, int64_t option) { return f(agent, env, option); }

static inline int64_t gdt_first_option(pkg_options_t options) { return options.first; }

static inline int64_t gdt_last_option(pkg_options_t options) { return options.last; }

static inline bool gdt_is_open(pkg_options_t options, int64_t option) {
    return options.test != NULL ? options.test(options.agent, options.env, option) : options.flags[option];
}

static inline int64_t gdt_ask(
    const pkg_arbiter_t *arbiter, pkg_choice_kind_t kind, pkg_options_t options, int64_t count, int64_t suggested,
    int64_t place
) {
    if (arbiter == NULL || arbiter->choose == NULL) { return suggested; }
    gdt_place_t where = gdt_locate(place);
    pkg_choice_t choice = {kind, where.file, where.line, (size_t)count, (size_t)suggested, options};
    return gdt_signed(arbiter->choose(arbiter->context, &choice));
}

static inline bool gdt_lock(const pkg_arbiter_t *arbiter, pkg_locks_t lock, pkg_locks_t write) {
    return arbiter == NULL || arbiter->lock == NULL || arbiter->lock(arbiter->context, lock, write);
}

static inline pkg_locks_t gdt_lock_range(int64_t first, int64_t count) {
    pkg_locks_t all = pkg_locks_none();
    for (int64_t at = first; at < first + count; at++) { all = pkg_locks_union(all, pkg_locks_only((pkg_lock_t)at)); }
    return all;
}

static inline void gdt_unlock(const pkg_arbiter_t *arbiter, pkg_locks_t variables) {
    if (arbiter != NULL && arbiter->unlock != NULL) { arbiter->unlock(arbiter->context, variables); }
}

/// The bytes of a saved state. They are written if `to` is not null.
typedef struct {
    const uint8_t *from;
    uint8_t *to;
    size_t length, position;
} gdt_tape_t;

/// Writes the value's low bytes and gives it back, or reads one.
static inline int64_t gdt_carry(gdt_tape_t *tape, int64_t value, int64_t count) {
    uint64_t read = 0;
    for (int shift = 0; shift < 8 * count && tape->position < tape->length; shift += 8, tape->position++) {
        if (tape->to != NULL) { tape->to[tape->position] = (uint8_t)((uint64_t)value >> shift); }
        read |= (uint64_t)tape->from[tape->position] << shift;
    }
    return tape->to != NULL ? value : gdt_signed(read);
}

static inline double gdt_carry_real(gdt_tape_t *tape, double value) {
    int64_t bits = gdt_carry(tape, gdt_signed(gdt_bits(value)), 8);
    return gdt_real_at(&bits, 0);
}

static inline pkg_locks_t gdt_carry_locks(gdt_tape_t *tape, pkg_locks_t locks) {
    for (size_t at = 0; at < $lock words$; at++) { locks.words[at] = (uint64_t)gdt_carry(tape, gdt_signed(locks.words[at]), 8); }
    return locks;
}

static inline int64_t gdt_length_of(gdt_tape_t *tape) { return gdt_signed(tape->length); }

/// The CRC-32 of the first bytes.
static inline int64_t gdt_checksum(gdt_tape_t *tape, int64_t count) {
    uint32_t sum = UINT32_MAX;
    for (int64_t at = 0; at < count; at++) {
        sum ^= tape->from[at];
        for (int bit = 0; bit < 8; bit++) { sum = sum >> 1 ^ 0xedb88320u * (sum & 1); }
    }
    return sum ^ UINT32_MAX;
}

static inline bool gdt_is_logging(const pkg_arbiter_t *arbiter) { return arbiter != NULL && arbiter->log != NULL; }

static inline void gdt_write(const pkg_arbiter_t *out, const char *text) {
    size_t length = 0;
    while (text[length] != 0) { length++; }
    out->log(out->context, text, length);
}

static inline void gdt_write_int(const pkg_arbiter_t *out, int64_t value) {
    char digits[21] = {0}, *first = digits + 20;
    uint64_t rest = gdt_magnitude(value);
    do { *--first = (char)('0' + rest % 10); } while ((rest /= 10) != 0);
    if (value < 0) { *--first = '-'; }
    gdt_write(out, first);
}
//[wide

#include "wide.h"
//]
//[reals

#include "exact.h"
//]

static inline pkg_value_t gdt_value(const void *data, const pkg_shape_t *shape) { return (pkg_value_t){data, shape}; }

/// Of an enum's value. A compiler gives an enum one of several sizes.
static inline const char *gdt_name(pkg_value_t value) {
    union { uint8_t byte; uint16_t half; uint32_t word; } bits = {0};
    size_t size = value.shape->size;
    gdt_copy(&bits, value.data, size < sizeof bits ? size : sizeof bits);
    size_t position = size == 1 ? bits.byte : size == 2 ? bits.half : bits.word;
    return position < value.shape->count ? value.shape->names[position] : "";
}

/// The shape of the innermost cells, and how many of them there are.
static inline const pkg_shape_t *gdt_cells(const pkg_shape_t *shape, size_t *count) {
    for (*count = 1; shape->sort == PKG_SORT_ARRAY; shape = shape->cell) { *count *= shape->count; }
    return shape;
}

/// Whether the two are equal but for the rounding of reals: by 1e-9 of the larger, or of 1.
static inline bool gdt_are_alike(pkg_value_t a, pkg_value_t b) {
    size_t count = 0;
    const pkg_shape_t *cell = gdt_cells(a.shape, &count);
    //[reals
    for (size_t at = 0; cell->sort == PKG_SORT_REAL; at++) {
        if (at == count) { return true; }
        double x = gdt_real_at(a.data, at * cell->size), y = gdt_real_at(b.data, at * cell->size);
        double gap = x < y ? y - x : x - y, scale = x < 0 ? -x : x;
        if (y > scale || -y > scale) { scale = y < 0 ? -y : y; }
        if (!gdt_is_finite(gap) || gap > 1e-9 * (scale < 1 ? 1 : scale)) { return false; }
    }
    //]
    return gdt_same_bytes(a.data, b.data, count * cell->size);
}

static inline void gdt_write_scalar(const pkg_arbiter_t *out, pkg_value_t value, bool as_json) {
    pkg_sort_t sort = value.shape->sort;
    int64_t integer = sort == PKG_SORT_INT ? *(const int64_t *)value.data : 0;
    bool is_text = sort == PKG_SORT_REAL || sort == PKG_SORT_ENUM || gdt_magnitude(integer) > (uint64_t)1 << 53;
    if (as_json && is_text) { gdt_write(out, "\""); }
    if (sort == PKG_SORT_BOOL) { gdt_write(out, *(const bool *)value.data ? "true" : "false"); }
    if (sort == PKG_SORT_INT) { gdt_write_int(out, integer); }
    if (sort == PKG_SORT_ENUM) { gdt_write(out, gdt_name(value)); }
    //[reals
    if (sort == PKG_SORT_REAL) { gdt_write_real(out, gdt_real_at(value.data, 0)); }
    //]
    if (as_json && is_text) { gdt_write(out, "\""); }
}

/// Writes a bracket for each array that starts or ends at this one of the cells that are `leaf` large.
static inline void gdt_brackets(
    const pkg_arbiter_t *out, const pkg_shape_t *shape, const pkg_shape_t *leaf, size_t at, const char *bracket
) {
    for (; shape != leaf; shape = shape->cell) {
        if (at * leaf->size % shape->size == 0) { gdt_write(out, bracket); }
    }
}

static inline void gdt_write_value(const pkg_arbiter_t *out, pkg_value_t value, bool as_json) {
    const pkg_shape_t *leaf = value.shape;
    while (leaf->sort == PKG_SORT_ARRAY && leaf->count > 0) { leaf = leaf->cell; }
    for (size_t at = 0; at < value.shape->size / leaf->size; at++) {
        if (at > 0) { gdt_write(out, ", "); }
        gdt_brackets(out, value.shape, leaf, at, "[");
        if (leaf->sort == PKG_SORT_ARRAY) { gdt_write(out, "[]"); }
        gdt_write_scalar(out, gdt_value((const unsigned char *)value.data + at * leaf->size, leaf), as_json);
        gdt_brackets(out, value.shape, leaf, at + 1, "]");
    }
}

static inline pkg_fault_t gdt_breach(
    const pkg_arbiter_t *arbiter, pkg_breach_kind_t kind, int64_t place, const char *claim, bool is_undefined,
    const pkg_named_t *values, size_t count
) {
    gdt_place_t where = gdt_locate(place);
    pkg_breach_t breach = {kind, where.file, where.line, claim, is_undefined, values, count};
    bool goes_on = arbiter != NULL && arbiter->tolerates != NULL && arbiter->tolerates(arbiter->context, &breach);
    return goes_on ? 0 : gdt_fault(PKG_FAULT_KIND_BREACH, place);
}

#endif
