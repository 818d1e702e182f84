/* Picks columns of a sparse matrix. That must look at every entry, and does so without regard to rows, whose
 * ends would be mispredicted. A *filter* marks the entries that pass, with a bit each, and those are copied.
 * A row of the result then starts at the number of marks before its start in the source.
 *
 * For a slice, that is all. A list of columns may have any order and repeats, so its filter only drops the
 * entries that are far from any of them. Each of the rest looks up its *targets*. For s[:, [7, 2, 7]] those
 * are 2 -> 1, 7 -> 0 and 7 -> 2, so an entry in column 7 is copied twice. */
#include "pattern/pattern.h"
#include "support/integers.h"

#include <stdatomic.h>

/* Rough cycles, for kn_workshop_spread */
enum { WORK_IN_A_WORD = 2 * KN_MARKS_IN_A_WORD, WORK_IN_A_ROW = 4, WORK_TO_LOOK_UP = 16 };

/* Filters */

typedef struct filtering {
    kn_matrix from, made;
    kn_column_filter filter;
    uint64_t *marks;
    int64_t
        *befores; /* Marking leaves word w's count at w + 1, and a running sum makes that of all before it. */
    atomic_bool has_bad_column;
} filtering;

static void mark_words(void *job, int thread, int64_t begin, int64_t end) {
    enum { WORDS_AT_ONCE = 64 }; /* whose entries stay in the cache between two looks at them */
    filtering *f = job;
    const kn_pattern *from = &f->from.pattern;
    const kn_index_loops *loops = kn_loops_for(from);
    for (int64_t word = begin; word < end; word += WORDS_AT_ONCE) {
        int64_t first = word * KN_MARKS_IN_A_WORD;
        int64_t stop = KN_MIN(KN_MIN(word + WORDS_AT_ONCE, end) * KN_MARKS_IN_A_WORD, from->entries);
        if (loops->are_in_range(from->indices, first, stop, from->columns))
            loops->mark(from, &f->filter, first, stop, f->marks, f->befores + 1);
        else
            f->has_bad_column = true;
    }
    (void)thread;
}

static void copy_words(void *job, int thread, int64_t begin, int64_t end) {
    const filtering *f = job;
    size_t size = f->from.value_size;
    kn_entries from = {(void *)f->from.pattern.indices, (void *)f->from.values};
    kn_entries to = {(char *)f->made.pattern.indices + f->befores[begin] * kn_index_size(&f->made.pattern),
                     (char *)f->made.values + f->befores[begin] * size};
    kn_loops_for(&f->made.pattern)->copy_marked(from, size, &f->filter, f->marks, begin, end, to);
    (void)thread;
}

static void rank_pointers(void *job, int thread, int64_t begin, int64_t end) {
    const filtering *f = job;
    kn_loops_for(&f->made.pattern)
        ->rank_pointers(f->from.pattern.pointers, f->marks, f->befores, begin, end,
                        (void *)f->made.pattern.pointers);
    (void)thread;
}

/* The result has the source's width of index, which must hold the filter's columns. */
static kn_matrix apply_filter(kn_workshop *shop, kn_matrix from, kn_column_filter filter,
                              kn_pattern_owner owner) {
    const kn_pattern *pattern = &from.pattern;
    int64_t words = kn_ceiling_divide(pattern->entries, KN_MARKS_IN_A_WORD);
    kn_pattern made = {pattern->rows, filter.cells ? pattern->columns : filter.count,
                       .is_wide = pattern->is_wide};
    filtering f = {from, {made, .value_size = from.value_size}, filter};
    f.marks = kn_workshop_take(shop, words + 1, sizeof *f.marks);
    f.befores = kn_workshop_take(shop, words + 1, sizeof *f.befores);
    f.marks[words] = 0; /* the last pointer may lie in it */
    kn_workshop_spread(shop, words, WORK_IN_A_WORD * words, mark_words, &f);
    if (f.has_bad_column) kn_raise_at_bad_column(pattern, owner);
    kn_sum_lengths(f.befores, words);
    kn_allocate_matrix(shop, &f.made, f.befores[words]);
    kn_workshop_spread(shop, words, words + 2 * f.befores[words], copy_words, &f);
    kn_workshop_spread(shop, pattern->rows + 1, WORK_IN_A_ROW * pattern->rows, rank_pointers, &f);
    return f.made;
}

