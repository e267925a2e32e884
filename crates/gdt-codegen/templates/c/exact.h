// Exact arithmetic on reals. It is part of support.h.
//
// A double stands for the shortest decimal that reads back as it, or for its landmark's ratio.

/// Room for the largest of the design's formulas, whatever the values, and for comparing two.
#define GDT_LIMBS $limbs$

/// The bits of the double of each of the design's constants, and its ratio unless it is a short decimal.
static const struct { uint64_t bits; const char *ratio; } gdt_landmarks[] = {
    $landmarks$ {UINT64_MAX, NULL}
};

/// In base 2^32, with the least limb first. The limbs from `length` on are zero, and the one before is not.
typedef struct {
    size_t length;
    uint32_t limbs[GDT_LIMBS];
} gdt_natural_t;

static inline gdt_natural_t gdt_natural(uint64_t value) {
    return (gdt_natural_t){value == 0 ? 0u : value >> 32 == 0 ? 1u : 2u, {(uint32_t)value, (uint32_t)(value >> 32)}};
}

/// Adds `other * factor`, shifted by `shift` limbs. Each of these answers whether there was room.
static inline bool gdt_add_product(gdt_natural_t *sum, const gdt_natural_t *other, uint32_t factor, size_t shift) {
    uint64_t carry = 0;
    for (size_t at = shift; factor != 0 && (at < shift + other->length || carry != 0); at++, carry >>= 32) {
        if (at >= GDT_LIMBS) { return false; }
        carry += sum->limbs[at] + (uint64_t)other->limbs[at - shift] * factor;
        sum->limbs[at] = (uint32_t)carry;
        if (at >= sum->length) { sum->length = at + 1; }
    }
    return true;
}

static inline bool gdt_product(const gdt_natural_t *a, const gdt_natural_t *b, gdt_natural_t *result) {
    *result = gdt_natural(0);
    for (size_t shift = 0; shift < b->length; shift++) {
        if (!gdt_add_product(result, a, b->limbs[shift], shift)) { return false; }
    }
    return true;
}

static inline bool gdt_scale(gdt_natural_t *number, uint32_t factor, uint32_t addend) {
    uint64_t carry = addend;
    for (size_t at = 0; at < number->length || carry != 0; at++, carry >>= 32) {
        if (at >= GDT_LIMBS) { return false; }
        carry += (uint64_t)number->limbs[at] * factor;
        number->limbs[at] = (uint32_t)carry;
        if (at >= number->length) { number->length = at + 1; }
    }
    return true;
}

/// Multiplies by a power, unless its exponent is negative.
static inline void gdt_times_power(gdt_natural_t *number, uint32_t base, int exponent) {
    while (exponent > 0) {
        uint32_t factor = 1;
        for (; exponent > 0 && factor <= UINT32_MAX / base; exponent--) { factor *= base; }
        gdt_scale(number, factor, 0);
    }
}

/// `other` is no greater.
static inline void gdt_subtract(gdt_natural_t *number, const gdt_natural_t *other) {
    uint64_t borrow = 0;
    for (size_t at = 0; at < number->length; at++) {
        uint64_t difference = (uint64_t)number->limbs[at] - other->limbs[at] - borrow;
        number->limbs[at] = (uint32_t)difference;
        borrow = difference >> 63;
    }
    while (number->length > 0 && number->limbs[number->length - 1] == 0) { number->length--; }
}

static inline int gdt_order(const gdt_natural_t *a, const gdt_natural_t *b) {
    for (size_t at = a->length > b->length ? a->length : b->length; at-- > 0;) {
        if (a->limbs[at] != b->limbs[at]) { return a->limbs[at] < b->limbs[at] ? -1 : 1; }
    }
    return 0;
}

/// Whether `a + b` is above `limit`, or with `is_closed` no less.
static inline bool gdt_reaches(gdt_natural_t a, const gdt_natural_t *b, const gdt_natural_t *limit, bool is_closed) {
    gdt_add_product(&a, b, 1, 0);
    return gdt_order(&a, limit) + is_closed > 0;
}

