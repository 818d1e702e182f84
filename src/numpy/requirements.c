#include "numpy/requirements.h"

#include "ir/view.h"
#include "numpy/reductions.h"

/* Only what an output depends on is computed, so the value is made to depend on the test. */
const kn_tensor *kn_require(kn_lowerer *lowerer, const kn_tensor *condition, kn_fault fault,
                            const kn_tensor *value) {
    kn_builder *builder = &lowerer->builder;
    const kn_tensor *none = kn_tensor_constant(builder, KERNA_INT32, KN_FAULT_NONE);
    const kn_tensor *number = kn_tensor_where(builder, kn_mark_dense(&lowerer->analysis, condition), none,
                                              kn_tensor_constant(builder, KERNA_INT32, fault));
    const kn_tensor *passes =
        kn_tensor_binary(builder, KN_OP_EQUAL, kn_tensor_unary(builder, KN_OP_FAULT, number), none);
    return kn_tensor_where(builder, passes, value, value);
}

static const kn_tensor *reduce_whole(kn_lowerer *lowerer, kn_reduction reduction, const kn_tensor *truths,
                                     kerna_dtype dtype) {
    kn_object result = kn_reduce(lowerer, reduction, kn_object_of(truths), kn_all_axes(truths), dtype);
    return kn_tensor_squeeze(&lowerer->builder, result.tensor, kn_all_axes(truths));
}

const kn_tensor *kn_all_true(kn_lowerer *lowerer, const kn_tensor *truths) {
    return reduce_whole(lowerer, KN_REDUCE_ALL, truths, KERNA_BOOL);
}

const kn_tensor *kn_any_true(kn_lowerer *lowerer, const kn_tensor *truths) {
    return reduce_whole(lowerer, KN_REDUCE_ANY, truths, KERNA_BOOL);
}

const kn_tensor *kn_count_true(kn_lowerer *lowerer, const kn_tensor *truths) {
    return reduce_whole(lowerer, KN_REDUCE_SUM, truths, KERNA_INT64);
}
