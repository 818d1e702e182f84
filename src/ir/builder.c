/* Constructors for each kind of tensor. Those for views are in view.c. */
#include "ir/builder.h"

#include "ir/layout.h"
#include "ir/view.h"

kn_lowered kn_builder_program(const kn_builder *builder, const kn_tensor *const *outputs, size_t count) {
    return (kn_lowered){
        .tensors = (const kn_tensor *const *)builder->tensors.items,
        .tensor_count = builder->tensors.count,
        .outputs = outputs,
        .results = outputs,
        .output_count = count,
        .scalar_count = builder->slots.count,
        .scalar_values = builder->slots.items,
    };
}

const kn_tensor *kn_tensor_input(kn_builder *builder, size_t index, const kerna_array *array,
                                 kerna_dtype dtype, const char *name) {
    kn_builder_check_size(builder, array->shape, array->rank);
    kn_tensor draft = {KN_TENSOR_INPUT,         dtype,        array->rank,   .shape = array->shape,
                       .order = array->strides, .name = name, .index = index};
    return kn_tensor_new(builder, &draft, NULL);
}

const kn_tensor *kn_tensor_constant(kn_builder *builder, kerna_dtype dtype, uint64_t bits) {
    return kn_tensor_new(builder, &(kn_tensor){KN_TENSOR_CONSTANT, dtype, .bits = bits}, NULL);
}

const kn_tensor *kn_tensor_number(kn_builder *builder, kerna_dtype dtype, kn_number number) {
    kerna_dtype wide = kn_is_half(dtype) ? KERNA_FLOAT32 : dtype;
    uint64_t bits = 0;
    kn_number_encode(number, wide, &bits);
    return kn_tensor_cast(builder, kn_tensor_constant(builder, wide, bits), dtype);
}

const kn_tensor *kn_tensor_integer(kn_builder *builder, kerna_dtype dtype, int64_t value) {
    uint64_t bits = 0;
    kn_number_encode((kn_number){KN_MIN(value, kn_highest(dtype))}, dtype, &bits);
    return kn_tensor_scalar(builder, dtype, bits, KN_FROM_SHAPES);
}

const kn_tensor *kn_tensor_range(kn_builder *builder, int64_t length) {
    return kn_tensor_new(builder, &(kn_tensor){KN_TENSOR_RANGE, KERNA_INT64, 1, .shape = &length}, NULL);
}

const kn_tensor *kn_tensor_empty(kn_builder *builder, kerna_dtype dtype, const int64_t *shape, int rank) {
    return kn_tensor_new(builder, &(kn_tensor){KN_TENSOR_JOIN, dtype, rank, .shape = shape}, NULL);
}

/* The shape that the arguments broadcast to, aligned at their last axes as in NumPy. It is usually that of
 * the `widest`, which has the highest rank; any other is written to `room`. */
static const int64_t *broadcast_shape(const kn_tensor *const *args, int count, const kn_tensor *widest,
                                      int64_t *room) {
    const int64_t *shape = widest->shape;
    for (int i = 0; i < count; i++) {
        if (args[i] == widest) continue;
        for (int axis = 0, place = widest->rank - args[i]->rank; axis < args[i]->rank; axis++, place++) {
            if (shape[place] != 1 || args[i]->shape[axis] == 1) continue;
            if (shape != room) shape = memcpy(room, shape, widest->rank * sizeof *room);
            room[place] = args[i]->shape[axis];
        }
    }
    return shape;
}

const kn_tensor *kn_tensor_map(kn_builder *builder, kn_op op, kerna_dtype dtype,
                               const kn_tensor *const *args) {
    int count = kn_ops[op].arity;
    const kn_tensor *widest = args[0];
    bool has_several_arrays = false;
    for (int i = 1; i < count; i++) {
        has_several_arrays |= args[i]->rank > 0 && widest->rank > 0 && args[i] != widest;
        if (args[i]->rank > widest->rank) widest = args[i];
    }
    int rank = widest->rank;
    kn_tensor draft = {KN_TENSOR_MAP,          dtype,   rank, count, .shape = widest->shape,
                       .order = widest->order, .op = op};
    if (!has_several_arrays) return kn_tensor_new(builder, &draft, args);

    int64_t shape[KN_MAX_RANK], order[KN_MAX_RANK];
    const kn_tensor *spread[KN_MAX_ARGUMENTS];
    draft.shape = broadcast_shape(args, count, widest, shape);
    for (int i = 0; i < count; i++) {
        bool fits = args[i]->rank == 0 || kn_has_shape(args[i], draft.shape, rank);
        spread[i] = fits ? args[i] : kn_tensor_broadcast(builder, args[i], draft.shape, rank);
    }
    kn_common_order(spread, count, draft.shape, rank, order);
    draft.order = order;
    return kn_tensor_new(builder, &draft, spread);
}

