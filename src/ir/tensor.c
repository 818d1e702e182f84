#include "ir/tensor.h"

int kn_joined_axis(const kn_tensor *join) {
    for (int axis = 0; join->arg_count > 1 && axis < join->rank; axis++)
        if (join->part_maps[1].subscripts[axis].start != 0) return axis;
    return KN_NO_AXIS;
}

bool *kn_find_live_tensors(kn_arena *arena, const kn_lowered *lowered) {
    bool *is_live = KN_NEW(arena, bool, lowered->tensor_count);
    for (size_t i = 0; i < lowered->output_count; i++) is_live[lowered->outputs[i]->id] = true;
    for (size_t id = lowered->tensor_count; id-- > 0;) {
        const kn_tensor *tensor = lowered->tensors[id];
        for (int i = 0; is_live[id] && i < tensor->arg_count; i++) is_live[tensor->args[i]->id] = true;
    }
    return is_live;
}

uint64_t kn_unit_axes(const kn_tensor *tensor) {
    uint64_t axes = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] == 1) axes |= kn_axis_bit(axis);
    return axes;
}

int64_t kn_count_along(const kn_tensor *tensor, uint64_t axes) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (axes & kn_axis_bit(axis)) count *= tensor->shape[axis];
    return count;
}

void kn_reduced_shape(const kn_tensor *tensor, uint64_t axes, int64_t *shape) {
    for (int axis = 0; axis < tensor->rank; axis++)
        shape[axis] = axes & kn_axis_bit(axis) ? 1 : tensor->shape[axis];
}

bool kn_broadcasts_to(const kn_tensor *tensor, const int64_t *shape, int rank) {
    if (tensor->rank > rank) return false;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] != 1 && tensor->shape[axis] != shape[rank - tensor->rank + axis])
            return false;
    return true;
}

uint64_t kn_moving_axes(const kn_tensor *tensor) {
    uint64_t axes = tensor->is_view ? 0 : kn_all_axes(tensor);
    for (int i = 0; tensor->is_view && i < tensor->map->rank; i++) {
        KN_EACH_SUMMAND(summand, tensor->map->subscripts[i]) axes |= kn_axis_bit(summand->coordinate.number);
    }
    return axes & ~kn_unit_axes(tensor);
}

bool kn_are_product_terms(const kn_tensor *terms, uint64_t summed_axes) {
    if (terms->kind != KN_TENSOR_MAP || !kn_multiplies(terms->op) || terms->segments) return false;
    uint64_t first = kn_moving_axes(terms->args[0]), second = kn_moving_axes(terms->args[1]);
    return first & second & summed_axes && first & ~second & ~summed_axes && second & ~first & ~summed_axes;
}

uint64_t kn_key_axes(const kn_tensor *values, kn_index_map map) {
    uint64_t axes = kn_all_axes(values) & ~kn_unit_axes(values);
    for (int i = 0; i < map.rank; i++) {
        KN_EACH_SUMMAND(summand, map.subscripts[i]) {
            if (summand->coordinate.kind == KN_COORDINATE_AXIS)
                axes &= ~kn_axis_bit(summand->coordinate.number);
        }
    }
    return axes;
}
