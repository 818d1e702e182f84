#include "triplets.h"

#include "fail.h"
#include "sparse.h"

#include <stdlib.h>
#include <string.h>

void triplets_add(triplets *list, triplet entry) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        triplet *items = reallocarray(list->items, list->capacity, sizeof *items);
        if (!items) fail("out of memory");
        list->items = items;
    }
    list->items[list->count++] = entry;
}

typedef struct placed {
    int64_t column;
    uint64_t bits;
} placed;

/* Duplicates go by their bits, so that a sum does not depend on the order of a file's lines. */
static int by_column(const void *left, const void *right) {
    const placed *a = left, *b = right;
    if (a->column != b->column) return a->column < b->column ? -1 : 1;
    return (a->bits > b->bits) - (a->bits < b->bits);
}

/* Adds to a pointer, and returns the sum. */
static int64_t move_pointer(const kerna_pattern *pattern, int64_t row, int64_t step) {
    int64_t moved = pattern_get(pattern, pattern->pointers, row) + step;
    pattern_set(pattern, pattern->pointers, row, moved);
    return moved;
}

/* A counting sort, in which each pointer moves from its row's end back to its start. */
static placed *place_in_rows(const triplets *list, const kerna_pattern *pattern, int64_t rows) {
    memset(pattern->pointers, 0, (rows + 1) * kerna_dtype_size(pattern->index_dtype));
    for (int64_t i = 0; i < list->count; i++) move_pointer(pattern, list->items[i].row, 1);
    for (int64_t row = 0, end = 0; row <= rows; row++) end = move_pointer(pattern, row, end);
    placed *entries = allocate(list->count, sizeof *entries);
    for (int64_t i = list->count - 1; i >= 0; i--)
        entries[move_pointer(pattern, list->items[i].row, -1)] =
            (placed){list->items[i].column, list->items[i].bits};
    return entries;
}

static bool rise(const placed *entries, int64_t count) {
    for (int64_t i = 1; i < count; i++)
        if (entries[i].column <= entries[i - 1].column) return false;
    return true;
}

bool triplets_to_csr(triplets *list, kerna_context *context, const char *what, array *array) {
    kerna_pattern *pattern = &array->pattern;
    *pattern = (kerna_pattern){KERNA_CSR, .count = list->count};
    pattern->index_dtype = sparse_index_dtype(array);
    sparse_allocate(array, context, what);
    placed *entries = place_in_rows(list, pattern, array->shape[0]);
    free(list->items);
    *list = (triplets){0};
    bool has_duplicates = false;
    for (int64_t row = 0; row < array->shape[0]; row++) {
        int64_t start = pattern_get(pattern, pattern->pointers, row);
        int64_t count = pattern_get(pattern, pattern->pointers, row + 1) - start;
        if (rise(entries + start, count)) continue;
        qsort(entries + start, count, sizeof *entries, by_column);
        has_duplicates |= !rise(entries + start, count);
    }
    size_t size = kerna_dtype_size(array->dtype);
    for (int64_t i = 0; i < pattern->count; i++) {
        pattern_set(pattern, pattern->indices, i, entries[i].column);
        memcpy(array->data + i * size, &entries[i].bits, size);
    }
    free(entries);
    return has_duplicates;
}
