/* Picks rows or columns of a sparse matrix, with their values. Only what is read is checked, so picking rows
 * costs nothing for the others.
 *
 * A first pass counts the entries of each row of the result, and a second copies them. Picked rows are copied
 * whole. Picking columns must look at every entry, and ask where its column goes: a slice answers that by
 * arithmetic, and a list by a search among its targets. For s[:, [7, 2, 7]] the targets are 2 -> 1, 7 -> 0
 * and 7 -> 2, so an entry in column 7 is copied twice. */
#include "pattern/pattern.h"

#include <stdatomic.h>

/* Rough cycles, for kn_workshop_spread */
enum { WORK_TO_COUNT = 4, WORK_TO_COPY_AN_ENTRY = 2, WORK_TO_START_A_ROW = 32 };

/* A listed column, and its place among the result's columns */
typedef kn_placed_column target;

typedef struct selection {
    kn_matrix from, made;
    bool picks_rows;
    kn_slice slice;
    const int64_t *listed; /* if there is no slice */
    /* If columns are listed, the targets are sorted by column. Each run of 2 ** shift columns has a bucket,
     * which holds the position of the first target at or after that run. */
    const target *targets;
    const int64_t *buckets;
    int shift;
    int64_t *starts; /* Counting leaves row r's length at r + 1, and a running sum makes that its start. */
    bool is_counting;
    atomic_bool has_bad_column;
} selection;

static void list_targets(kn_workshop *shop, selection *s, const int64_t *columns, int64_t count) {
    const kn_pattern *from = &s->from.pattern;
    target *targets = kn_workshop_take(shop, count, sizeof *targets);
    for (int64_t i = 0; i < count; i++) targets[i] = (target){columns[i], i};
    kn_sort_columns(targets, count);
    /* A bucket for each column is fastest, but filling them must not cost much more than the other work. */
    enum { BUCKETS_PER_TARGET = 4, ENTRIES_PER_BUCKET = 8 };
    int64_t most_buckets = KN_MAX(BUCKETS_PER_TARGET * count, from->entries / ENTRIES_PER_BUCKET);
    while (from->columns >> s->shift > most_buckets) s->shift++;
    int64_t last = (from->columns >> s->shift) + 1;
    int64_t *buckets = kn_workshop_take(shop, last + 1, sizeof *buckets);
    for (int64_t bucket = 0, i = 0; bucket <= last; bucket++) {
        while (i < count && targets[i].column >> s->shift < bucket) i++;
        buckets[bucket] = i;
    }
    s->targets = targets;
    s->buckets = buckets;
}

/* The first target whose column is not below `column`, in the bucket that ends at `*end`. A bucket of one
 * column needs no search. Otherwise this is a binary search without branches. */
static const target *first_target(const selection *s, int64_t column, const target **end) {
    const target *first = s->targets + s->buckets[column >> s->shift];
    *end = s->targets + s->buckets[(column >> s->shift) + 1];
    for (ptrdiff_t left = s->shift ? *end - first : 0; left > 0; left /= 2)
        first += first[(left - 1) / 2].column < column ? (left + 1) / 2 : 0;
    return first;
}

/* A copy of a constant size is one instruction, where any other is a call. */
static inline void put_entry(const selection *s, int64_t at, int64_t column, int64_t entry) {
    size_t size = s->from.value_size;
    char *to = (char *)s->made.values + at * size;
    const char *from = (const char *)s->from.values + entry * size;
    kn_set_index((void *)s->made.pattern.indices, s->made.pattern.is_wide, at, column);
    switch (size) {
    case sizeof(float): memcpy(to, from, sizeof(float)); break;
    case sizeof(double): memcpy(to, from, sizeof(double)); break;
    default: memcpy(to, from, size);
    }
}

/* Puts the row's entries that lie in the slice from `at` on, and returns where they end. A slice that runs
 * backwards reads the row backwards, so that rising columns still rise. */
static int64_t slice_columns(selection *s, int64_t row, int64_t at) {
    const kn_pattern from = s->from.pattern;
    const kn_slice slice = s->slice;
    int64_t start = kn_row_start(&from, row), stop = kn_row_start(&from, row + 1);
    for (int64_t i = 0; i < stop - start; i++) {
        int64_t entry = slice.step > 0 ? start + i : stop - 1 - i, column = kn_column_of(&from, entry);
        if (column < 0 || column >= from.columns) {
            s->has_bad_column = true;
            continue;
        }
        int64_t distance = column - slice.start, place = slice.step == 1 ? distance : distance / slice.step;
        if (place < 0 || place >= s->made.pattern.columns || place * slice.step != distance) continue;
        if (!s->is_counting) put_entry(s, at, place, entry);
        at++;
    }
    return at;
}

/* The same for listed columns. */
static int64_t pick_columns(selection *s, int64_t row, int64_t at) {
    const kn_pattern from = s->from.pattern;
    for (int64_t entry = kn_row_start(&from, row), stop = kn_row_start(&from, row + 1); entry < stop;
         entry++) {
        int64_t column = kn_column_of(&from, entry);
        if (column < 0 || column >= from.columns) {
            s->has_bad_column = true;
            continue;
        }
        const target *end = NULL;
        for (const target *to = first_target(s, column, &end); to < end && to->column == column; to++, at++) {
            if (!s->is_counting) put_entry(s, at, to->place, entry);
        }
    }
    return at;
}

