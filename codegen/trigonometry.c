/* sin and cos, and the inverse trigonometric functions.
 *
 * The range reduction writes x as n pi + rest, where n is the integer nearest to x / pi. Then sin(x) is
 * sin(rest), negated if n is odd, and a polynomial gives sin(rest). For example, x = 10 has n = 3 and rest
 * = 0.575, so sin(10) = -sin(0.575). n pi is subtracted in three pieces (Cody and Waite's method), because
 * x and n pi can agree in most of their digits. cos(x) is sin(x + pi / 2). */
#include "codegen/coefficients.h"
#include "codegen/maths.h"

/* Pi as the sum of three floats. All three are positive, so that reducing -0.0 gives -0.0. */
static const double pi_float[] = {0x1.921fb4p+1, 0x1.4442dp-23, 0x1.846988p-47};
static const double pi_double[] = {0x1.921fb54442d18p+1, 0x1.1a62633145c06p-53, 0x1.c1cd129024e08p-106};

/* Up to this angle, the reduction gives a `rest` that is accurate and inside the polynomial's range. */
static double largest_angle(kn_value like) {
    return kn_is_double(like) ? 0x1p40 : 1e5;
}

/* sin(x + phase * pi), for a phase of 0 or 0.5. Adding the phase to x would round, so it goes into the
 * multiple of pi instead: n is the integer nearest to x / pi + phase, and rest = x - (n - phase) pi. */
static kn_value sine_with_phase(kn_ir *ir, kn_value x, double phase) {
    double rounder = kn_rounder(x);
    kn_value sum = kn_mul_add(ir, x, kn_real_like(x, M_1_PI), kn_real_like(x, phase != 0 ? phase : rounder));
    if (phase != 0) sum = kn_plus(ir, sum, rounder);
    kn_value multiple = kn_plus(ir, sum, -rounder), rest = x;
    if (phase != 0) multiple = kn_plus(ir, multiple, -phase);
    const double *pi_pieces = kn_is_double(x) ? pi_double : pi_float;
    for (size_t i = 0; i < KN_COUNT(pi_float); i++)
        rest = kn_mul_add(ir, multiple, kn_real_like(x, -pi_pieces[i]), rest);
    kn_value square = kn_mul(ir, rest, rest);
    kn_value ratio =
        kn_mul_add(ir, kn_evaluate_polynomial(ir, KN_FIT(sin, x), square), square, kn_real_like(x, 1));
    /* The lowest bit of `sum` says whether n is odd. It is moved to the place of the sign bit. */
    kn_value sign = kn_shift_left(ir, kn_bits(ir, sum), kn_lane_bits(x) - 1);
    kn_value result = kn_mul(ir, kn_from_bits(ir, kn_xor(ir, kn_bits(ir, rest), sign)), ratio);
    /* Rounding must not push a result out of arcsin's domain. */
    return kn_at_most(ir, kn_at_least(ir, result, -1), 1);
}

/* The reduction needs a fused multiply-add. Targets without one, and huge angles, call SLEEF's function
 * `id`. */
static kn_value emit_sin_or_cos(kn_ir *ir, kn_function_id id, kn_value x, double phase) {
    if (!ir->machine->has_fma) return kn_emit_outside(ir, id, x, KN_NO_VALUE);
    kn_value usual = sine_with_phase(ir, x, phase);
    kn_detour detour = kn_detour_begin(ir, kn_real_is(ir, kn_abs(ir, x), LLVMRealOGT, largest_angle(x)));
    return kn_detour_end(ir, detour, kn_emit_outside(ir, id, x, KN_NO_VALUE), usual);
}

kn_value kn_emit_sin(kn_ir *ir, kn_value x) {
    return emit_sin_or_cos(ir, KN_FUNCTION_SIN, x, 0);
}

kn_value kn_emit_cos(kn_ir *ir, kn_value x) {
    return emit_sin_or_cos(ir, KN_FUNCTION_COS, x, 0.5);
}

/* The polynomial for arcsin covers only [0, 0.5]. Up to |x| = 0.5, `angle` is arcsin(|x|). Beyond that,
 * `is_steep` is true and `angle` is arcsin(sqrt((1 - |x|) / 2)), which equals arccos(|x|) / 2. */
typedef struct arc {
    kn_value angle, is_steep;
} arc;

static arc small_arc(kn_ir *ir, kn_value x) {
    kn_value size = kn_abs(ir, x), is_steep = kn_real_is(ir, size, LLVMRealOGT, 0.5);
    kn_value half_gap = kn_mul_add(ir, size, kn_real_like(x, -0.5), kn_real_like(x, 0.5));
    kn_value square = kn_select(ir, is_steep, half_gap, kn_mul(ir, x, x));
    kn_value sine = kn_select(ir, is_steep, kn_sqrt(ir, half_gap), size);
    return (arc){kn_add_series(ir, sine, KN_FIT(asin, x), square), is_steep};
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

/* Programs compare arctan(1) with pi / 4 for equality, but SLEEF's float32 result is off in the last bit.
 * So this and arctan2 treat the diagonals as special cases. */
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
