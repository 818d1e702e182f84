/* Picks rows of a sparse matrix. Each is copied whole, and neighbours are copied together. */
#include "pattern/pattern.h"

#include <stdatomic.h>

/* Rough cycles, for kn_workshop_spread */
enum { WORK_TO_MEASURE_A_ROW = 8, WORK_TO_COPY_AN_ENTRY = 2, WORK_TO_START_A_ROW = 32 };

typedef struct selection {
    kn_matrix from, made;
    kn_slice slice;
    const int64_t *listed; /* if there is no slice */
    int64_t *sources;      /* the first entry of each picked row */
    int64_t *starts; /* Measuring leaves row r's length at r + 1, and a running sum makes that its start. */
    atomic_bool has_fault;
} selection;

static int64_t picked_row(const selection *s, int64_t row) {
    return s->slice.step ? s->slice.start + row * s->slice.step : s->listed[row];
}

static void measure_rows(void *job, int thread, int64_t begin, int64_t end) {
    selection *s = job;
    const kn_pattern from = s->from.pattern;
    bool is_sound = true;
    for (int64_t row = begin; row < end; row++) {
        int64_t picked = picked_row(s, row), start = kn_row_start(&from, picked),
                stop = kn_row_start(&from, picked + 1);
        is_sound &= (start >= 0) & (start <= stop) & (stop <= from.entries);
        s->sources[row] = start;
        s->starts[row + 1] = (int64_t)((uint64_t)stop - (uint64_t)start);
    }
    if (!is_sound) s->has_fault = true;
    (void)thread;
}

static const char *index_at(const kn_matrix *matrix, int64_t entry) {
    return (const char *)matrix->pattern.indices + entry * kn_index_size(&matrix->pattern);
}

static const char *value_at(const kn_matrix *matrix, int64_t entry) {
    return (const char *)matrix->values + entry * matrix->value_size;
}

static void copy_entries(const selection *s, int64_t source, int64_t at, int64_t count) {
    if (count == 0) return;
    kn_copy_indices((char *)index_at(&s->made, at), s->made.pattern.is_wide, index_at(&s->from, source),
                    s->from.pattern.is_wide, count);
    memcpy((char *)value_at(&s->made, at), value_at(&s->from, source), count * s->from.value_size);
}

/* Columns are checked in the copy, which is one run, and still in the cache. */
static void copy_rows(void *job, int thread, int64_t begin, int64_t end) {
    enum { ROWS_AHEAD = 8, CHECKED_AT_ONCE = 4096 };
    selection *s = job;
    const kn_pattern *made = &s->made.pattern;
    const int64_t *sources = s->sources, *starts = s->starts;
    for (int64_t row = begin, first = begin, checked = starts[begin]; row < end; row++) {
        int64_t later = sources[KN_MIN(row + ROWS_AHEAD, end - 1)], stop = starts[row + 1];
        __builtin_prefetch(index_at(&s->from, later));
        __builtin_prefetch(value_at(&s->from, later));
        bool checks = row + 1 == end || stop - checked >= CHECKED_AT_ONCE;
        if (!checks && sources[row + 1] - sources[first] == stop - starts[first]) continue;
        copy_entries(s, sources[first], starts[first], stop - starts[first]);
        first = row + 1;
        if (!checks) continue;
        if (!kn_loops_for(made)->are_in_range(made->indices, checked, stop, made->columns))
            s->has_fault = true;
        checked = stop;
    }
    (void)thread;
}

/* Threads cannot raise, so they only note a fault. A second look finds it again, to name it. */
kn_matrix kn_pick_rows(kn_workshop *shop, kn_matrix from, kn_slice slice, const int64_t *listed,
                       kn_matrix made, kn_pattern_owner owner) {
    int64_t rows = made.pattern.rows;
    selection s = {from, made, slice, listed};
    s.sources = kn_workshop_take(shop, rows, sizeof *s.sources);
    s.starts = kn_workshop_take(shop, rows + 1, sizeof *s.starts);
    kn_workshop_spread(shop, rows, WORK_TO_MEASURE_A_ROW * rows, measure_rows, &s);
    for (int64_t row = 0; s.has_fault && row < rows; row++)
        kn_checked_row_length(&from.pattern, picked_row(&s, row), owner);
    kn_sum_lengths(s.starts, rows);

    int64_t entries = s.starts[rows];
    kn_allocate_matrix(shop, &s.made, entries);
    kn_copy_indices((void *)s.made.pattern.pointers, s.made.pattern.is_wide, s.starts, true, rows + 1);
    if (entries)
        kn_workshop_spread(shop, rows, WORK_TO_COPY_AN_ENTRY * entries + WORK_TO_START_A_ROW * rows,
                           copy_rows, &s);
    for (int64_t row = 0; s.has_fault && row < rows; row++)
        kn_check_row_columns(&from.pattern, picked_row(&s, row), owner);
    return s.made;
}