const kn_tensor *kn_tensor_apply(kn_builder *builder, kn_op op, const kn_tensor *const *args) {
    kerna_dtype operand_dtype = args[kn_ops[op].arity - 1]->dtype;
    return kn_tensor_map(builder, op, kn_ops[op].flags & KN_GIVES_BOOL ? KERNA_BOOL : operand_dtype, args);
}

const kn_tensor *kn_tensor_cast(kn_builder *builder, const kn_tensor *source, kerna_dtype dtype) {
    return source->dtype == dtype ? source : kn_tensor_map(builder, KN_OP_CAST, dtype, &source);
}

const kn_tensor *kn_tensor_reduce(kn_builder *builder, kn_reduction reduction, kerna_dtype dtype,
                                  const kn_tensor *source, uint64_t axes) {
    int64_t shape[KN_MAX_RANK], order[KN_MAX_RANK];
    kn_reduced_shape(source, axes, shape);
    kn_common_order(&source, 1, shape, source->rank, order);
    kn_tensor draft = {KN_TENSOR_REDUCE,       dtype,          source->rank,   .arg_count = 1,
                       .reduction = reduction, .shape = shape, .order = order, .reduced = axes};
    return kn_tensor_new(builder, &draft, &source);
}

/* More parts than a tensor has arguments become a balanced tree of joins. */
const kn_tensor *kn_tensor_join(kn_builder *builder, const kn_tensor *const *parts, size_t count, int axis) {
    if (count == 1) return parts[0];
    int rank = parts[0]->rank;
    size_t arg_count = KN_MIN(count, KN_MAX_JOINED);
    int64_t shape[KN_MAX_RANK];
    memcpy(shape, parts[0]->shape, rank * sizeof *shape);
    shape[axis] = 0;
    const kn_tensor *args[KN_MAX_JOINED];
    kn_index_map maps[KN_MAX_JOINED];
    for (size_t i = 0; i < arg_count; i++) {
        size_t first = count * i / arg_count, end = count * (i + 1) / arg_count;
        args[i] = kn_tensor_join(builder, parts + first, end - first, axis);
        maps[i] = kn_index_map_identity(builder->scratch, rank);
        maps[i].subscripts[axis].start = shape[axis];
        shape[axis] += args[i]->shape[axis];
    }
    kn_tensor draft = {KN_TENSOR_JOIN, parts[0]->dtype, rank, arg_count, .shape = shape, .part_maps = maps};
    return kn_tensor_new(builder, &draft, args);
}

const kn_tensor *kn_tensor_pad(kn_builder *builder, const kn_tensor *source, int axis, kn_padding padding) {
    int64_t shape[KN_MAX_RANK], order[KN_MAX_RANK];
    memcpy(shape, source->shape, source->rank * sizeof *shape);
    shape[axis] = padding.extent;
    kn_builder_check_size(builder, shape, source->rank);
    if (padding.start >= 0 && padding.start + padding.extent <= source->shape[axis]) {
        kn_view view = kn_view_start(builder, source);
        for (int i = 0; i < source->rank; i++) kn_view_add_axis(&view, shape[i], i, 1);
        view.map.subscripts[axis].start = padding.start;
        return kn_view_finish(&view);
    }
    kn_index_map map = kn_index_map_identity(builder->scratch, source->rank);
    map.subscripts[axis].start = padding.start;
    map.subscripts[axis].edge = padding.edge;
    kn_common_order(&source, 1, shape, source->rank, order);
    kn_tensor draft = {KN_TENSOR_PAD,  source->dtype,  source->rank, .arg_count = 1,
                       .shape = shape, .order = order, .map = &map};
    return kn_tensor_new(builder, &draft, &source);
}

const kn_tensor *kn_tensor_scan(kn_builder *builder, kn_reduction reduction, const kn_tensor *source,
                                int axis) {
    if (source->shape[axis] == 1 || kn_element_count(source) == 0) return source;
    int64_t order[KN_MAX_RANK];
    kn_common_order(&source, 1, source->shape, source->rank, order);
    kn_tensor draft = {
        KN_TENSOR_SCAN,         source->dtype,          source->rank,   .arg_count = 1,
        .reduction = reduction, .shape = source->shape, .order = order, .reduced = kn_axis_bit(axis)};
    return kn_tensor_new(builder, &draft, &source);
}
