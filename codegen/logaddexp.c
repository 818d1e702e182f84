/* log(exp(a) + exp(b)), as high + log1p(exp(low - high)) in float64. */
#include "codegen/maths.h"

/* What rounding lost from `difference`, which is a - b. */
static kn_value lost_from_difference(kn_ir *ir, kn_value a, kn_value b, kn_value difference) {
    kn_value b_taken = kn_sub(ir, a, difference), a_taken = kn_add(ir, difference, b_taken);
    kn_value a_lost = kn_sub(ir, a, a_taken);
    return kn_add(ir, a_lost, kn_sub(ir, b_taken, b));
}

/* exp(low - high). exp magnifies the subtraction's error, which matters to a float64 result. */
static kn_value exp_of_gap(kn_ir *ir, kn_value low, kn_value high, bool is_precise) {
    kn_value is_level = kn_real_compare(ir, low, LLVMRealOEQ, high); /* also for two infinities */
    kn_value gap = kn_select(ir, is_level, kn_real_like(low, 0), kn_sub(ir, low, high)),
             e = kn_emit_exp(ir, gap);
    if (!is_precise) return e;
    kn_value lost = lost_from_difference(ir, low, high, gap);
    kn_value corrected = kn_mul_add(ir, e, lost, e);
    return kn_select(ir, kn_real_compare(ir, lost, LLVMRealORD, lost), corrected, e);
}

kn_value kn_emit_logaddexp(kn_ir *ir, kn_value a, kn_value b) {
    bool is_precise = kn_is_double(a);
    a = kn_to_precision(ir, a, KERNA_FLOAT64);
    b = kn_to_precision(ir, b, KERNA_FLOAT64);
    kn_value is_ordered = kn_real_compare(ir, a, LLVMRealOGT, b);
    kn_value high = kn_select(ir, is_ordered, a, b), low = kn_select(ir, is_ordered, b, a);
    kn_value rise = kn_emit_log1p(ir, exp_of_gap(ir, low, high, is_precise)), usual = kn_add(ir, high, rise);

    /* Where the two terms cancel, the error of `rise` is too large a part of what is left. */
    kn_value margin = is_precise ? rise : kn_times(ir, rise, 0x1p-18);
    kn_value cancels = kn_real_compare(ir, kn_abs(ir, usual), LLVMRealOLT, margin);
    kn_detour detour = kn_detour_begin(ir, cancels);
    kn_value wanted = kn_select(ir, cancels, high, kn_real_like(high, NAN));
    kn_value result =
        kn_detour_end(ir, detour, kn_emit_outside(ir, KN_FUNCTION_LOGADDEXP_NEAR_ZERO, wanted, low), usual);
    return kn_to_precision(ir, result, is_precise ? KERNA_FLOAT64 : KERNA_FLOAT32);
}
