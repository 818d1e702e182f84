/* x ** y for floats. Each lane takes one of these methods, and a method is skipped if no lane needs it:
 *   - A "plain" exponent, such as 2 or -1.5, uses multiplications, a division and a square root.
 *   - float64 uses repeated squaring for a small whole exponent.
 *   - The rest is exp(y * log(x)), in a higher precision. */
#include "codegen/maths.h"

static kn_value is_whole(kn_ir *ir, kn_value y) {
    return kn_real_compare(ir, kn_trunc(ir, y), LLVMRealOEQ, y);
}

/* Makes x ** y of |x| ** y, by C's rules: an odd exponent keeps the base's sign, and a finite negative base
 * with a fractional exponent gives NaN. */
static kn_value with_sign(kn_ir *ir, kn_value magnitude, kn_value x, kn_value y) {
    kn_value is_negative = kn_real_is(ir, x, LLVMRealOLT, 0);
    is_negative = kn_and(ir, is_negative, kn_real_is(ir, x, LLVMRealOGT, -INFINITY));
    kn_value if_fractional = kn_select(ir, is_negative, kn_real_like(x, NAN), magnitude);
    kn_value if_odd = kn_copysign(ir, magnitude, x), is_even = is_whole(ir, kn_times(ir, y, 0.5));
    kn_value if_whole = kn_select(ir, is_even, magnitude, if_odd);
    return kn_select(ir, is_whole(ir, y), if_whole, if_fractional);
}

/* float64 is more than accurate enough for float32, and float64 itself takes pairs. */
static kn_value exp_of_product(kn_ir *ir, kn_value x, kn_value y) {
    if (!kn_is_double(x)) {
        kn_value logarithm = kn_emit_rough_log(ir, kn_to_precision(ir, x, KERNA_FLOAT64));
        kn_value wide = kn_emit_exp(ir, kn_mul(ir, kn_to_precision(ir, y, KERNA_FLOAT64), logarithm));
        return kn_to_precision(ir, wide, KERNA_FLOAT32);
    }
    kn_pair logarithm = kn_emit_precise_log(ir, x), product = kn_exact_product(ir, logarithm.rounded, y);
    product.lost = kn_mul_add(ir, logarithm.lost, y, product.lost);
    return kn_emit_precise_exp(ir, product);
}

/* A base of 1 or an exponent of 0 gives 1, even if the other is NaN. Bases are seldom negative. */
static kn_value general_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_value size = kn_abs(ir, x);
    kn_value gives_one = kn_or(ir, kn_real_is(ir, size, LLVMRealOEQ, 1), kn_real_is(ir, y, LLVMRealOEQ, 0));
    kn_value magnitude = kn_select(ir, gives_one, kn_real_like(x, 1), exp_of_product(ir, size, y));
    kn_detour negative = kn_detour_begin(ir, kn_has_minus_sign(ir, x));
    return kn_detour_end(ir, negative, with_sign(ir, magnitude, x, y), magnitude);
}

static kn_pair select_pair(kn_ir *ir, kn_value condition, kn_pair a, kn_pair b) {
    kn_value rounded = kn_select(ir, condition, a.rounded, b.rounded);
    return (kn_pair){rounded, kn_select(ir, condition, a.lost, b.lost)};
}

static kn_pair reciprocal_pair(kn_ir *ir, kn_value x) {
    kn_value one = kn_real_like(x, 1), rounded = kn_div(ir, one, x);
    return (kn_pair){rounded, kn_mul(ir, kn_exact_residual(ir, rounded, x, one), rounded)};
}

/* Exponents below 2 ** 9 cover every power of ten in float64. Most are below 2 ** 3. */
enum { TINY_EXPONENT_BITS = 3, SMALL_EXPONENT_BITS = 9 };

/* Squares and multiplies in double-length arithmetic, for a whole y with |y| < 2 ** bits. It gives an
 * infinity where an intermediate value may have overflowed or underflowed. */
static kn_value whole_power(kn_ir *ir, kn_value x, kn_value y, int bits) {
    kn_pair power = {kn_real_like(x, 1), kn_real_like(x, 0)}, inverse = reciprocal_pair(ir, x);
    kn_pair factor = select_pair(ir, kn_real_is(ir, y, LLVMRealOLT, 0), inverse, (kn_pair){x, power.lost});
    kn_value count = kn_bits(ir, kn_plus(ir, kn_abs(ir, y), kn_rounder(y)));
    for (int bit = 0; bit < bits; bit++) {
        if (bit > 0) factor = kn_multiply_pairs(ir, factor, factor);
        kn_pair raised = bit > 0 ? kn_multiply_pairs(ir, power, factor) : factor;
        power = select_pair(ir, kn_has_bits(ir, count, 1U << bit), raised, power);
    }
    kn_value result = kn_add(ir, power.rounded, power.lost);
    /* Below this bound the `lost` parts may have underflowed. The NaN that an overflow leaves fails the
     * test too. */
    kn_value is_sound = kn_real_is(ir, kn_abs(ir, result), LLVMRealOGT, 0x1p-960);
    return kn_select(ir, is_sound, result, kn_real_like(x, INFINITY));
}

static kn_value tiny_whole_power(kn_ir *ir, kn_value x, kn_value y) {
    return whole_power(ir, x, y, TINY_EXPONENT_BITS);
}

static kn_value small_whole_power(kn_ir *ir, kn_value x, kn_value y) {
    return whole_power(ir, x, y, SMALL_EXPONENT_BITS);
}

