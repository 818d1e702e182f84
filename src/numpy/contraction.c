#include "numpy/contraction.h"

#include "numpy/arithmetic.h"
#include "numpy/reductions.h"

const kn_tensor *kn_contract(kn_lowerer *lowerer, const kn_tensor *left, const kn_tensor *right,
                             uint64_t axes, kerna_dtype dtype) {
    kn_object first = kn_widen(lowerer, kn_object_of(left), dtype);
    kn_object second = kn_widen(lowerer, kn_object_of(right), dtype);
    kn_object terms = kn_apply2(lowerer, dtype == KERNA_BOOL ? KN_OP_AND : KN_OP_MULTIPLY, first, second);
    return kn_convert(lowerer, kn_sum(lowerer, terms, axes, terms.type), dtype).tensor;
}
