/* The operations that keep a long product of floats from overflowing or underflowing on the way.
 *
 * The running product is a float together with a separate exponent, and stands for float * 2 ** exponent.
 * While the floats' product stays in the normal range, the exponent is left alone. When it would leave the
 * range, a detour multiplies only the significands, and the operands' exponents go to the separate one.
 * For example, 2 ** 100 times 3 * 2 ** 100 in float32 becomes the float 1.5 and the exponent 201. At the
 * end, KN_OP_SCALE joins the two. ir/op.h defines each operation. */
#include "codegen/emit.h"

#include <float.h>
#include <math.h>

static kn_value is_below_normal(kn_ir *ir, kn_value x) {
    return kn_real_is(ir, kn_abs(ir, x), LLVMRealOLT, kn_is_double(x) ? DBL_MIN : FLT_MIN);
}

/* The bits of x, after a subnormal is scaled up by 2 ** kn_fraction_bits. */
static kn_value normal_bits(kn_ir *ir, kn_value x) {
    return kn_bits(ir,
                   kn_select(ir, is_below_normal(ir, x), kn_times(ir, x, ldexp(1, kn_fraction_bits(x))), x));
}

static uint64_t exponent_field(kn_value like) {
    return (uint64_t)(2 * kn_exponent_bias(like) + 1) << kn_fraction_bits(like);
}

/* Returns 2 ** kn_fraction_bits. The fraction bits of the float (holder + n) are just the small integer n.
 * So bit operations and one addition convert between a float and an integer. */
static double integer_holder(kn_value like) {
    return ldexp(1, kn_fraction_bits(like));
}

kn_value kn_emit_significand(kn_ir *ir, kn_value x) {
    if (ir->machine->has_avx512) return kn_avx512_significand(ir, x);
    kn_value rest = kn_mask(ir, normal_bits(ir, x), ~exponent_field(x));
    kn_value significand = kn_from_bits(ir, kn_or(ir, rest, kn_bits(ir, kn_real_like(x, 1))));
    return kn_select(ir, kn_real_compare(ir, x, LLVMRealORD, x), significand, x);
}

/* As C's logb. */
static kn_value exponent_of(kn_ir *ir, kn_value x) {
    if (ir->machine->has_avx512) return kn_avx512_exponent(ir, x);
    kn_value field = kn_mask(ir, normal_bits(ir, x), exponent_field(x));
    field = kn_shift_right(ir, field, kn_fraction_bits(x), false);
    kn_value held = kn_from_bits(ir, kn_or(ir, field, kn_bits(ir, kn_real_like(x, integer_holder(x)))));
    double excess = integer_holder(x) + kn_exponent_bias(x);
    kn_value tiny_excess = kn_select(ir, kn_real_is(ir, x, LLVMRealOEQ, 0), kn_real_like(x, INFINITY),
                                     kn_real_like(x, excess + kn_fraction_bits(x)));
    kn_value exponent =
        kn_sub(ir, held, kn_select(ir, is_below_normal(ir, x), tiny_excess, kn_real_like(x, excess)));
    kn_value size = kn_abs(ir, x);
    return kn_select(ir, kn_real_is(ir, size, LLVMRealOLT, INFINITY), exponent, size);
}

/* Whether x is NaN, infinite, or no larger in magnitude than the least normal float.
 *
 * Shifting the bits left drops the sign, and leaves an integer that grows with |x|. x is in range if that
 * lies in [least, infinity). Adding `shift` moves `least` to the lowest signed integer, so that everything
 * below it wraps around to the top. One signed comparison then tests both ends. */
static kn_value is_out_of_range(kn_ir *ir, kn_value x) {
    uint64_t least = 2 * (((uint64_t)1 << kn_fraction_bits(x)) + 1), infinity = 2 * exponent_field(x);
    uint64_t shift = ((uint64_t)1 << (kn_lane_bits(x) - 1)) - least;
    kn_value doubled = kn_shift_left(ir, kn_bits(ir, x), 1);
    return kn_is(ir, kn_add(ir, doubled, kn_integer_like(doubled, shift)), LLVMIntSGE, infinity + shift);
}

kn_value kn_emit_scaled_product(kn_ir *ir, kn_value a, kn_value b) {
    kn_value usual = kn_mul(ir, a, b);
    kn_detour detour = kn_detour_begin(ir, is_out_of_range(ir, usual));
    kn_value first = kn_emit_significand(ir, a);
    return kn_detour_end(ir, detour, kn_mul(ir, first, kn_emit_significand(ir, b)), usual);
}

kn_value kn_emit_product_exponent(kn_ir *ir, kn_value a, kn_value b) {
    kn_detour detour = kn_detour_begin(ir, is_out_of_range(ir, kn_mul(ir, a, b)));
    kn_value first = exponent_of(ir, a);
    return kn_detour_end(ir, detour, kn_add(ir, first, exponent_of(ir, b)), kn_real_like(a, 0));
}

/* 2 ** n, where n is a whole float and the result is a normal float. */
static kn_value power_of_two(kn_ir *ir, kn_value n) {
    kn_value held = kn_plus(ir, n, integer_holder(n) + kn_exponent_bias(n));
    return kn_from_bits(ir, kn_shift_left(ir, kn_bits(ir, held), kn_fraction_bits(n)));
}

static kn_value scale(kn_ir *ir, kn_value x, kn_value n) {
    n = kn_add(ir, exponent_of(ir, x), kn_unary(ir, "floor", n));
    x = kn_emit_significand(ir, x);
    if (ir->machine->has_avx512) return kn_avx512_scale(ir, x, n);
    /* 2 ** n may be out of range, so this multiplies by two powers of about n / 2. Only the second
     * multiplication rounds. */
    int bound = 2 * (kn_exponent_bias(x) - 1);
    kn_value bounded = kn_at_most(ir, kn_at_least(ir, n, -bound), bound);
    kn_value half = kn_trunc(ir, kn_times(ir, bounded, 0.5));
    kn_value scaled =
        kn_mul(ir, kn_mul(ir, x, power_of_two(ir, half)), power_of_two(ir, kn_sub(ir, bounded, half)));
    return kn_select(ir, kn_real_compare(ir, n, LLVMRealORD, n), scaled, n);
}

kn_value kn_emit_scale(kn_ir *ir, kn_value x, kn_value n) {
    kn_detour detour = kn_detour_begin(ir, kn_real_is(ir, n, LLVMRealUNE, 0));
    return kn_detour_end(ir, detour, scale(ir, x, n), x);
}
