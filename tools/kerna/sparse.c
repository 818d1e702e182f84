#include "sparse.h"

#include "fail.h"

int64_t sparse_line_count(const array *array) {
    return array->shape[array->pattern.format == KERNA_CSC];
}

kerna_dtype sparse_index_dtype(const array *array) {
    bool fits =
        array->shape[0] <= INT32_MAX && array->shape[1] <= INT32_MAX && array->pattern.count <= INT32_MAX;
    return fits ? KERNA_INT32 : KERNA_INT64;
}

static array vector(kerna_dtype dtype, int64_t length, void *data) {
    return (array){dtype, 1, {length}, {(int64_t)kerna_dtype_size(dtype)}, .data = data};
}

array sparse_values(const array *array) {
    return vector(array->dtype, array->pattern.count, array->data);
}

array sparse_pointers(const array *array) {
    return vector(array->pattern.index_dtype, sparse_line_count(array) + 1, array->pattern.pointers);
}

array sparse_indices(const array *array) {
    return vector(array->pattern.index_dtype, array->pattern.count, array->pattern.indices);
}

static void *allocate_like(array part, kerna_context *context, const char *what) {
    array_allocate(&part, context, what);
    return part.buffer;
}

void sparse_allocate_pattern(array *array, kerna_context *context, const char *what) {
    enum { WIDEST = sizeof(int64_t) };
    if (sparse_line_count(array) >= INT64_MAX / WIDEST || array->pattern.count > INT64_MAX / WIDEST)
        fail("%s is too large: its size overflows 64 bits", what);
    array->pattern.pointers = allocate_like(sparse_pointers(array), context, what);
    array->pattern.indices = allocate_like(sparse_indices(array), context, what);
}

void sparse_allocate_values(array *array, kerna_context *context, const char *what) {
    array->buffer = array->data = allocate_like(sparse_values(array), context, what);
}

void sparse_allocate(array *array, kerna_context *context, const char *what) {
    sparse_allocate_pattern(array, context, what);
    sparse_allocate_values(array, context, what);
}

bool sparse_next(const array *array, sparse_cursor *cursor) {
    const kerna_pattern *pattern = &array->pattern;
    int64_t entry = cursor->visited;
    if (entry == pattern->count) return false;
    while (pattern_get(pattern, pattern->pointers, cursor->line + 1) <= entry) cursor->line++;
    int64_t index = pattern_get(pattern, pattern->indices, entry);
    cursor->row = pattern->format == KERNA_CSR ? cursor->line : index;
    cursor->column = pattern->format == KERNA_CSR ? index : cursor->line;
    cursor->value = array->data + entry * (int64_t)kerna_dtype_size(array->dtype);
    cursor->visited++;
    return true;
}
