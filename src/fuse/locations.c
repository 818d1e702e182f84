#include "fuse/locations.h"

int64_t *kn_c_strides(kn_arena *arena, const kn_tensor *tensor) {
    int64_t *strides = KN_NEW(arena, int64_t, tensor->rank);
    int64_t stride = kn_size(tensor->dtype);
    for (int i = tensor->rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= tensor->shape[i];
    }
    return strides;
}

bool kn_lies_in_c_order(const kn_tensor *tensor, const int64_t *strides) {
    int64_t stride = kn_size(tensor->dtype);
    for (int i = tensor->rank - 1; i >= 0; i--) {
        if (tensor->shape[i] > 1 && strides[i] != stride) return false;
        stride *= tensor->shape[i];
    }
    return true;
}

bool kn_lies_densely(const kn_tensor *tensor, const int64_t *strides) {
    int64_t span = kn_size(tensor->dtype);
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] > 1 && strides[i] <= 0) return false;
        span += strides[i] * (tensor->shape[i] - 1);
    }
    return span == kn_element_count(tensor) * kn_size(tensor->dtype);
}

kn_location kn_mapped_location(kn_arena *arena, kn_location location, kn_index_map map,
                               const kn_tensor *reader) {
    int64_t *strides = KN_NEW(arena, int64_t, reader->rank);
    location.offset += kn_index_map_onto_strides(arena, map, location.strides, strides).offset;
    location.strides = strides;
    return location;
}

const int64_t *kn_strides_behind_view(kn_arena *arena, const kn_tensor *view, const int64_t *strides) {
    const kn_tensor *source = view->args[0];
    if (kn_index_map_has_window(kn_index_map_without_axes(arena, *view->map, kn_unit_axes(view))))
        return NULL;
    int64_t *found = KN_NEW(arena, int64_t, source->rank);
    for (int i = 0; i < view->rank; i++) {
        if (view->shape[i] == 1) continue;
        if (kn_step_along(*view->map, i) != 1) return NULL;
        found[kn_source_axis(*view->map, i)] = strides[i];
    }
    return kn_element_count(view) == kn_element_count(source) ? found : NULL;
}

/* From the last axis on, each new axis is dealt out of a run of evenly spaced elements. The run takes in more
 * of the source's axes until the new extent divides it, and each of those must continue it. */
const int64_t *kn_reshaped_strides(kn_arena *arena, const kn_tensor *reshape, const int64_t *source_strides) {
    const kn_tensor *source = reshape->args[0];
    int64_t *strides = KN_NEW(arena, int64_t, reshape->rank);
    int next = source->rank - 1;
    int64_t run_length = 1, run_stride = 0;
    for (int i = reshape->rank - 1; i >= 0; i--) {
        for (; run_length % reshape->shape[i] != 0; next--) {
            if (run_length == 1)
                run_stride = source_strides[next];
            else if (source->shape[next] > 1 && source_strides[next] != run_stride * run_length)
                return NULL;
            run_length *= source->shape[next];
        }
        strides[i] = run_stride;
        run_length /= reshape->shape[i];
        run_stride *= reshape->shape[i];
    }
    return strides;
}
