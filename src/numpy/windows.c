/* Sliding windows, and the convolutions that are sums over them. A window is a view in which two axes move
 * along one of the source's, as in x[i + j]. */
#include "ir/view.h"
#include "numpy/composition.h"
#include "numpy/contraction.h"
#include "numpy/edges.h"
#include "numpy/functions.h"

/* Adds a last axis, which runs through `size` neighbours along `axis`. */
static const kn_tensor *windows_along(kn_lowerer *lowerer, const kn_tensor *x, int axis, int64_t size) {
    int64_t count = x->shape[axis] - size + 1;
    kn_view view = kn_view_start(&lowerer->builder, x);
    for (int i = 0; i < x->rank; i++) {
        if (i == axis)
            kn_view_add_axis(&view, count, i, count > 1 && size > 0 ? 1 : 0);
        else
            kn_view_keep_axis(&view, i);
    }
    kn_view_add_axis(&view, size, axis, size > 1 ? 1 : 0);
    return kn_view_finish(&view);
}

static kn_object lower_sliding_window_view(kn_lowerer *lowerer, const kn_object *args) {
    const kn_tensor *x = kn_as_dense(lowerer, args[0]), *windows = x;
    int64_t sizes[KERNA_MAX_RANK];
    int count = kn_as_integers(lowerer, args[1], "a window's size", sizes);
    const kn_object *axes = kn_is_sequence(args[2]) ? args[2].items : &args[2];
    int axis_count = kn_is_sequence(args[2]) ? (int)args[2].count : kn_given(args[2]) ? 1 : x->rank;
    if (count != axis_count)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "sliding_window_view is given %d sizes for %d axes", count,
                  axis_count);
    for (int i = 0; i < count; i++) {
        int axis = kn_given(args[2]) ? kn_as_axis(lowerer, axes[i], x->rank) : i;
        if (sizes[i] < 0 || sizes[i] > windows->shape[axis])
            kn_reject(lowerer, KERNA_ERROR_VALUE, "a window of size %" PRId64 " does not fit axis %d of %s",
                      sizes[i], axis, kn_shape_text(lowerer, x));
        windows = windows_along(lowerer, windows, axis, sizes[i]);
    }
    return kn_object_of(windows);
}

/* A row's `variant` */
enum { CONVOLVES, CORRELATES };

typedef enum overlap { FULL, SAME, VALID } overlap;

static const kn_tensor *as_signal(kn_lowerer *lowerer, kn_object object) {
    const kn_tensor *x = kn_as_dense(lowerer, object);
    if (x->rank == 0 && lowerer->builtin->variant == CONVOLVES) x = kn_flatten(lowerer, x);
    if (x->rank != 1 || x->shape[0] == 0)
        kn_reject(lowerer, KERNA_ERROR_VALUE, "%s takes vectors that have elements, not the shape %s",
                  kn_callee(lowerer), kn_shape_text(lowerer, x));
    return x;
}

static const kn_tensor *reversed(kn_lowerer *lowerer, const kn_tensor *x) {
    return kn_slice_axis(lowerer, x, 0, (kn_sliced){x->shape[0] - 1, -1, x->shape[0]});
}

/* Element i of the result sums signal[start + i + j] * taps[j] over j. */
static const kn_tensor *slide(kn_lowerer *lowerer, const kn_tensor *signal, const kn_tensor *taps,
                              int64_t start, int64_t count) {
    kn_builder *builder = &lowerer->builder;
    kerna_dtype dtype = kn_promote(signal->dtype, taps->dtype);
    int64_t size = taps->shape[0];
    kn_padding padding = {start, count + size - 1, KN_EDGE_FILL};
    /* A tap that lies past the signal's end adds nothing, even if it is infinite or NaN. */
    if (kn_is_float(taps->dtype) && padding.extent > signal->shape[0]) {
        const kn_tensor *is_inside =
            kn_extend(lowerer, kn_uniform(lowerer, KERNA_BOOL, 1, signal->shape, 1), 0, padding);
        const kn_tensor *zero = kn_tensor_number(builder, taps->dtype, kn_real(0));
        taps = kn_tensor_where(builder, windows_along(lowerer, is_inside, 0, size), taps, zero);
    }
    const kn_tensor *windows = windows_along(lowerer, kn_extend(lowerer, signal, 0, padding), 0, size);
    uint64_t along_taps = kn_axis_bit(1);
    return kn_tensor_squeeze(builder, kn_contract(lowerer, windows, taps, along_taps, dtype), along_taps);
}

/* The shorter operand slides along the longer one. */
static kn_object lower_convolution(kn_lowerer *lowerer, const kn_object *args) {
    static const char *const modes[] = {[FULL] = "full", [SAME] = "same", [VALID] = "valid", NULL};
    bool correlates = lowerer->builtin->variant == CORRELATES;
    const kn_tensor *a = as_signal(lowerer, args[0]), *v = as_signal(lowerer, args[1]);
    overlap mode = correlates && !kn_given(args[2]) ? VALID : kn_as_word(lowerer, args[2], "mode", modes);
    bool swaps = v->shape[0] > a->shape[0];
    const kn_tensor *signal = swaps ? v : a, *taps = swaps ? a : v;
    int64_t length = signal->shape[0], reach = taps->shape[0] - 1;
    const int64_t starts[] = {[FULL] = -reach, [SAME] = -((reach + 1) / 2), [VALID] = 0};
    const int64_t counts[] = {[FULL] = length + reach, [SAME] = length, [VALID] = length - reach};
    if (!correlates) taps = reversed(lowerer, taps);
    const kn_tensor *result = slide(lowerer, signal, taps, starts[mode], counts[mode]);
    return kn_object_of(correlates && swaps ? reversed(lowerer, result) : result);
}

const kn_builtin kn_window_builtins[] = {
    {{"sliding_window_view", "lib.stride_tricks.sliding_window_view"},
     {"x", "window_shape", "axis"},
     2,
     lower_sliding_window_view},
    {{"convolve"}, {"a", "v", "mode"}, 2, lower_convolution, CONVOLVES},
    {{"correlate"}, {"a", "v", "mode"}, 2, lower_convolution, CORRELATES},
    {{0}},
};
