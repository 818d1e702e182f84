#include "array.h"

#include "element.h"
#include "fail.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

kerna_array array_view(const array *array) {
    kerna_array view = {array->data, array->dtype, array->rank, array->shape, .flags = array->flags};
    if (array_is_sparse(array))
        view.pattern = &array->pattern;
    else
        view.strides = array->strides;
    return view;
}

array array_like(const kerna_array *view) {
    array like = {.dtype = view->dtype, .rank = view->rank, .data = view->data};
    if (view->pattern) like.pattern = *view->pattern;
    for (int axis = 0; axis < view->rank; axis++) {
        like.shape[axis] = view->shape[axis];
        if (!view->pattern) like.strides[axis] = view->strides[axis];
    }
    return like;
}

const char *array_make_dense(array *array, bool fortran_order) {
    int64_t stride = (int64_t)kerna_dtype_size(array->dtype);
    for (int step = 0; step < array->rank; step++) {
        int axis = fortran_order ? step : array->rank - 1 - step;
        array->strides[axis] = stride;
        if (array->shape[axis] < 0) return "has a negative length";
        if (array->shape[axis] > 0 && __builtin_mul_overflow(stride, array->shape[axis], &stride))
            return "is too large: its size overflows 64 bits";
    }
    return NULL;
}

bool array_is_dense(const array *array, bool fortran_order) {
    struct array dense = *array;
    if (array_make_dense(&dense, fortran_order)) return false;
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] > 1 && array->strides[axis] != dense.strides[axis]) return false;
    return true;
}

int64_t array_bytes(const array *array) {
    int64_t bytes = (int64_t)kerna_dtype_size(array->dtype);
    if (array_is_sparse(array)) return bytes * array->pattern.count;
    for (int axis = 0; axis < array->rank; axis++)
        if (array->strides[axis] != 0 || array->shape[axis] == 0) bytes *= array->shape[axis];
    return bytes;
}

/* Finds the lowest and the highest offset of an element. Fails if one overflows. */
static bool find_bounds(const array *array, int64_t *low, int64_t *high) {
    if (array_bytes(array) == 0) return true;
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t reach = 0;
        int64_t *bound = array->strides[axis] < 0 ? low : high;
        if (__builtin_mul_overflow(array->strides[axis], array->shape[axis] - 1, &reach) ||
            __builtin_add_overflow(*bound, reach, bound))
            return false;
    }
    return true;
}

span array_span(const array *array, const char *what) {
    span found = {0};
    if (!find_bounds(array, &found.low, &found.high) ||
        __builtin_add_overflow(found.high, kerna_dtype_size(array->dtype), &found.high))
        fail("%s: the span of its strides overflows 64 bits", what);
    return found;
}

void array_allocate_span(array *array, span span, kerna_context *context, const char *what) {
    int64_t bytes = 0;
    if (__builtin_sub_overflow(span.high, span.low, &bytes))
        fail("%s: the span of its strides overflows 64 bits", what);
    array->buffer = kerna_buffer_new(context, (size_t)bytes);
    if (!array->buffer) fail("%s: cannot allocate %" PRId64 " bytes", what, bytes);
    array->data = (char *)array->buffer - span.low;
}

void array_allocate(array *array, kerna_context *context, const char *what) {
    array_allocate_span(array, array_span(array, what), context, what);
}

void array_make_native(array *array) {
    size_t size = kerna_dtype_size(array->dtype);
    int64_t bytes = array->flags & KERNA_ARRAY_BYTE_SWAPPED ? array_bytes(array) : 0;
    for (char *at = array->data; at < array->data + bytes; at += size) {
        uint64_t bits = __builtin_bswap64(element_bits(array->dtype, at)) >> (64 - 8 * size);
        memcpy(at, &bits, size);
    }
    array->flags &= ~(uint32_t)KERNA_ARRAY_BYTE_SWAPPED;
}

void array_free(array *array) {
    if (!array->buffer) return;
    if (!array->borrows_pattern) {
        kerna_buffer_free(array->pattern.pointers);
        kerna_buffer_free(array->pattern.indices);
    }
    if (array->mapped_bytes)
        munmap(array->buffer, array->mapped_bytes);
    else
        kerna_buffer_free(array->buffer);
    array->buffer = array->data = NULL;
}
