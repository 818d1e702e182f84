#include "ir/op.h"

#include "ir/number.h"

#include <math.h>

#define INFO(id, ...) {__VA_ARGS__},
const kn_op_info kn_ops[KN_OP_COUNT] = {KN_OP_TABLE(INFO)};

const char *const kn_reduction_names[KN_REDUCTION_COUNT] = {
    "sum", "prod", "min", "max", "any", "all", "argmin", "argmax", "first gap", "scaled prod"};

const kn_op kn_combining_ops[KN_REDUCTION_COUNT] = {[KN_REDUCE_SUM] = KN_OP_ADD,
                                                    [KN_REDUCE_PROD] = KN_OP_MULTIPLY,
                                                    [KN_REDUCE_MIN] = KN_OP_MINIMUM,
                                                    [KN_REDUCE_MAX] = KN_OP_MAXIMUM,
                                                    [KN_REDUCE_ANY] = KN_OP_OR,
                                                    [KN_REDUCE_ALL] = KN_OP_AND,
                                                    [KN_REDUCE_ARGMIN] = KN_OP_MINIMUM,
                                                    [KN_REDUCE_ARGMAX] = KN_OP_MAXIMUM,
                                                    [KN_REDUCE_SCALED_PROD] = KN_OP_SCALED_PRODUCT};

static uint64_t extreme_bits(kerna_dtype dtype, bool greatest) {
    if (kn_is_float(dtype)) return kn_real_to_bits(greatest ? INFINITY : -INFINITY, dtype);
    uint64_t bits = 0;
    kn_number_encode((kn_number){greatest ? kn_highest(dtype) : kn_lowest(dtype)}, dtype, &bits);
    return bits;
}

uint64_t kn_identity_bits(kn_reduction reduction, kerna_dtype dtype) {
    switch (reduction) {
    case KN_REDUCE_PROD:
    case KN_REDUCE_SCALED_PROD:
    case KN_REDUCE_ALL: return kn_is_float(dtype) ? kn_real_to_bits(1, dtype) : 1;
    case KN_REDUCE_MIN:
    case KN_REDUCE_ARGMIN: return extreme_bits(dtype, true);
    case KN_REDUCE_MAX:
    case KN_REDUCE_ARGMAX: return extreme_bits(dtype, false);
    default: return 0;
    }
}