/* A copy of a constant size is one instruction, where any other is a call. */
static inline void copy_value(void *to, const void *from, size_t size) {
    switch (size) {
    case sizeof(float): memcpy(to, from, sizeof(float)); break;
    case sizeof(double): memcpy(to, from, sizeof(double)); break;
    default: memcpy(to, from, size);
    }
}

/* After a slice that runs backwards, so that rising columns still rise. */
static void reverse_rows(void *job, int thread, int64_t begin, int64_t end) {
    const kn_matrix matrix = *(const kn_matrix *)job;
    const kn_pattern *pattern = &matrix.pattern;
    size_t size = matrix.value_size;
    for (int64_t row = begin; row < end; row++) {
        for (int64_t low = kn_row_start(pattern, row), high = kn_row_start(pattern, row + 1) - 1; low < high;
             low++, high--) {
            int64_t column = kn_column_of(pattern, low);
            kn_set_index((void *)pattern->indices, pattern->is_wide, low, kn_column_of(pattern, high));
            kn_set_index((void *)pattern->indices, pattern->is_wide, high, column);
            char *first = (char *)matrix.values + low * size, *last = (char *)matrix.values + high * size;
            uint64_t held;
            copy_value(&held, first, size);
            copy_value(first, last, size);
            copy_value(last, &held, size);
        }
    }
    (void)thread;
}

/* Lists */

/* A listed column, and its place among the result's columns */
typedef kn_placed_column target;

/* The targets are sorted by column. Each run of 2 ** shift columns has a bucket, which holds the position of
 * the first target at or after that run. */
typedef struct target_list {
    const target *targets;
    const int64_t *buckets;
    int shift;
} target_list;

/* The least shift that leaves at most this many runs of columns. */
static int shift_for(int64_t columns, int64_t most_runs) {
    int shift = 0;
    while (columns >> shift > most_runs) shift++;
    return shift;
}

/* A counting sort by bucket, in which each bucket moves from its end back to its start. */
static target_list list_targets(kn_workshop *shop, const int64_t *listed, int64_t count, int64_t columns) {
    enum { BUCKETS_PER_TARGET = 4 };
    int shift = shift_for(columns, BUCKETS_PER_TARGET * count);
    int64_t last = (columns >> shift) + 1;
    int64_t *buckets = kn_workshop_take(shop, last + 1, sizeof *buckets);
    target *targets = kn_workshop_take(shop, count, sizeof *targets);
    memset(buckets, 0, (size_t)(last + 1) * sizeof *buckets);
    for (int64_t i = 0; i < count; i++) buckets[listed[i] >> shift]++;
    for (int64_t bucket = 0, sum = 0; bucket <= last; bucket++) buckets[bucket] = sum += buckets[bucket];
    for (int64_t i = count - 1; i >= 0; i--) targets[--buckets[listed[i] >> shift]] = (target){listed[i], i};
    for (int64_t bucket = 0; shift && bucket < last; bucket++) {
        int64_t size = buckets[bucket + 1] - buckets[bucket];
        if (size > 1) kn_sort_columns(targets + buckets[bucket], size);
    }
    return (target_list){targets, buckets, shift};
}

/* A cell for each column is the most exact, but clearing them must not cost much more than the other work. */
static kn_column_filter filter_for_list(kn_workshop *shop, const kn_pattern *from, const int64_t *listed,
                                        int64_t count) {
    int shift = shift_for(from->columns, KN_MARKS_IN_A_WORD * count + from->entries);
    int64_t words = (from->columns >> shift) / KN_MARKS_IN_A_WORD + 1;
    uint64_t *cells = kn_workshop_take(shop, words, sizeof *cells);
    memset(cells, 0, (size_t)words * sizeof *cells);
    for (int64_t i = 0; i < count; i++) {
        int64_t cell = listed[i] >> shift;
        cells[cell / KN_MARKS_IN_A_WORD] |= UINT64_C(1) << cell % KN_MARKS_IN_A_WORD;
    }
    return (kn_column_filter){.cells = cells, .shift = shift};
}

/* The position of the first target whose column is not below `column`, by a binary search without branches.
 */