/// The shortest decimal of a finite magnitude, as `digits * 10^*power`: Steele and White's free format.
static inline uint64_t gdt_shortest(uint64_t bits, int *power) {
    uint64_t fraction = bits & (((uint64_t)1 << 52) - 1), digits = 0;
    int biased = (int)(bits >> 52), exponent = (biased == 0 ? 1 : biased) - 1075 - 2;
    bool is_closed = bits % 2 == 0;
    *power = 0;
    if (bits == 0) { return 0; }
    // The value is rest / scale. What lies within `below` and `above` of it reads back as it.
    gdt_natural_t rest = gdt_natural(4 * (fraction | (uint64_t)(biased != 0) << 52)), scale = gdt_natural(1);
    gdt_natural_t above = gdt_natural(2), below = gdt_natural(fraction == 0 && biased > 1 ? 1 : 2);
    gdt_natural_t *const tops[] = {&rest, &above, &below};
    for (int at = 0; at < 3; at++) { gdt_times_power(tops[at], 2, exponent); }
    gdt_times_power(&scale, 2, -exponent);
    for (; gdt_reaches(rest, &above, &scale, is_closed); ++*power) { gdt_scale(&scale, 10, 0); }
    for (;;) {
        for (int at = 0; at < 3; at++) { gdt_scale(tops[at], 10, 0); }
        for (digits *= 10, --*power; gdt_order(&rest, &scale) >= 0; digits++) { gdt_subtract(&rest, &scale); }
        bool down = gdt_order(&rest, &below) < is_closed, up = gdt_reaches(rest, &above, &scale, is_closed);
        if (down || up) { return digits + (up && (!down || gdt_reaches(rest, &rest, &scale, true))); }
    }
}

/// With all its digits and no exponent.
static inline void gdt_write_real(const pkg_arbiter_t *out, double value) {
    uint64_t bits = gdt_bits(value) << 1 >> 1;
    if (!gdt_is_finite(value)) { gdt_write(out, value > 0 ? "inf" : value < 0 ? "-inf" : "NaN"); return; }
    if (bits != gdt_bits(value)) { gdt_write(out, "-"); }
    int power = 0, count = 0;
    char digits[20] = {0};
    for (uint64_t rest = gdt_shortest(bits, &power); rest != 0; rest /= 10) { digits[count++] = (char)('0' + rest % 10); }
    for (int at = count + power > 0 ? count + power - 1 : 0; at >= 0 || at >= power; at--) {
        if (at == -1) { gdt_write(out, "."); }
        out->log(out->context, at >= power && at < power + count ? &digits[at - power] : "0", 1);
    }
}

/// It is never reduced.
typedef struct {
    bool is_negative;
    gdt_natural_t top, bottom;
} gdt_fraction_t;

static inline gdt_fraction_t gdt_exact_zero(void) { return (gdt_fraction_t){false, gdt_natural(0), gdt_natural(1)}; }

/// From `-1/3`.
static inline pkg_fault_t gdt_exact_ratio(const char *text, int64_t place, gdt_fraction_t *result) {
    gdt_natural_t *part = &result->top;
    *result = (gdt_fraction_t){*text == '-', gdt_natural(0), gdt_natural(0)};
    for (text += result->is_negative; *text != 0; text++) {
        if (*text == '/') { part = &result->bottom; continue; }
        GDT_TRY(gdt_unless(gdt_scale(part, 10, (uint32_t)(*text - '0')), place));
    }
    return 0;
}

/// The landmark with these bits, or one past the last.
static inline size_t gdt_landmark(uint64_t bits) {
    size_t at = 0;
    while (at < sizeof gdt_landmarks / sizeof *gdt_landmarks && gdt_landmarks[at].bits != bits) { at++; }
    return at;
}

static inline bool gdt_is_landmark(uint64_t bits) { return gdt_landmark(bits) < sizeof gdt_landmarks / sizeof *gdt_landmarks; }

static inline pkg_fault_t gdt_exact_of(double value, int64_t place, gdt_fraction_t *result) {
    uint64_t bits = gdt_bits(value) << 1 >> 1;
    *result = gdt_exact_zero();
    GDT_TRY(gdt_unless(gdt_is_finite(value), place));
    if (gdt_is_landmark(bits) && gdt_landmarks[gdt_landmark(bits)].ratio != NULL) {
        GDT_TRY(gdt_exact_ratio(gdt_landmarks[gdt_landmark(bits)].ratio, place, result));
    } else {
        int power = 0;
        result->top = gdt_natural(gdt_shortest(bits, &power));
        gdt_times_power(&result->top, 10, power);
        gdt_times_power(&result->bottom, 10, -power);
    }
    result->is_negative = value < 0;
    return 0;
}

static inline int gdt_exact_order(const gdt_fraction_t *a, const gdt_fraction_t *b) {
    gdt_natural_t left, right;
    gdt_product(&a->top, &b->bottom, &left);
    gdt_product(&b->top, &a->bottom, &right);
    return gdt_order(&left, &right);
}

