/* x ** y for floats. */
#include "codegen/maths.h"

static kn_value is_whole(kn_ir *ir, kn_value y) {
    return kn_real_compare(ir, kn_unary(ir, "trunc", y), LLVMRealOEQ, y);
}

/* exp(y log |x|) in float64 has bits to spare. The rest is C's rules for 1, 0 and negative bases. */
static kn_value float32_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_value size = kn_abs(ir, x), logarithm = kn_emit_log(ir, kn_to_precision(ir, size, KERNA_FLOAT64));
    kn_value wide = kn_emit_exp(ir, kn_mul(ir, kn_to_precision(ir, y, KERNA_FLOAT64), logarithm));
    kn_value result = kn_to_precision(ir, wide, KERNA_FLOAT32);
    kn_value has_unit_base = kn_real_is(ir, size, LLVMRealOEQ, 1);
    result =
        kn_select(ir, kn_or(ir, has_unit_base, kn_real_is(ir, y, LLVMRealOEQ, 0)), kn_real(x, 1), result);

    kn_value is_negative = kn_real_is(ir, x, LLVMRealOLT, 0);
    is_negative = kn_and(ir, is_negative, kn_real_is(ir, x, LLVMRealOGT, -INFINITY));
    kn_value if_fractional = kn_select(ir, is_negative, kn_real(x, NAN), result);
    kn_value if_odd = kn_copysign(ir, result, x), is_even = is_whole(ir, kn_times(ir, y, 0.5));
    kn_value if_whole = kn_select(ir, is_even, result, if_odd);
    return kn_select(ir, is_whole(ir, y), if_whole, if_fractional);
}

/* SLEEF overflows a little early, so libm has the last word on an infinity. */
static kn_value float64_power(kn_ir *ir, kn_value x, kn_value y) {
    kn_value usual = kn_emit_outside(ir, KN_FUNCTION_POWER, x, y);
    kn_detour detour = kn_detour_begin(ir, kn_real_is(ir, kn_abs(ir, usual), LLVMRealOEQ, INFINITY));
    return kn_detour_end(ir, detour, kn_emit_outside(ir, KN_FUNCTION_HUGE_POWER, x, y), usual);
}

kn_value kn_emit_power(kn_ir *ir, kn_value x, kn_value y) {
    /* Up to the fourth power, multiplying is accurate enough. */
    bool is_cube = y == kn_real(x, 3);
    if (!is_cube && y != kn_real(x, 4)) return (kn_is_double(x) ? float64_power : float32_power)(ir, x, y);
    kn_value square = kn_mul(ir, x, x);
    return kn_mul(ir, square, is_cube ? x : square);
}
