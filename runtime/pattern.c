#include "runtime/pattern.h"

enum { NEARBY = 4 }; /* entries to step over before searching */

static inline int64_t advance(const void *indices, bool is_wide, int64_t low, int64_t high, int64_t column) {
    for (int step = 0; step < NEARBY; step++, low++) {
        if (low == high || kn_index_at(indices, is_wide, low) >= column) return low;
    }
    return kn_seek_column(indices, is_wide, low, high, column);
}

/* This is inlined once for each width, so that its loops do not test that. */
static inline void find(int64_t *rows, const int64_t *columns, int64_t count, const kn_pattern *pattern,
                        bool is_wide) {
    int64_t row = -1, entry = 0, end = 0;
    for (int64_t i = 0; i < count; i++) {
        if (rows[i] != row || columns[i] < columns[i - 1]) {
            row = rows[i];
            entry = kn_index_at(pattern->pointers, is_wide, row);
            end = kn_index_at(pattern->pointers, is_wide, row + 1);
        }
        entry = advance(pattern->indices, is_wide, entry, end, columns[i]);
        rows[i] = entry < end && kn_index_at(pattern->indices, is_wide, entry) == columns[i] ? entry : -1;
    }
}

void kn_find_entries(int64_t *rows, const int64_t *columns, int64_t count, const kn_pattern *pattern) {
    if (pattern->is_wide)
        find(rows, columns, count, pattern, true);
    else
        find(rows, columns, count, pattern, false);
}
