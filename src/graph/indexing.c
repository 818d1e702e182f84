/* x[index], for integers, slices, None and an ellipsis. */
#include "graph/lower.h"

static int64_t slice_bound(kn_lowerer *lowerer, kn_term bound, int64_t extent, int64_t lowest,
                           int64_t absent) {
    if (!kn_given(bound)) return absent;
    int64_t value = kn_as_integer(lowerer, bound, "a slice's bound");
    if (value < 0) value += extent;
    return KN_MIN(KN_MAX(value, lowest), lowest + extent);
}

int64_t kn_resolve_slice(kn_lowerer *lowerer, kn_term slice, int64_t extent, int64_t *start, int64_t *step) {
    *step = kn_given(slice.items[2]) ? kn_as_integer(lowerer, slice.items[2], "a slice's step") : 1;
    if (*step == 0) kn_reject(lowerer, KERNA_ERROR_VALUE, "a slice's step cannot be zero");
    bool forward = *step > 0;
    int64_t lowest = forward ? 0 : -1;
    *start = slice_bound(lowerer, slice.items[0], extent, lowest, forward ? 0 : extent - 1);
    int64_t stop = slice_bound(lowerer, slice.items[1], extent, lowest, forward ? extent : -1);
    int64_t span = forward ? stop - *start : *start - stop;
    int64_t count = span > 0 ? (span - 1) / imaxabs(*step) + 1 : 0;
    /* Where they do not matter, they must not overflow or point outside. */
    if (count <= 1) *step = 1;
    if (count == 0) *start = 0;
    return count;
}

/* Whether an index takes up one of the array's axes. Raises for what is not an index. */
static bool takes_axis(const kn_lowerer *lowerer, kn_term index) {
    if (index.kind == KN_TERM_NONE || index.kind == KN_TERM_ELLIPSIS) return false;
    if (index.kind == KN_TERM_SLICE || (index.kind == KN_TERM_WEAK && index.type == KN_WEAK_INT)) return true;
    bool numeric = index.kind == KN_TERM_WEAK || index.kind == KN_TERM_TENSOR;
    if (numeric && kn_type_is_bool(index.type))
        kn_reject(lowerer, KERNA_ERROR_UNSUPPORTED,
                  "boolean masks are not supported as indices: write where(mask, x, 0) or the like");
    if (kn_is_sequence(index) || (numeric && kn_type_is_integer(index.type)))
        kn_reject(
            lowerer, KERNA_ERROR_UNSUPPORTED,
            "integer arrays are not supported as indices, as Kerna has no gathers, and this index is %s",
            kn_describe(lowerer, index));
    kn_reject(lowerer, KERNA_ERROR_INDEX, "an index must be an integer, a slice, None or ..., not %s",
              kn_describe(lowerer, index));
}

/* How many axes an ellipsis stands for, written or not. */
static int axes_left_over(const kn_lowerer *lowerer, const kn_tensor *x, const kn_term *indices,
                          uint32_t count) {
    int64_t taken = 0, ellipses = 0;
    for (uint32_t i = 0; i < count; i++) {
        taken += takes_axis(lowerer, indices[i]);
        ellipses += indices[i].kind == KN_TERM_ELLIPSIS;
    }
    if (ellipses > 1) kn_reject(lowerer, KERNA_ERROR_INDEX, "an index can have only one ellipsis");
    if (taken > x->rank)
        kn_reject(lowerer, KERNA_ERROR_INDEX, "too many indices, %" PRId64 ", for the shape %s", taken,
                  kn_shape_text(lowerer, x));
    return x->rank - (int)taken;
}

static int64_t position(kn_lowerer *lowerer, const kn_tensor *x, int axis, kn_term index) {
    int64_t value = kn_as_integer(lowerer, index, "an index"), extent = x->shape[axis];
    if (value < -extent || value >= extent)
        kn_reject(lowerer, KERNA_ERROR_INDEX,
                  "index %" PRId64 " is out of bounds for axis %d, of size %" PRId64 ", in the shape %s",
                  value, axis, extent, kn_shape_text(lowerer, x));
    return value < 0 ? value + extent : value;
}

kn_term kn_lower_index(kn_lowerer *lowerer, const kn_term *args) {
    if (kn_is_sequence(args[0])) return kn_index_sequence(lowerer, args[0], args[1]);
    if (args[0].kind != KN_TERM_WEAK && args[0].kind != KN_TERM_TENSOR)
        kn_reject(lowerer, KERNA_ERROR_TYPE, "%s cannot be indexed", kn_describe(lowerer, args[0]));
    const kn_tensor *x = kn_as_tensor(lowerer, args[0]);
    const kn_term *indices = args[1].kind == KN_TERM_TUPLE ? args[1].items : &args[1];
    uint32_t count = args[1].kind == KN_TERM_TUPLE ? args[1].count : 1;
    int left_over = axes_left_over(lowerer, x, indices, count), axis = 0;
    kn_window window = {0};
    for (const kn_term *index = indices; index < indices + count; index++) {
        if (index->kind == KN_TERM_NONE) {
            kn_window_add(lowerer, &window, 1, 0, 0);
        } else if (index->kind == KN_TERM_ELLIPSIS) {
            for (int i = 0; i < left_over; i++) kn_window_keep(lowerer, &window, x, axis++);
        } else if (index->kind == KN_TERM_SLICE) {
            int64_t step,
                extent = kn_resolve_slice(lowerer, *index, x->shape[axis], &window.start[axis], &step);
            kn_window_add(lowerer, &window, extent, axis++, step);
        } else {
            window.start[axis] = position(lowerer, x, axis, *index);
            axis++;
        }
    }
    while (axis < x->rank) kn_window_keep(lowerer, &window, x, axis++);
    return kn_term_of(kn_tensor_view(lowerer, x, &window));
}
