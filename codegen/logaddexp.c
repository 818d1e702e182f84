/* log(exp(a) + exp(b)). */
#include "codegen/maths.h"

kn_value kn_emit_logaddexp(kn_ir *ir, kn_value a, kn_value b) {
    kerna_dtype dtype = kn_is_double(a) ? KERNA_FLOAT64 : KERNA_FLOAT32;
    a = kn_to_precision(ir, a, KERNA_FLOAT64);
    b = kn_to_precision(ir, b, KERNA_FLOAT64);
    kn_value gap = kn_neg(ir, kn_abs(ir, kn_sub(ir, a, b)));
    gap = kn_select(ir, kn_real_compare(ir, a, LLVMRealOEQ, b), kn_real(a, 0), gap);
    kn_value high = kn_select(ir, kn_real_compare(ir, a, LLVMRealOGT, b), a, b);
    return kn_to_precision(ir, kn_add(ir, high, kn_emit_log1p(ir, kn_emit_exp(ir, gap))), dtype);
}
