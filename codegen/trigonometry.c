/* sin, cos and tan, and the inverse trigonometric functions.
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

/* x - multiple * pi */
static kn_value subtract_pi(kn_ir *ir, kn_value x, kn_value multiple) {
    const double *pi_pieces = kn_is_double(x) ? pi_double : pi_float;
    for (size_t i = 0; i < KN_COUNT(pi_float); i++)
        x = kn_mul_add(ir, multiple, kn_real_like(x, -pi_pieces[i]), x);
    return x;
}

/* sin(x + phase * pi), for a phase of 0 or 0.5. Adding the phase to x would round, so it goes into the
 * multiple of pi instead: n is the integer nearest to x / pi + phase, and rest = x - (n - phase) pi. */
static kn_value sine_with_phase(kn_ir *ir, kn_value x, double phase) {
    double rounder = kn_rounder(x);
    kn_value sum = kn_mul_add(ir, x, kn_real_like(x, M_1_PI), kn_real_like(x, phase != 0 ? phase : rounder));
    if (phase != 0) sum = kn_plus(ir, sum, rounder);
    kn_value multiple = kn_plus(ir, sum, -rounder);
    kn_value rest = subtract_pi(ir, x, phase != 0 ? kn_plus(ir, multiple, -phase) : multiple);
    kn_value square = kn_mul(ir, rest, rest);
    kn_value ratio =
        kn_mul_add(ir, kn_evaluate_polynomial(ir, KN_FIT(sin, x), square), square, kn_real_like(x, 1));
    /* The lowest bit of `sum` says whether n is odd. It is moved to the place of the sign bit. */
    kn_value sign = kn_shift_left(ir, kn_bits(ir, sum), kn_lane_bits(x) - 1);
    kn_value result = kn_mul(ir, kn_from_bits(ir, kn_xor(ir, kn_bits(ir, rest), sign)), ratio);
    /* Rounding must not push a result out of arcsin's domain. */
    return kn_at_most(ir, kn_at_least(ir, result, -1), 1);
}

static kn_value sine(kn_ir *ir, kn_value x) {
    return sine_with_phase(ir, x, 0);
}

static kn_value cosine(kn_ir *ir, kn_value x) {
    return sine_with_phase(ir, x, 0.5);
}

/* It takes off the nearest multiple of pi / 2. If that is an odd one, tan(x) is -1 / tan(rest). */
static kn_value tangent(kn_ir *ir, kn_value x) {
    double half_rounder = kn_rounder(x) / 2; /* floats of that size are 0.5 apart */
    kn_value sum = kn_mul_add(ir, x, kn_real_like(x, M_1_PI), kn_real_like(x, half_rounder));
    kn_value rest = subtract_pi(ir, x, kn_plus(ir, sum, -half_rounder));
    kn_value near = kn_add_series(ir, rest, KN_FIT(tan, x), kn_mul(ir, rest, rest));
    return kn_select(ir, kn_has_bits(ir, kn_bits(ir, sum), 1), kn_div(ir, kn_real_like(x, -1), near), near);
}

/* The reduction needs a fused multiply-add. Targets without one, and huge angles, call SLEEF's function
 * `id`. */
static kn_value emit_periodic(kn_ir *ir, kn_value (*emit)(kn_ir *, kn_value), kn_function_id id, kn_value x) {
    if (!ir->machine->has_fma) return kn_emit_outside(ir, id, x, KN_NO_VALUE);
    kn_value usual = emit(ir, x);
    kn_detour detour = kn_detour_begin(ir, kn_real_is(ir, kn_abs(ir, x), LLVMRealOGT, largest_angle(x)));
    return kn_detour_end(ir, detour, kn_emit_outside(ir, id, x, KN_NO_VALUE), usual);
}

kn_value kn_emit_sin(kn_ir *ir, kn_value x) {
    return emit_periodic(ir, sine, KN_FUNCTION_SIN, x);
}

kn_value kn_emit_cos(kn_ir *ir, kn_value x) {
    return emit_periodic(ir, cosine, KN_FUNCTION_COS, x);
}