static inline int gdt_exact_sign(const gdt_fraction_t *a) { return a->top.length == 0 ? 0 : a->is_negative ? -1 : 1; }

static inline int gdt_exact_compare(gdt_fraction_t a, gdt_fraction_t b) {
    int sign = gdt_exact_sign(&a);
    return sign != gdt_exact_sign(&b) ? sign - gdt_exact_sign(&b) : sign * gdt_exact_order(&a, &b);
}

static inline pkg_fault_t gdt_exact_add(gdt_fraction_t a, gdt_fraction_t b, int64_t place, gdt_fraction_t *result) {
    gdt_natural_t x = gdt_natural(0), y = x;
    *result = a;
    bool fits = gdt_product(&a.top, &b.bottom, &x) && gdt_product(&b.top, &a.bottom, &y);
    GDT_TRY(gdt_unless(fits && gdt_product(&a.bottom, &b.bottom, &result->bottom), place));
    bool is_first = gdt_order(&x, &y) >= 0;
    result->is_negative = is_first ? a.is_negative : b.is_negative;
    result->top = is_first ? x : y;
    if (a.is_negative == b.is_negative) { return gdt_unless(gdt_add_product(&result->top, is_first ? &y : &x, 1, 0), place); }
    gdt_subtract(&result->top, is_first ? &y : &x);
    return 0;
}

static inline pkg_fault_t gdt_exact_sub(gdt_fraction_t a, gdt_fraction_t b, int64_t place, gdt_fraction_t *result) {
    b.is_negative = !b.is_negative;
    return gdt_exact_add(a, b, place, result);
}

static inline pkg_fault_t gdt_exact_mul(gdt_fraction_t a, gdt_fraction_t b, int64_t place, gdt_fraction_t *result) {
    *result = a;
    result->is_negative = a.is_negative != b.is_negative;
    return gdt_unless(gdt_product(&a.top, &b.top, &result->top) && gdt_product(&a.bottom, &b.bottom, &result->bottom), place);
}

static inline pkg_fault_t gdt_exact_div(gdt_fraction_t a, gdt_fraction_t b, int64_t place, gdt_fraction_t *result) {
    return gdt_exact_mul(a, (gdt_fraction_t){b.is_negative, b.bottom, b.top}, place, result);
}

/// Its first three limbs, as a number from 1 up. It is not zero.
static inline double gdt_leading(const gdt_natural_t *number) {
    double value = 0;
    for (size_t at = number->length < 3 ? 0 : number->length - 3; at < number->length; at++) {
        value = value / 4294967296.0 + number->limbs[at];
    }
    return value;
}

/// The double that stands for it. Or else the one just nearer to zero, unless that is one of the
/// design's constants: so it compares with each of them as the fraction does.
static inline pkg_fault_t gdt_exact_double(const gdt_fraction_t *value, bool may_round, int64_t place, double *result) {
    const uint64_t greatest = ((uint64_t)0x7ff << 52) - 1;
    double estimate = value->top.length == 0 ? 0 : gdt_leading(&value->top) / gdt_leading(&value->bottom);
    for (size_t at = value->bottom.length; at < value->top.length; at++) { estimate *= 4294967296.0; }
    for (size_t at = value->top.length; at < value->bottom.length; at++) { estimate /= 4294967296.0; }
    uint64_t bits = gdt_is_finite(estimate) ? gdt_bits(estimate) : greatest;
    int side = 0;
    for (int last = 0;; last = side, bits = side < 0 ? bits - 1 : bits + 1) {
        gdt_fraction_t meaning;
        GDT_TRY(gdt_exact_of(gdt_real_at(&bits, 0), place, &meaning));
        side = gdt_exact_order(value, &meaning);
        if (side == 0 || side == -last) { break; }
    }
    GDT_TRY(gdt_unless(may_round || side == 0, place));
    bits -= side < 0;
    bits += side != 0 && gdt_is_landmark(bits);
    *result = gdt_exact_sign(value) < 0 ? -gdt_real_at(&bits, 0) : gdt_real_at(&bits, 0);
    return 0;
}

static inline pkg_fault_t gdt_exact_store(gdt_fraction_t value, int64_t place, double *result) {
    return gdt_exact_double(&value, false, place, result);
}

static inline pkg_fault_t gdt_exact_round(gdt_fraction_t value, int64_t place, double *result) {
    return gdt_exact_double(&value, true, place, result);
}
