/* The inner loops over index arrays, which run at every call and so must be fast. loops.c is
 * compiled for each width of index, and for each set of vector instructions. They check nothing that they are
 * not asked to, and never raise. Ranges of items run from `begin` up to `end`. */
#pragma once

#include "runtime/pattern.h"

#include <stddef.h>

/* Keeps the columns start, start + step, ... of which there are `count`, and numbers them from 0. If there
 * are `cells`, it instead keeps each column whose run of 2 ** shift columns has its bit set, and renumbers
 * none. */
typedef struct kn_column_filter {
    int64_t start, step, count;
    const uint64_t *cells;
    int shift;
} kn_column_filter;

enum { KN_MARKS_IN_A_WORD = 64 };

/* A matrix's entries, or the place for some */
typedef struct kn_entries {
    void *indices, *values;
} kn_entries;

/* Some rows of a union or an intersection. A *move* says which operands have the next entry. */
typedef struct kn_merge {
    const kn_pattern *first, *second;
    bool is_union;
    uint8_t *moves;   /* those of a range of rows start at the sum of its first entries in both operands */
    int64_t *lengths; /* of each row of the result */
    void *indices;
    void *origins[2]; /* NULL if not wanted; see derive.c */
} kn_merge;

typedef struct kn_rows {
    int64_t begin, end;
} kn_rows;

typedef struct kn_index_loops {
    /* The most entries in one of the rows, or -1 if the pointers fall anywhere. */
    int64_t (*longest_row)(const void *pointers, int64_t begin, int64_t end);
    bool (*are_in_range)(const void *indices, int64_t begin, int64_t end, int64_t columns);
    /* A *fall* is an entry whose column is not above that of the entry before it. */
    int64_t (*count_falls)(const void *indices, int64_t begin, int64_t end);
    int64_t (*count_falls_at_row_starts)(const kn_pattern *pattern, int64_t begin, int64_t end);

    /* Sets a bit of `marks` for each entry that passes, and counts them for each word. The range starts at a
     * word, and its columns are sound. */
    void (*mark)(const kn_pattern *pattern, const kn_column_filter *filter, int64_t begin, int64_t end,
                 uint64_t *marks, int64_t *counts);
    /* Copies the marked entries of a range of words, with their new columns. `to` is for the first of them.
     */
    void (*copy_marked)(kn_entries from, size_t value_size, const kn_column_filter *filter,
                        const uint64_t *marks, int64_t begin, int64_t end, kn_entries to);
    /* For each of the pointers, how many marks lie before its entry. `befores` has that for each word. */
    void (*rank_pointers)(const void *pointers, const uint64_t *marks, const int64_t *befores, int64_t begin,
                          int64_t end, void *ranks);

    /* Records the moves and the lengths of two ranges of rows, either of which may be empty. */
    void (*find_moves)(const kn_merge *merge, kn_rows one, kn_rows other);
    /* Writes the entries from `begin` to `end` of the result, which are those of a range that starts at
     * `row`. */
    void (*follow_moves)(const kn_merge *merge, int64_t row, int64_t begin, int64_t end);
} kn_index_loops;

/* The fastest that this CPU runs, for a pattern's width. */
const kn_index_loops *kn_loops_for(const kn_pattern *pattern);
