#include "triplets.h"

#include "element.h"
#include "fail.h"
#include "sparse.h"

#include <stdlib.h>
#include <string.h>

void triplets_add(triplets *list, triplet entry) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->items = reallocate(list->items, list->capacity, sizeof *list->items);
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

static void store_entry(array *array, int64_t at, placed entry) {
    size_t size = kerna_dtype_size(array->dtype);
    pattern_set(&array->pattern, array->pattern.indices, at, entry.column);
    memcpy(array->data + at * size, &entry.bits, size);
}

/* A counting sort, in which each pointer moves from its row's end back to its start. */
static void place_in_rows(const triplets *list, array *array) {
    const kerna_pattern *pattern = &array->pattern;
    memset(pattern->pointers, 0, (array->shape[0] + 1) * kerna_dtype_size(pattern->index_dtype));
    for (int64_t i = 0; i < list->count; i++) move_pointer(pattern, list->items[i].row, 1);
    for (int64_t row = 0, end = 0; row <= array->shape[0]; row++) end = move_pointer(pattern, row, end);
    for (int64_t i = list->count - 1; i >= 0; i--) {
        const triplet *item = &list->items[i];
        store_entry(array, move_pointer(pattern, item->row, -1), (placed){item->column, item->bits});
    }
}

static bool columns_rise(const kerna_pattern *pattern, int64_t start, int64_t end) {
    for (int64_t at = start + 1; at < end; at++)
        if (pattern_get(pattern, pattern->indices, at) <= pattern_get(pattern, pattern->indices, at - 1))
            return false;
    return true;
}

/* Most rows are short, and for those the calls that qsort makes cost more than the sorting. */
static void sort_by_column(placed *entries, int64_t count) {
    enum { SHORT_ROW = 64 };
    if (count > SHORT_ROW) {
        qsort(entries, count, sizeof *entries, by_column);
        return;
    }
    for (int64_t next = 1; next < count; next++) {
        placed entry = entries[next];
        int64_t at = next;
        for (; at > 0 && by_column(&entry, &entries[at - 1]) < 0; at--) entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

static void sort_row(array *array, int64_t start, int64_t count) {
    size_t size = kerna_dtype_size(array->dtype);
    placed *entries = allocate(count, sizeof *entries);
    for (int64_t i = 0; i < count; i++)
        entries[i] = (placed){pattern_get(&array->pattern, array->pattern.indices, start + i),
                              element_bits(array->dtype, array->data + (start + i) * size)};
    sort_by_column(entries, count);
    for (int64_t i = 0; i < count; i++) store_entry(array, start + i, entries[i]);
    free(entries);
}

bool triplets_to_csr(triplets *list, kerna_context *context, const char *what, array *array) {
    kerna_pattern *pattern = &array->pattern;
    *pattern = (kerna_pattern){KERNA_CSR, .count = list->count};
    pattern->index_dtype = sparse_index_dtype(array);
    sparse_allocate(array, context, what);
    place_in_rows(list, array);
    free(list->items);
    *list = (triplets){0};
    bool has_duplicates = false;
    for (int64_t row = 0; row < array->shape[0]; row++) {
        int64_t start = pattern_get(pattern, pattern->pointers, row);
        int64_t end = pattern_get(pattern, pattern->pointers, row + 1);
        if (columns_rise(pattern, start, end)) continue;
        sort_row(array, start, end - start);
        has_duplicates |= !columns_rise(pattern, start, end);
    }
    return has_duplicates;
}