/* Squaring comes first because it nearly always rounds correctly, so that 10.0 ** -5 is 1e-5. A lane whose
 * result is infinite counts as unsolved. */
static kn_value float64_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_value exponent = kn_shared_lane(y), size = kn_abs(ir, exponent), whole = is_whole(ir, exponent);
    kn_value is_tiny = kn_and(ir, whole, kn_real_is(ir, size, LLVMRealOLT, 1 << TINY_EXPONENT_BITS));
    kn_value is_small = kn_and(ir, whole, kn_real_is(ir, size, LLVMRealOLT, 1 << SMALL_EXPONENT_BITS));
    kn_value result = kn_where_needed(ir, is_tiny, tiny_whole_power, x, y, kn_real_like(x, INFINITY));
    result = kn_where_needed(ir, kn_xor(ir, is_small, is_tiny), small_whole_power, x, y, result);
    return kn_where_needed(ir, kn_real_is(ir, kn_abs(ir, result), LLVMRealOEQ, INFINITY), general_power, x, y,
                           result);
}

/* Plain exponents. Lowering does the same arithmetic for those of them that it spells out when they are
 * literals, so that a variable with that value gives the same bits. */

/* 1, 2, 3 and 4 */
static kn_value multiplied_out(kn_ir *ir, kn_value x, kn_value y) {
    kn_value exponent = kn_shared_lane(y), square = kn_mul(ir, x, x);
    kn_value low = kn_select(ir, kn_real_is(ir, exponent, LLVMRealOEQ, 2), square, x);
    kn_value high = kn_mul(ir, square, kn_select(ir, kn_real_is(ir, exponent, LLVMRealOEQ, 3), x, square));
    return kn_select(ir, kn_real_is(ir, exponent, LLVMRealOLE, 2), low, high);
}

static kn_value reciprocal(kn_ir *ir, kn_value x, kn_value y) {
    return kn_div(ir, kn_real_like(y, 1), x);
}

static kn_value square_root(kn_ir *ir, kn_value x, kn_value y) {
    (void)y;
    return kn_sqrt(ir, x);
}

/* Unlike a square root, a fractional power takes -0.0 and -inf as if they were positive. */
static kn_value fractional_base(kn_ir *ir, kn_value x) {
    return kn_select(ir, kn_real_is(ir, x, LLVMRealOEQ, -INFINITY), kn_real_like(x, INFINITY),
                     kn_plus(ir, x, 0));
}

/* 1.5 and 2.5 */
static kn_value rising_root(kn_ir *ir, kn_value x, kn_value y) {
    kn_value base = fractional_base(ir, x), lower = kn_mul(ir, base, kn_sqrt(ir, base));
    return kn_select(ir, kn_real_is(ir, kn_shared_lane(y), LLVMRealOEQ, 1.5), lower, kn_mul(ir, lower, base));
}

static kn_value inverse_root(kn_ir *ir, kn_value x, kn_value y) {
    return reciprocal(ir, kn_sqrt(ir, fractional_base(ir, x)), y);
}

/* Dividing first keeps every step in range for as long as the result is. */
static kn_value inverse_root_cubed(kn_ir *ir, kn_value x, kn_value y) {
    kn_value inverse = reciprocal(ir, fractional_base(ir, x), y);
    return kn_mul(ir, inverse, kn_sqrt(ir, inverse));
}

static const kn_case plain_exponents[] = {
    {2, multiplied_out}, {3, multiplied_out},       {4, multiplied_out}, {1, multiplied_out},
    {0.5, square_root},  {1.5, rising_root},        {2.5, rising_root},  {-0.5, inverse_root},
    {-1, reciprocal},    {-1.5, inverse_root_cubed}};

/* For an exponent in each lane. Neighbours in the table that have one method share its code. */
static kn_value plain_power(kn_ir *ir, kn_value x, kn_value y) {
    const kn_case *end = plain_exponents + KN_COUNT(plain_exponents);
    kn_value result = x;
    for (const kn_case *next = plain_exponents; next < end;) {
        kn_binary_emitter *method = next->emit;
        kn_value takes = kn_real_is(ir, y, LLVMRealOEQ, next->value);
        for (next++; next < end && next->emit == method; next++)
            takes = kn_or(ir, takes, kn_real_is(ir, y, LLVMRealOEQ, next->value));
        result = kn_where_needed(ir, takes, method, x, y, result);
    }
    return result;
}

/* Together, the plain exponents are the multiples of 0.5 from -1.5 to 3, but for 0, and also 4. */
static kn_value is_plain_exponent(kn_ir *ir, kn_value y) {
    kn_value is_near = kn_real_is(ir, kn_abs(ir, kn_plus(ir, y, -0.75)), LLVMRealOLE, 2.25);
    kn_value is_half =
        kn_and(ir, is_whole(ir, kn_add(ir, y, y)), kn_not(ir, kn_real_is(ir, y, LLVMRealOEQ, 0)));
    return kn_or(ir, kn_and(ir, is_near, is_half), kn_real_is(ir, y, LLVMRealOEQ, 4));
}

kn_value kn_emit_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_binary_emitter *other_power = kn_is_double(x) ? float64_power : general_power;
    if (kn_lanes(kn_shared_lane(y)) == 1)
        return kn_switch_on_second(ir, plain_exponents, KN_COUNT(plain_exponents), other_power, x, y);
    kn_value is_plain = is_plain_exponent(ir, y);
    kn_value result = kn_where_needed(ir, kn_not(ir, is_plain), other_power, x, y, x);
    return kn_where_needed(ir, is_plain, plain_power, x, y, result);
}
