/* Sorts a copy of a pattern, and merges its duplicates. A row with the columns {4, 1, 4} becomes {1, 4}, and
 * the values of its first and last entries are added. */
#include "ir/number.h"
#include "pattern/pattern.h"

#include <stdlib.h>

static int by_column(const void *left, const void *right) {
    const kn_placed_column *a = left, *b = right;
    if (a->column != b->column) return a->column < b->column ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

void kn_sort_columns(kn_placed_column *columns, int64_t count) {
    qsort(columns, (size_t)count, sizeof *columns, by_column);
}

typedef struct sorting {
    const kn_pattern *pattern;
    kn_placed_column *sorted;
} sorting;

/* Duplicates keep their order, so that their sum rounds the same way each time. */
static void sort_rows(void *job, int thread, int64_t begin, int64_t end) {
    const sorting *s = job;
    for (int64_t row = begin; row < end; row++) {
        int64_t start = kn_row_start(s->pattern, row), stop = kn_row_start(s->pattern, row + 1);
        bool is_sorted = true;
        for (int64_t entry = start; entry < stop; entry++) {
            s->sorted[entry] = (kn_placed_column){kn_column_of(s->pattern, entry), entry};
            is_sorted &= entry == start || s->sorted[entry - 1].column <= s->sorted[entry].column;
        }
        if (!is_sorted) kn_sort_columns(s->sorted + start, stop - start);
    }
    (void)thread;
}

kn_canonical kn_canonicalize(kn_workshop *shop, const kn_pattern *pattern) {
    enum { WORK_TO_SORT_AN_ENTRY = 16 };
    sorting s = {pattern, kn_workshop_take(shop, pattern->entries, sizeof(kn_placed_column))};
    kn_workshop_spread(shop, pattern->rows, WORK_TO_SORT_AN_ENTRY * pattern->entries, sort_rows, &s);
    void *pointers = kn_workshop_take(shop, pattern->rows + 1, kn_index_size(pattern));
    void *indices = kn_workshop_take(shop, pattern->entries, kn_index_size(pattern));
    int64_t *firsts = kn_workshop_take(shop, pattern->entries + 1, sizeof *firsts);
    int64_t count = 0;
    for (int64_t row = 0; row < pattern->rows; row++) {
        kn_set_index(pointers, pattern->is_wide, row, count);
        int64_t start = kn_row_start(pattern, row), stop = kn_row_start(pattern, row + 1);
        for (int64_t at = start; at < stop; at++) {
            if (at > start && s.sorted[at].column == s.sorted[at - 1].column) continue;
            kn_set_index(indices, pattern->is_wide, count, s.sorted[at].column);
            firsts[count++] = at;
        }
    }
    kn_set_index(pointers, pattern->is_wide, pattern->rows, count);
    firsts[count] = pattern->entries;
    return (kn_canonical){
        {pattern->rows, pattern->columns, count, pointers, indices, pattern->is_wide}, s.sorted, firsts};
}

/* Every target is little-endian, so a value is the low bytes of its bits. */
static uint64_t bits_at(const void *values, size_t size, int64_t entry) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)values + entry * size, size);
    return bits;
}

/* The bits of the sum of some duplicates' values. Integers wrap, bools are or-ed, and floats are rounded at
 * the end. */
static uint64_t sum_of(const kn_placed_column *first, const kn_placed_column *end, const void *values,
                       kerna_dtype dtype) {
    size_t size = kerna_dtype_size(dtype);
    if (end - first == 1) return bits_at(values, size, first->place);
    long double real = 0;
    uint64_t whole = 0;
    for (const kn_placed_column *at = first; at < end; at++) {
        uint64_t bits = bits_at(values, size, at->place);
        whole += bits;
        real += kn_is_float(dtype) ? kn_real_from_bits(bits, dtype) : 0;
    }
    if (kn_is_float(dtype)) return kn_real_to_bits((double)real, dtype);
    return dtype == KERNA_BOOL ? whole != 0 : whole;
}

void *kn_sum_duplicates(kn_workshop *shop, const kn_canonical *canonical, const void *values,
                        kerna_dtype dtype) {
    size_t size = kerna_dtype_size(dtype);
    char *sums = kn_workshop_take(shop, canonical->pattern.entries, size);
    for (int64_t i = 0; i < canonical->pattern.entries; i++) {
        uint64_t bits = sum_of(canonical->sorted + canonical->firsts[i],
                               canonical->sorted + canonical->firsts[i + 1], values, dtype);
        memcpy(sums + i * size, &bits, size);
    }
    return sums;
}

void kn_restore_order(const kn_canonical *canonical, const void *values, size_t size, void *to) {
    for (int64_t i = 0; i < canonical->pattern.entries; i++) {
        for (int64_t at = canonical->firsts[i]; at < canonical->firsts[i + 1]; at++) {
            uint64_t bits = at == canonical->firsts[i] ? bits_at(values, size, i) : 0;
            memcpy((char *)to + canonical->sorted[at].place * size, &bits, size);
        }
    }
}
