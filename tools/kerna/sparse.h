/* The pattern of a sparse array. A line is a row of a CSR matrix, or a column of a CSC one. */
#pragma once

#include "array.h"

int64_t sparse_line_count(const array *array);
/* The narrowest that holds its shape and its count. */
kerna_dtype sparse_index_dtype(const array *array);
/* Gives it uninitialized values, pointers and indices for its pattern. A failure names `what`. */
void sparse_allocate(array *array, kerna_context *context, const char *what);
/* The same in two steps, in this order. */
void sparse_allocate_pattern(array *array, kerna_context *context, const char *what);
void sparse_allocate_values(array *array, kerna_context *context, const char *what);

/* These borrow its memory, as dense vectors. */
array sparse_values(const array *array);
array sparse_pointers(const array *array);
array sparse_indices(const array *array);

/* `items` is the pattern's pointers or indices. */
static inline int64_t pattern_get(const kerna_pattern *pattern, const void *items, int64_t at) {
    return pattern->index_dtype == KERNA_INT64 ? ((const int64_t *)items)[at] : ((const int32_t *)items)[at];
}

static inline void pattern_set(const kerna_pattern *pattern, void *items, int64_t at, int64_t value) {
    if (pattern->index_dtype == KERNA_INT64)
        ((int64_t *)items)[at] = value;
    else
        ((int32_t *)items)[at] = (int32_t)value;
}

/* Visits the stored entries in order. It starts zeroed. */
typedef struct sparse_cursor {
    int64_t visited, line;
    int64_t row, column;
    const char *value;
} sparse_cursor;

/* Returns false past the last entry. The pointers are sound. */
bool sparse_next(const array *array, sparse_cursor *cursor);