kn_value kn_emit_tan(kn_ir *ir, kn_value x) {
    return emit_periodic(ir, tangent, KN_FUNCTION_TAN, x);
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
    kn_value height = kn_select(ir, is_steep, kn_sqrt(ir, half_gap), size);
    return (arc){kn_add_series(ir, height, KN_FIT(asin, x), square), is_steep};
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

/* An angle as eighths * pi / 4 + rest. The eighths, of a turn, are whole. */
typedef struct bearing {
    kn_value eighths, rest;
} bearing;

/* The angle whose sum with the given one is `eighths`, where the condition is true. */
static bearing mirrored_where(kn_ir *ir, kn_value condition, bearing angle, double eighths) {
    kn_value others = kn_sub(ir, kn_real_like(angle.rest, eighths), angle.eighths);
    return (bearing){kn_select(ir, condition, others, angle.eighths),
                     kn_select(ir, condition, kn_neg(ir, angle.rest), angle.rest)};
}

/* arctan(low / high), for 0 <= low <= high. The polynomial covers slopes up to 0.5. A steeper one is measured
 * from the diagonal, as (low - high) / (low + high), in which the subtraction is exact. */
static bearing first_octant(kn_ir *ir, kn_value low, kn_value high) {
    kn_value zero = kn_real_like(low, 0), one = kn_real_like(low, 1);
    kn_value is_level = kn_real_is(ir, low, LLVMRealOEQ, 0),
             is_equal = kn_real_compare(ir, low, LLVMRealOEQ, high);
    kn_value is_steep = kn_real_compare(ir, kn_add(ir, low, low), LLVMRealOGT, high);
    is_steep = kn_or(ir, is_steep, kn_and(ir, is_equal, kn_not(ir, is_level)));
    /* The sum must not overflow. Halving is exact for the numbers that need it. */
    kn_value scale = kn_select(ir, kn_real_is(ir, high, LLVMRealOGT, 1), kn_real_like(low, 0.5), one);
    kn_value near = kn_mul(ir, low, scale), far = kn_mul(ir, high, scale);
    kn_value slope = kn_div(ir, kn_select(ir, is_steep, kn_sub(ir, near, far), low),
                            kn_select(ir, is_steep, kn_add(ir, near, far), high));
    slope = kn_select(ir, is_equal, zero, slope); /* for two zeros or two infinities */
    return (bearing){kn_select(ir, is_steep, one, zero),
                     kn_add_series(ir, slope, KN_FIT(atan, low), kn_mul(ir, slope, slope))};
}

/* arctan(|y| / |x|) */
static bearing first_quadrant(kn_ir *ir, kn_value y, kn_value x) {
    kn_value rise = kn_abs(ir, y), run = kn_abs(ir, x), is_tall = kn_real_compare(ir, rise, LLVMRealOGT, run);
    bearing angle = first_octant(ir, kn_select(ir, is_tall, run, rise), kn_select(ir, is_tall, rise, run));
    return mirrored_where(ir, is_tall, angle, 2);
}

/* Programs compare arctan(1) with pi / 4 for equality, so pi / 4 comes in two pieces, of which the first has
 * bits to spare for the multiplication. */
static kn_value in_radians(kn_ir *ir, bearing angle, kn_value sign) {
    double head = kn_is_double(sign) ? 0x1.921fb54442d1p-1 : 0x1.921fbp-1;
    double tail = kn_is_double(sign) ? 0x1.08d313198a2ep-50 : 0x1.5110b4611a626p-23;
    kn_value small = kn_mul_add(ir, angle.eighths, kn_real_like(sign, tail), angle.rest);
    return kn_copysign(ir, kn_mul_add(ir, angle.eighths, kn_real_like(sign, head), small), sign);
}

kn_value kn_emit_arctan(kn_ir *ir, kn_value x) {
    return in_radians(ir, first_quadrant(ir, x, kn_real_like(x, 1)), x);
}

kn_value kn_emit_arctan2(kn_ir *ir, kn_value y, kn_value x) {
    kn_value points_left = kn_has_minus_sign(ir, x);
    return in_radians(ir, mirrored_where(ir, points_left, first_quadrant(ir, y, x), 4), y);
}
