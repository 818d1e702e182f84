/* sin and cos, and their inverses. */
#include "codegen/coefficients.h"
#include "codegen/maths.h"

/* Pi in three floats. All are positive, so that the reduction keeps a negative zero. */
static const double pi_float[] = {0x1.921fb4p+1, 0x1.4442dp-23, 0x1.846988p-47};
static const double pi_double[] = {0x1.921fb54442d18p+1, 0x1.1a62633145c06p-53, 0x1.c1cd129024e08p-106};

/* Up to here, those three leave every remainder accurate and inside the polynomial's range. */
static double largest_angle(kn_value like) {
    return kn_is_double(like) ? 0x1p40 : 1e5;
}

/* sin(x + phase * pi) is sin(x - (n - phase) pi), negated if the integer n is odd. */
static kn_value sine_with_phase(kn_ir *ir, kn_value x, double phase) {
    double rounder = kn_rounder(x);
    kn_value sum = kn_mul_add(ir, x, kn_real_like(x, M_1_PI), kn_real_like(x, phase != 0 ? phase : rounder));
    if (phase != 0) sum = kn_plus(ir, sum, rounder);
    kn_value turns = kn_plus(ir, sum, -rounder), rest = x;
    if (phase != 0) turns = kn_plus(ir, turns, -phase);
    for (size_t i = 0; i < KN_COUNT(pi_float); i++)
        rest = kn_mul_add(ir, turns, kn_real_like(x, -(kn_is_double(x) ? pi_double : pi_float)[i]), rest);
    kn_value square = kn_mul(ir, rest, rest);
    kn_value ratio = kn_mul_add(ir, kn_evaluate(ir, KN_FIT(sin, x), square), square, kn_real_like(x, 1));
    kn_value sign = kn_shift_left(ir, kn_bits(ir, sum), kn_lane_bits(x) - 1);
    kn_value result = kn_mul(ir, kn_from_bits(ir, kn_xor(ir, kn_bits(ir, rest), sign)), ratio);
    /* Rounding must not push a result out of arcsin's domain. */
    return kn_at_most(ir, kn_at_least(ir, result, -1), 1);
}

/* The reduction needs fused multiplication. */
static kn_value emit_wave(kn_ir *ir, kn_function_id id, kn_value x, double phase) {
    if (!ir->machine->has_fma) return kn_emit_outside(ir, id, x, KN_NO_VALUE);
    kn_value usual = sine_with_phase(ir, x, phase);
    kn_detour detour = kn_detour_begin(ir, kn_real_is(ir, kn_abs(ir, x), LLVMRealOGT, largest_angle(x)));
    return kn_detour_end(ir, detour, kn_emit_outside(ir, id, x, KN_NO_VALUE), usual);
}

kn_value kn_emit_sin(kn_ir *ir, kn_value x) {
    return emit_wave(ir, KN_FUNCTION_SIN, x, 0);
}

kn_value kn_emit_cos(kn_ir *ir, kn_value x) {
    return emit_wave(ir, KN_FUNCTION_COS, x, 0.5);
}

/* `angle` is arcsin(|x|) up to |x| = 0.5, and beyond that arccos(|x|) / 2, which is arcsin(sqrt((1 - |x|) /
 * 2)). */
typedef struct arc {
    kn_value angle, is_steep;
} arc;

static arc small_arc(kn_ir *ir, kn_value x) {
    kn_value size = kn_abs(ir, x), is_steep = kn_real_is(ir, size, LLVMRealOGT, 0.5);
    kn_value half_gap = kn_mul_add(ir, size, kn_real_like(x, -0.5), kn_real_like(x, 0.5));
    kn_value square = kn_select(ir, is_steep, half_gap, kn_mul(ir, x, x));
    kn_value sine = kn_select(ir, is_steep, kn_sqrt(ir, half_gap), size);
    return (arc){kn_correct(ir, sine, KN_FIT(asin, x), square), is_steep};
}

kn_value kn_emit_arcsin(kn_ir *ir, kn_value x) {
    arc found = small_arc(ir, x);
    kn_value steep = kn_mul_add(ir, found.angle, kn_real_like(x, -2), kn_real_like(x, M_PI_2));
    return kn_copysign(ir, kn_select(ir, found.is_steep, steep, found.angle), x);
}

kn_value kn_emit_arccos(kn_ir *ir, kn_value x) {
    arc found = small_arc(ir, x);
    kn_value angle = kn_copysign(ir, found.angle, x);
    kn_value start =
        kn_select(ir, kn_real_is(ir, x, LLVMRealOLT, 0), kn_real_like(x, M_PI), kn_real_like(x, 0));
    kn_value steep = kn_mul_add(ir, angle, kn_real_like(x, 2), start);
    return kn_select(ir, found.is_steep, steep, kn_sub(ir, kn_real_like(x, M_PI_2), angle));
}

/* People test a diagonal's angle for equality, and SLEEF's float32 misses it by a last bit. */
kn_value kn_emit_arctan(kn_ir *ir, kn_value x) {
    kn_value angle = kn_emit_outside(ir, KN_FUNCTION_ARCTAN, x, KN_NO_VALUE);
    kn_value is_diagonal = kn_real_is(ir, kn_abs(ir, x), LLVMRealOEQ, 1);
    return kn_select(ir, is_diagonal, kn_times(ir, x, M_PI_4), angle);
}

kn_value kn_emit_arctan2(kn_ir *ir, kn_value y, kn_value x) {
    kn_value angle = kn_emit_outside(ir, KN_FUNCTION_ARCTAN2, y, x), size = kn_abs(ir, x);
    kn_value is_diagonal = kn_and(ir, kn_real_compare(ir, size, LLVMRealOEQ, kn_abs(ir, y)),
                                  kn_real_is(ir, size, LLVMRealOGT, 0));
    kn_value diagonal = kn_select(ir, kn_real_is(ir, x, LLVMRealOLT, 0), kn_real_like(x, 3 * M_PI_4),
                                  kn_real_like(x, M_PI_4));
    return kn_select(ir, is_diagonal, kn_copysign(ir, diagonal, y), angle);
}
