#include "ir/value_range.h"

static kn_value_range range_of_dtype(kerna_dtype dtype) {
    if (dtype == KERNA_BOOL) return (kn_value_range){0, 1};
    return (kn_value_range){kn_lowest(dtype), kn_highest(dtype)};
}

static kn_value_range exactly(uint64_t bits, kerna_dtype dtype) {
    kn_integer value = kn_number_decode(bits, dtype).integer;
    return (kn_value_range){value, value};
}

static kn_value_range hull(kn_value_range a, kn_value_range b) {
    return (kn_value_range){KN_MIN(a.lowest, b.lowest), KN_MAX(a.highest, b.highest)};
}

/* Wider than any dtype. */
static const kn_value_range unknown = {-((kn_integer)1 << 100), (kn_integer)1 << 100};

static kn_value_range times(kn_value_range a, kn_integer factor) {
    kn_integer first, second;
    if (__builtin_mul_overflow(a.lowest, factor, &first) ||
        __builtin_mul_overflow(a.highest, factor, &second))
        return unknown;
    return (kn_value_range){KN_MIN(first, second), KN_MAX(first, second)};
}

/* The range of an operation's exact result, before it wraps. For a unary one, `b` is `a`. */
static kn_value_range range_of_operation(kn_op op, kn_value_range a, kn_value_range b) {
    switch (op) {
    case KN_OP_CAST: return a;
    case KN_OP_WHERE: return hull(a, b);
    case KN_OP_ADD: return (kn_value_range){a.lowest + b.lowest, a.highest + b.highest};
    case KN_OP_SUBTRACT: return (kn_value_range){a.lowest - b.highest, a.highest - b.lowest};
    case KN_OP_MULTIPLY: return hull(times(a, b.lowest), times(a, b.highest));
    case KN_OP_MINIMUM: return (kn_value_range){KN_MIN(a.lowest, b.lowest), KN_MIN(a.highest, b.highest)};
    case KN_OP_MAXIMUM: return (kn_value_range){KN_MAX(a.lowest, b.lowest), KN_MAX(a.highest, b.highest)};
    case KN_OP_REMAINDER: return b.lowest > 0 ? (kn_value_range){0, b.highest - 1} : unknown;
    case KN_OP_FLOOR_DIVIDE:
        if (a.lowest < 0 || b.lowest <= 0) return unknown;
        return (kn_value_range){a.lowest / b.highest, a.highest / b.lowest};
    case KN_OP_BOUND: return b.lowest >= 0 ? (kn_value_range){0, b.highest} : unknown;
    case KN_OP_KEY:
    case KN_OP_INDEX: return b.lowest >= 0 ? (kn_value_range){0, KN_MAX(b.highest - 1, 0)} : unknown;
    default: return unknown;
    }
}

static kn_value_range range_of_map(const kn_value_range *ranges, const kn_tensor *map) {
    const kn_tensor *a = map->args[map->op == KN_OP_WHERE ? 1 : 0], *b = map->args[map->arg_count - 1];
    if (kn_is_float(a->dtype)) return unknown;
    return range_of_operation(map->op, ranges[a->id], ranges[b->id]);
}

static kn_value_range range_of_join(const kn_value_range *ranges, const kn_tensor *join) {
    if (join->arg_count == 0) return unknown;
    kn_value_range range = ranges[join->args[0]->id];
    for (int i = 1; i < join->arg_count; i++) range = hull(range, ranges[join->args[i]->id]);
    return range;
}

static kn_value_range exact_range(const kn_lowered *lowered, const kn_value_range *ranges,
                                  const kn_tensor *tensor) {
    switch (tensor->kind) {
    case KN_TENSOR_SCALAR:
        if (tensor->origin == KN_FROM_INPUTS) return unknown;
        return exactly(lowered->scalar_values[tensor->index], tensor->dtype);
    case KN_TENSOR_CONSTANT: return exactly(tensor->bits, tensor->dtype);
    case KN_TENSOR_RANGE: return (kn_value_range){0, tensor->shape[0] - 1};
    case KN_TENSOR_TABLE:
        if (!tensor->table->is_bounded) return unknown;
        return (kn_value_range){tensor->table->lowest, tensor->table->highest};
    case KN_TENSOR_READ:
    case KN_TENSOR_RESHAPE:
    case KN_TENSOR_FIND: return ranges[tensor->args[0]->id];
    case KN_TENSOR_MAP: return range_of_map(ranges, tensor);
    case KN_TENSOR_JOIN: return range_of_join(ranges, tensor);
    default: return unknown;
    }
}

kn_value_range kn_find_value_range(const kn_lowered *lowered, const kn_value_range *ranges,
                                   const kn_tensor *tensor) {
    kn_value_range exact = exact_range(lowered, ranges, tensor), all = range_of_dtype(tensor->dtype);
    bool may_wrap = exact.lowest < all.lowest || exact.highest > all.highest;
    return may_wrap ? all : exact;
}
