/* x ** y for floats. Each lane takes one of these methods, and a method is skipped if no lane needs it:
 *   - A "plain" exponent, such as 2 or 0.5, uses a multiplication, a division or a square root.
 *   - float32 computes exp(y * log(x)) in float64.
 *   - float64 uses repeated squaring for a small whole exponent, and otherwise calls SLEEF or libm. */
#include "codegen/maths.h"

static kn_value is_whole(kn_ir *ir, kn_value y) {
    return kn_real_compare(ir, kn_trunc(ir, y), LLVMRealOEQ, y);
}

/* exp(y * log |x|) in float64 is more than accurate enough for float32. The selects then apply C's rules:
 * a base of 1 or an exponent of 0 gives 1, an odd exponent keeps the base's sign, and a finite negative
 * base with a fractional exponent gives NaN. */
static kn_value float32_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_value size = kn_abs(ir, x);
    kn_value logarithm = kn_emit_rough_log(ir, kn_to_precision(ir, size, KERNA_FLOAT64));
    kn_value wide = kn_emit_exp(ir, kn_mul(ir, kn_to_precision(ir, y, KERNA_FLOAT64), logarithm));
    kn_value result = kn_to_precision(ir, wide, KERNA_FLOAT32);
    kn_value has_unit_base = kn_real_is(ir, size, LLVMRealOEQ, 1);
    result = kn_select(ir, kn_or(ir, has_unit_base, kn_real_is(ir, y, LLVMRealOEQ, 0)), kn_real_like(x, 1),
                       result);

    kn_value is_negative = kn_real_is(ir, x, LLVMRealOLT, 0);
    is_negative = kn_and(ir, is_negative, kn_real_is(ir, x, LLVMRealOGT, -INFINITY));
    kn_value if_fractional = kn_select(ir, is_negative, kn_real_like(x, NAN), result);
    kn_value if_odd = kn_copysign(ir, result, x), is_even = is_whole(ir, kn_times(ir, y, 0.5));
    kn_value if_whole = kn_select(ir, is_even, result, if_odd);
    return kn_select(ir, is_whole(ir, y), if_whole, if_fractional);
}

static kn_pair multiply_pairs(kn_ir *ir, kn_pair a, kn_pair b) {
    kn_pair product = kn_exact_product(ir, a.rounded, b.rounded);
    product.lost = kn_mul_add(ir, a.rounded, b.lost, kn_mul_add(ir, a.lost, b.rounded, product.lost));
    return product;
}

static kn_pair select_pair(kn_ir *ir, kn_value condition, kn_pair a, kn_pair b) {
    kn_value rounded = kn_select(ir, condition, a.rounded, b.rounded);
    return (kn_pair){rounded, kn_select(ir, condition, a.lost, b.lost)};
}

static kn_pair reciprocal_pair(kn_ir *ir, kn_value x) {
    kn_value one = kn_real_like(x, 1), rounded = kn_div(ir, one, x);
    kn_pair check = kn_exact_product(ir, rounded, x);
    return (kn_pair){rounded, kn_mul(ir, kn_sub(ir, kn_sub(ir, one, check.rounded), check.lost), rounded)};
}

/* Exponents below 2 ** 9 cover every power of ten in float64, and squaring is still faster than SLEEF for
 * them. */
enum { SMALL_EXPONENT_BITS = 9 };

/* Squares and multiplies in double-length arithmetic, for a whole y with |y| < 2 ** SMALL_EXPONENT_BITS.
 * It gives an infinity where an intermediate value may have overflowed or underflowed. */
