// Integers of 128 bits, for results along the way. It is part of support.h.

/// A sign and a magnitude. Zero is not negative.
typedef struct {
    bool is_negative;
    uint64_t high, low;
} gdt_wide_t;

static inline gdt_wide_t gdt_wide(bool is_negative, uint64_t high, uint64_t low) {
    return (gdt_wide_t){is_negative && (high | low) != 0, high, low};
}

static inline gdt_wide_t gdt_widen(int64_t value) { return gdt_wide(value < 0, 0, gdt_magnitude(value)); }

static inline int gdt_wide_order(gdt_wide_t a, gdt_wide_t b) {
    return a.high != b.high ? (a.high < b.high ? -1 : 1) : a.low < b.low ? -1 : a.low > b.low;
}

static inline int gdt_wide_compare(gdt_wide_t a, gdt_wide_t b) {
    return (a.is_negative ? -1 : 1) * (a.is_negative != b.is_negative ? 1 : gdt_wide_order(a, b));
}

/// The nearest integer of 64 bits, which as a bound on one is as good.
static inline int64_t gdt_clamp(gdt_wide_t value) {
    if (value.high != 0 || value.low > INT64_MAX) { return value.is_negative ? INT64_MIN : INT64_MAX; }
    return value.is_negative ? -(int64_t)value.low : (int64_t)value.low;
}

static inline pkg_fault_t gdt_narrow(gdt_wide_t value, int64_t place, int64_t *result) {
    GDT_TRY(gdt_unless(gdt_wide_compare(gdt_widen(gdt_clamp(value)), value) == 0, place));
    *result = gdt_clamp(value);
    return 0;
}

static inline pkg_fault_t gdt_wide_fit(gdt_wide_t value, int64_t place, gdt_wide_t *result) {
    *result = value;
    return gdt_unless(gdt_wide_order(value, gdt_wide(false, (uint64_t)1 << 63, 0)) < value.is_negative, place);
}

/// The magnitude of `b` is no greater. The sign stays that of `a`.
static inline gdt_wide_t gdt_wide_less(gdt_wide_t a, gdt_wide_t b) {
    return gdt_wide(a.is_negative, a.high - b.high - (a.low < b.low), a.low - b.low);
}

static inline pkg_fault_t gdt_wide_add(gdt_wide_t a, gdt_wide_t b, int64_t place, gdt_wide_t *result) {
    if (a.is_negative != b.is_negative) {
        return gdt_wide_fit(gdt_wide_order(a, b) < 0 ? gdt_wide_less(b, a) : gdt_wide_less(a, b), place, result);
    }
    gdt_wide_t sum = gdt_wide(a.is_negative, a.high + b.high + (a.low + b.low < a.low), a.low + b.low);
    GDT_TRY(gdt_wide_fit(sum, place, result));
    return gdt_unless(gdt_wide_order(sum, a) >= 0, place);
}

static inline pkg_fault_t gdt_wide_sub(gdt_wide_t a, gdt_wide_t b, int64_t place, gdt_wide_t *result) {
    return gdt_wide_add(a, gdt_wide(!b.is_negative, b.high, b.low), place, result);
}

static inline gdt_wide_t gdt_wide_product(uint64_t a, uint64_t b) {
    uint64_t a0 = a & UINT32_MAX, a1 = a >> 32, b0 = b & UINT32_MAX, b1 = b >> 32;
    uint64_t middle = a1 * b0 + (a0 * b0 >> 32), other = a0 * b1 + (middle & UINT32_MAX);
    return gdt_wide(false, a1 * b1 + (middle >> 32) + (other >> 32), a * b);
}

static inline pkg_fault_t gdt_wide_mul(gdt_wide_t a, gdt_wide_t b, int64_t place, gdt_wide_t *result) {
    gdt_wide_t low = gdt_wide_product(a.low, b.low);
    gdt_wide_t cross = a.high != 0 ? gdt_wide_product(a.high, b.low) : gdt_wide_product(a.low, b.high);
    GDT_TRY(gdt_wide_fit(gdt_wide(a.is_negative != b.is_negative, low.high + cross.low, low.low), place, result));
    return gdt_unless((a.high == 0 || b.high == 0) && cross.high == 0 && result->high >= low.high, place);
}

/// Euclidean, a bit at a time. Answers with the remainder.
static inline gdt_wide_t gdt_wide_divide(gdt_wide_t a, gdt_wide_t b, gdt_wide_t *quotient) {
    gdt_wide_t rest = gdt_widen(0), size = gdt_wide(false, b.high, b.low);
    uint64_t high = a.high, low = a.low;
    for (int bit = 0; bit < 128; bit++) {
        rest = gdt_wide(false, rest.high << 1 | rest.low >> 63, rest.low << 1 | high >> 63);
        high = high << 1 | low >> 63;
        low <<= 1;
        if (gdt_wide_order(rest, size) >= 0) { rest = gdt_wide_less(rest, size); low |= 1; }
    }
    if (a.is_negative && (rest.high | rest.low) != 0) {
        rest = gdt_wide_less(size, rest);
        high += ++low == 0;
    }
    *quotient = gdt_wide(a.is_negative != b.is_negative, high, low);
    return rest;
}

static inline pkg_fault_t gdt_wide_div(gdt_wide_t a, gdt_wide_t b, int64_t place, gdt_wide_t *result) {
    gdt_wide_divide(a, b, result);
    return gdt_wide_fit(*result, place, result);
}

static inline pkg_fault_t gdt_wide_rem(gdt_wide_t a, gdt_wide_t b, int64_t place, gdt_wide_t *result) {
    return gdt_wide_fit(gdt_wide_divide(a, b, result), place, result);
}