static int64_t seek_target(const target *targets, int64_t first, int64_t end, int64_t column) {
    for (int64_t left = end - first; left > 0; left /= 2)
        first += targets[first + (left - 1) / 2].column < column ? (left + 1) / 2 : 0;
    return first;
}

typedef struct spreading {
    kn_matrix from, made;
    target_list list;
    int64_t *firsts; /* each entry's first target */
    int64_t *starts; /* Looking up leaves entry e's count at e + 1, and a running sum makes that its start. */
} spreading;

/* A bucket of one column needs no search. */
static void look_up_targets(void *job, int thread, int64_t begin, int64_t end) {
    const spreading s = *(const spreading *)job;
    for (int64_t entry = begin; entry < end; entry++) {
        int64_t column = kn_column_of(&s.from.pattern, entry);
        int64_t first = s.list.buckets[column >> s.list.shift],
                stop = s.list.buckets[(column >> s.list.shift) + 1];
        if (s.list.shift) {
            first = seek_target(s.list.targets, first, stop, column);
            stop = seek_target(s.list.targets, first, stop, column + 1);
        }
        s.firsts[entry] = first;
        s.starts[entry + 1] = stop - first;
    }
    (void)thread;
}

static void copy_to_targets(void *job, int thread, int64_t begin, int64_t end) {
    const spreading s = *(const spreading *)job;
    size_t size = s.from.value_size;
    for (int64_t entry = begin; entry < end; entry++) {
        const target *to = s.list.targets + s.firsts[entry];
        for (int64_t at = s.starts[entry]; at < s.starts[entry + 1]; at++, to++) {
            kn_set_index((void *)s.made.pattern.indices, s.made.pattern.is_wide, at, to->place);
            copy_value((char *)s.made.values + at * size, (const char *)s.from.values + entry * size, size);
        }
    }
    (void)thread;
}

static void move_pointers(void *job, int thread, int64_t begin, int64_t end) {
    const spreading s = *(const spreading *)job;
    for (int64_t row = begin; row < end; row++)
        kn_set_index((void *)s.made.pattern.pointers, s.made.pattern.is_wide, row,
                     s.starts[kn_row_start(&s.from.pattern, row)]);
    (void)thread;
}

static kn_matrix pick_listed(kn_workshop *shop, kn_matrix from, const int64_t *listed, kn_matrix made,
                             kn_pattern_owner owner) {
    int64_t count = made.pattern.columns, rows = made.pattern.rows;
    spreading s = {apply_filter(shop, from, filter_for_list(shop, &from.pattern, listed, count), owner),
                   made};
    int64_t entries = s.from.pattern.entries;
    s.list = list_targets(shop, listed, count, from.pattern.columns);
    s.firsts = kn_workshop_take(shop, entries, sizeof *s.firsts);
    s.starts = kn_workshop_take(shop, entries + 1, sizeof *s.starts);
    kn_workshop_spread(shop, entries, WORK_TO_LOOK_UP * entries, look_up_targets, &s);
    kn_sum_lengths(s.starts, entries);
    kn_allocate_matrix(shop, &s.made, s.starts[entries]);
    kn_workshop_spread(shop, entries, WORK_TO_LOOK_UP * s.starts[entries], copy_to_targets, &s);
    kn_workshop_spread(shop, rows + 1, WORK_IN_A_ROW * rows, move_pointers, &s);
    return s.made;
}

kn_matrix kn_pick_columns(kn_workshop *shop, kn_matrix from, kn_slice slice, const int64_t *listed,
                          kn_matrix made, kn_pattern_owner owner) {
    kn_check_pointers(shop, &from.pattern, owner);
    if (!slice.step) return pick_listed(shop, from, listed, made, owner);
    /* The filter computes in the width of the indices. */
    bool needs_width = made.pattern.is_wide || from.pattern.columns > INT32_MAX;
    if (needs_width) from.pattern = kn_widen_pattern(shop, &from.pattern);
    made = apply_filter(shop, from, (kn_column_filter){slice.start, slice.step, made.pattern.columns}, owner);
    if (slice.step < 0)
        kn_workshop_spread(shop, made.pattern.rows,
                           WORK_IN_A_ROW * (made.pattern.rows + made.pattern.entries), reverse_rows, &made);
    return made;
}