static kn_value small_whole_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_pair power = {kn_real_like(x, 1), kn_real_like(x, 0)}, inverse = reciprocal_pair(ir, x);
    kn_pair factor = select_pair(ir, kn_real_is(ir, y, LLVMRealOLT, 0), inverse, (kn_pair){x, power.lost});
    kn_value count = kn_bits(ir, kn_plus(ir, kn_abs(ir, y), kn_rounder(y)));
    for (int bit = 0; bit < SMALL_EXPONENT_BITS; bit++) {
        if (bit > 0) factor = multiply_pairs(ir, factor, factor);
        kn_pair raised = bit > 0 ? multiply_pairs(ir, power, factor) : factor;
        power = select_pair(ir, kn_has_bits(ir, count, 1U << bit), raised, power);
    }
    kn_value result = kn_add(ir, power.rounded, power.lost);
    /* Below this bound the `lost` parts may have underflowed. The NaN that an overflow leaves fails the
     * test too. */
    kn_value is_sound = kn_real_is(ir, kn_abs(ir, result), LLVMRealOGT, 0x1p-960);
    return kn_select(ir, is_sound, result, kn_real_like(x, INFINITY));
}

static kn_value sleef_power(kn_ir *ir, kn_value x, kn_value y) {
    return kn_emit_outside(ir, KN_FUNCTION_POWER, x, y);
}

static kn_value is_infinite(kn_ir *ir, kn_value x) {
    return kn_real_is(ir, kn_abs(ir, x), LLVMRealOEQ, INFINITY);
}

/* Tries three methods in turn. A lane whose result is infinite counts as unsolved, and goes on to the
 * next. Squaring is first because it nearly always rounds correctly, so that 10.0 ** -5 is 1e-5, which
 * SLEEF does not promise. SLEEF is second. It overflows slightly too early, so libm has the last word. */
static kn_value float64_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_value is_small = kn_real_is(ir, kn_abs(ir, y), LLVMRealOLT, 1 << SMALL_EXPONENT_BITS);
    kn_value is_small_whole = kn_and(ir, is_small, is_whole(ir, y));
    kn_value result = kn_where_needed(ir, is_small_whole, small_whole_power, x, y, kn_real_like(x, INFINITY));
    result = kn_where_needed(ir, is_infinite(ir, result), sleef_power, x, y, result);
    kn_detour libm = kn_detour_begin(ir, is_infinite(ir, result));
    return kn_detour_end(ir, libm, kn_emit_outside(ir, KN_FUNCTION_PRECISE_POWER, x, y), result);
}

/* When one of these exponents is a literal in the program, the power is replaced by plain arithmetic
 * before it reaches the code generator. */
static const double plain_exponents[] = {-1, 0.5, 1, 2, 3, 4};

/* Whether y is one of plain_exponents, which is when the product of its differences from them is zero. On
 * AVX-512 this is faster than comparing y with each. */
static kn_value is_plain_exponent(kn_ir *ir, kn_value y) {
    kn_value product = kn_plus(ir, y, -plain_exponents[0]);
    for (size_t i = 1; i < KN_COUNT(plain_exponents); i++)
        product = kn_mul(ir, product, kn_plus(ir, y, -plain_exponents[i]));
    return kn_real_is(ir, product, LLVMRealOEQ, 0);
}

/* Does the arithmetic that a literal exponent gets, so that a variable with that value gives the same
 * bits. `powers` is in the order of plain_exponents. */
static kn_value plain_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_value square = kn_mul(ir, x, x), result = kn_div(ir, kn_real_like(x, 1), x);
    kn_value powers[] = {result, kn_sqrt(ir, x),        x,
                         square, kn_mul(ir, square, x), kn_mul(ir, square, square)};
    for (size_t i = 1; i < KN_COUNT(plain_exponents); i++)
        result = kn_select(ir, kn_real_is(ir, y, LLVMRealOEQ, plain_exponents[i]), powers[i], result);
    return result;
}

kn_value kn_emit_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_value is_plain = is_plain_exponent(ir, y);
    kn_binary_emitter *general = kn_is_double(x) ? float64_power : float32_power;
    kn_value result = kn_where_needed(ir, kn_not(ir, is_plain), general, x, y, x);
    return kn_where_needed(ir, is_plain, plain_power, x, y, result);
}