/* Puts all of a picked row's entries from `at` on. */
static void copy_row(selection *s, int64_t row, int64_t at) {
    const kn_pattern *from = &s->from.pattern, *made = &s->made.pattern;
    int64_t start = kn_row_start(from, row), count = kn_row_start(from, row + 1) - start;
    size_t size = s->from.value_size;
    if (count == 0) return;
    if (!kn_columns_are_in_range(from, start, start + count)) s->has_bad_column = true;
    kn_copy_indices((char *)made->indices + at * kn_index_size(made), made->is_wide,
                    (const char *)from->indices + start * kn_index_size(from), from->is_wide, count);
    memcpy((char *)s->made.values + at * size, (const char *)s->from.values + start * size, count * size);
}

static void prefetch_row(const selection *s, int64_t row) {
    int64_t start = kn_row_start(&s->from.pattern, row);
    __builtin_prefetch((const char *)s->from.pattern.indices + start * kn_index_size(&s->from.pattern));
    __builtin_prefetch((const char *)s->from.values + start * s->from.value_size);
}

static int64_t picked_row(const selection *s, int64_t row) {
    return s->slice.step ? s->slice.start + row * s->slice.step : s->listed[row];
}

static void make_rows(void *job, int thread, int64_t begin, int64_t end) {
    enum { ROWS_AHEAD = 8 };
    selection *s = job;
    for (int64_t row = begin; row < end; row++) {
        if (s->picks_rows) {
            if (s->made.pattern.entries) prefetch_row(s, picked_row(s, KN_MIN(row + ROWS_AHEAD, end - 1)));
            copy_row(s, picked_row(s, row), s->starts[row]);
            continue;
        }
        int64_t at = s->is_counting ? 0 : s->starts[row];
        int64_t stop = s->slice.step ? slice_columns(s, row, at) : pick_columns(s, row, at);
        if (s->is_counting) s->starts[row + 1] = stop;
    }
    (void)thread;
}

/* The first pass, which sets `starts`. */
static void count_entries(kn_workshop *shop, selection *s, kn_pattern_owner owner) {
    const kn_pattern *from = &s->from.pattern;
    int64_t rows = s->made.pattern.rows;
    s->starts = kn_workshop_take(shop, rows + 1, sizeof *s->starts);
    s->starts[0] = 0;
    if (s->picks_rows) {
        for (int64_t row = 0; row < rows; row++)
            s->starts[row + 1] = kn_checked_row_length(from, picked_row(s, row), owner);
    } else {
        kn_workshop_spread(shop, rows, WORK_TO_COUNT * (from->entries + rows), make_rows, s);
    }
    for (int64_t row = 0; row < rows; row++) {
        /* A list may repeat a long row until the result's size, at up to 16 bytes an entry, overflows. */
        if (s->starts[row + 1] > INT64_MAX / 16 - s->starts[row]) kn_check(kn_fail_memory(SIZE_MAX));
        s->starts[row + 1] += s->starts[row];
    }
    s->is_counting = false;
}

static kn_matrix without_arrays(const kn_recipe *recipe, kn_matrix from, int64_t entries) {
    bool is_wide = from.pattern.is_wide || KN_MAX(entries, KN_MAX(recipe->rows, recipe->columns)) > INT32_MAX;
    return (kn_matrix){{recipe->rows, recipe->columns, entries, .is_wide = is_wide}, NULL, from.value_size};
}

kn_matrix kn_estimate_lines(const kn_recipe *recipe, kn_matrix from) {
    double rows = (double)recipe->rows, columns = (double)recipe->columns;
    double share = recipe->kind == KN_RECIPE_ROWS ? rows / (double)KN_MAX(from.pattern.rows, 1)
                                                  : columns / (double)KN_MAX(from.pattern.columns, 1);
    return without_arrays(recipe, from,
                          (int64_t)KN_MIN(share * (double)from.pattern.entries, rows * columns));
}

kn_matrix kn_pick_lines(kn_workshop *shop, const kn_recipe *recipe, kn_matrix from, const int64_t *listed,
                        kn_pattern_owner owner) {
    selection s = {from,
                   without_arrays(recipe, from, 0),
                   recipe->kind == KN_RECIPE_ROWS,
                   recipe->slice,
                   listed,
                   .is_counting = true};
    if (!s.picks_rows) kn_check_pointers(&s.from.pattern, owner);
    if (!s.picks_rows && !s.slice.step) list_targets(shop, &s, listed, recipe->columns);
    count_entries(shop, &s, owner);
    s.made = without_arrays(recipe, from, s.starts[recipe->rows]);
    kn_pattern *made = &s.made.pattern;
    void *pointers = kn_workshop_take(shop, made->rows + 1, kn_index_size(made));
    kn_copy_indices(pointers, made->is_wide, s.starts, true, made->rows + 1);
    made->pointers = pointers;
    made->indices = kn_workshop_take(shop, made->entries, kn_index_size(made));
    s.made.values = kn_workshop_take(shop, made->entries, from.value_size);
    int64_t visited = s.picks_rows ? made->entries : from.pattern.entries;
    kn_workshop_spread(shop, made->rows, WORK_TO_COPY_AN_ENTRY * visited + WORK_TO_START_A_ROW * made->rows,
                       make_rows, &s);
    /* Threads cannot raise, so they only note a bad column. This finds it again, to name it. */
    for (int64_t row = 0; s.has_bad_column && row < made->rows; row++)
        kn_check_row_columns(&from.pattern, s.picks_rows ? picked_row(&s, row) : row, owner);
    return s.made;
}
