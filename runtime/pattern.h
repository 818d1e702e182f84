/* Where a sparse matrix has entries. "Row" means its compressed axis. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct kn_pattern {
    int64_t rows, columns, entries;
    const void *pointers, *indices;
    bool is_wide;    /* both hold int64, and not int32 */
    int64_t longest; /* the most entries in a row, or 0 if that has not been measured */
} kn_pattern;

/* Callers' arrays may lie at any alignment. */
typedef int32_t kn_narrow_index __attribute__((aligned(1), may_alias));
typedef int64_t kn_wide_index __attribute__((aligned(1), may_alias));

static inline int64_t kn_index_at(const void *items, bool is_wide, int64_t at) {
    return is_wide ? ((const kn_wide_index *)items)[at] : ((const kn_narrow_index *)items)[at];
}

static inline void kn_set_index(void *items, bool is_wide, int64_t at, int64_t value) {
    if (is_wide)
        ((kn_wide_index *)items)[at] = value;
    else
        ((kn_narrow_index *)items)[at] = (int32_t)value;
}

static inline int64_t kn_row_start(const kn_pattern *pattern, int64_t row) {
    return kn_index_at(pattern->pointers, pattern->is_wide, row);
}

static inline int64_t kn_column_of(const kn_pattern *pattern, int64_t entry) {
    return kn_index_at(pattern->indices, pattern->is_wide, entry);
}

/* The first entry from `low` on whose column is not below `column`, or `high`. The columns must rise. This is
 * a binary search without branches. */
static inline int64_t kn_seek_column(const void *indices, bool is_wide, int64_t low, int64_t high,
                                     int64_t column) {
    for (int64_t left = high - low; left > 0; left /= 2)
        low += kn_index_at(indices, is_wide, low + (left - 1) / 2) < column ? (left + 1) / 2 : 0;
    return low;
}

/* For kernels that read single elements. Replaces each rows[i] by the entry at (rows[i], columns[i]), or by
 * -1 if there is none. The pattern's columns must rise within each row. While successive places stay in one
 * row and their columns do not fall, each search goes on from where the last one stopped. */
void kn_find_entries(int64_t *rows, const int64_t *columns, int64_t count, const kn_pattern *pattern);
