/* An array that holds its own shape, strides and memory. */
#pragma once

#include <kerna/kerna.h>

/* Starts zeroed. */
typedef struct array {
    kerna_dtype dtype;
    int rank;
    int64_t shape[KERNA_MAX_RANK], strides[KERNA_MAX_RANK];
    uint32_t flags;
    char *data;
    void *buffer;
    size_t mapped_bytes;   /* if not 0, `buffer` is a read-only mapping of a file */
    kerna_pattern pattern; /* with a format, `data` holds the stored values and the strides are unused */
    bool borrows_pattern;  /* its index arrays are another's */
} array;

static inline bool array_is_sparse(const array *array) {
    return array->pattern.format != 0;
}

/* Valid while the array stays where it is. */
kerna_array array_view(const array *array);
/* An array that borrows the memory of `view`, if that has any. */
array array_like(const kerna_array *view);

/* Sets dense strides in C or Fortran order. Returns NULL, or what is wrong with the shape. */
const char *array_make_dense(array *array, bool fortran_order);
bool array_is_dense(const array *array, bool fortran_order);
/* The bytes of its stored elements, counting a broadcast one once. */
int64_t array_bytes(const array *array);

/* Offsets from an array's `data`: of its lowest byte, and past its highest. */
typedef struct span {
    int64_t low, high;
} span;

/* For a dense array. An empty one has room for an element. A failure names `what`. */
span array_span(const array *array, const char *what);
/* Gives it uninitialized memory for this span. A failure names `what`. */
void array_allocate_span(array *array, span span, kerna_context *context, const char *what);
/* Gives it uninitialized memory for its strides. A failure names `what`. */
void array_allocate(array *array, kerna_context *context, const char *what);
/* Puts the elements of a dense array in this machine's byte order. */
void array_make_native(array *array);
/* Frees its memory, with its pattern's, unless that is borrowed. */
void array_free(array *array);
