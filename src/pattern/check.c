/* Checks a caller's index arrays at every call, so it must be fast. A sound pattern takes one pass of vector
 * loops that only count. Only a fault needs a second pass, row by row, to say where it is.
 *
 * A fall is an entry whose column is not above the one before it. To learn whether the columns rise within
 * each row, one pass counts the falls over all the indices, without regard to rows, and another takes off
 * those at rows' starts. In {0, 2 | 1, 5} the only fall is where the second row starts, so none is left and
 * the pattern is canonical. */
#include "pattern/pattern.h"

#include <inttypes.h>
#include <stdatomic.h>

enum { CHUNK = 4096 }; /* entries, which stay in the cache between two looks at them */

static const char *row_word(kn_pattern_owner owner) {
    return owner.format == KERNA_CSR ? "row" : "column";
}

int64_t kn_checked_row_length(const kn_pattern *pattern, int64_t row, kn_pattern_owner owner) {
    int64_t start = kn_row_start(pattern, row), end = kn_row_start(pattern, row + 1);
    if (start < 0)
        kn_raise(KERNA_ERROR_VALUE, "input '%s': %s %" PRId64 " starts at entry %" PRId64, owner.name,
                 row_word(owner), row, start);
    if (end < start)
        kn_raise(KERNA_ERROR_VALUE,
                 "input '%s': the pointers of %s %" PRId64 " decrease, from %" PRId64 " to %" PRId64,
                 owner.name, row_word(owner), row, start, end);
    if (end > pattern->entries)
        kn_raise(KERNA_ERROR_VALUE,
                 "input '%s': %s %" PRId64 " ends at entry %" PRId64 ", past the %" PRId64 " that are stored",
                 owner.name, row_word(owner), row, end, pattern->entries);
    return end - start;
}

typedef struct row_scan {
    const kn_pattern *pattern;
    _Atomic int64_t longest;
    atomic_bool has_fall;
} row_scan;

static void scan_rows(void *job, int thread, int64_t begin, int64_t end) {
    row_scan *s = job;
    int64_t own = kn_loops_for(s->pattern)->longest_row(s->pattern->pointers, begin, end), seen = s->longest;
    if (own < 0) s->has_fall = true;
    while (own > seen && !atomic_compare_exchange_weak(&s->longest, &seen, own)) continue;
    (void)thread;
}

int64_t kn_longest_row(kn_workshop *shop, const kn_pattern *pattern) {
    row_scan s = {pattern};
    kn_workshop_spread(shop, pattern->rows, pattern->rows / 2, scan_rows, &s);
    return s.has_fall ? -1 : s.longest;
}

void kn_check_pointers(kn_workshop *shop, kn_pattern *pattern, kn_pattern_owner owner) {
    if (kn_row_start(pattern, 0) != 0)
        kn_raise(KERNA_ERROR_VALUE, "input '%s': %s 0 starts at entry %" PRId64 ", not at 0", owner.name,
                 row_word(owner), kn_row_start(pattern, 0));
    int64_t last = kn_row_start(pattern, pattern->rows), longest = kn_longest_row(shop, pattern);
    bool is_sound = longest >= 0 && last <= pattern->entries;
    for (int64_t row = 0; row < pattern->rows && !is_sound; row++) kn_checked_row_length(pattern, row, owner);
    pattern->entries = last;
    pattern->longest = longest;
}

void kn_check_row_columns(const kn_pattern *pattern, int64_t row, kn_pattern_owner owner) {
    for (int64_t entry = kn_row_start(pattern, row); entry < kn_row_start(pattern, row + 1); entry++) {
        int64_t column = kn_column_of(pattern, entry);
        const char *word = owner.format == KERNA_CSR ? "column" : "row";
        if (column < 0 || column >= pattern->columns)
            kn_raise(KERNA_ERROR_VALUE,
                     "input '%s': %s %" PRId64 " has an entry in %s %" PRId64 ", but there are %" PRId64
                     " %ss",
                     owner.name, row_word(owner), row, word, column, pattern->columns, word);
    }
}

void kn_raise_at_bad_column(const kn_pattern *pattern, kn_pattern_owner owner) {
    for (int64_t row = 0; row < pattern->rows; row++) kn_check_row_columns(pattern, row, owner);
}

typedef struct scan {
    const kn_pattern *pattern;
    const kerna_pattern *to; /* if the columns are copied, and their order does not matter */
    atomic_bool has_bad_column;
    _Atomic int64_t falls; /* from one entry to the next within a row */
} scan;

void kn_copy_indices(void *to, bool to_wide, const void *from, bool from_wide, int64_t count) {
    if (to_wide == from_wide) {
        memcpy(to, from, count * (to_wide ? sizeof(int64_t) : sizeof(int32_t)));
        return;
    }
    for (int64_t i = 0; i < count; i++) kn_set_index(to, to_wide, i, kn_index_at(from, from_wide, i));
}

/* The first row that starts at or after an entry. */
static int64_t first_row_from(const kn_pattern *pattern, int64_t entry) {
    return kn_seek_column(pattern->pointers, pattern->is_wide, 0, pattern->rows, entry);
}

/* Checks the range of some columns, and either copies them or counts their falls. They may fall from one
 * row's last entry to the next row's first, so those falls are taken off while the chunk is in the cache. */
static void scan_entries(void *job, int thread, int64_t begin, int64_t end) {
    scan *s = job;
    const kn_pattern *pattern = s->pattern;
    const kn_index_loops *loops = kn_loops_for(pattern);
    int64_t falls = 0;
    for (int64_t stop = 0; begin < end; begin = stop) {
        stop = KN_MIN(begin + CHUNK, end);
        if (!loops->are_in_range(pattern->indices, begin, stop, pattern->columns)) s->has_bad_column = true;
        if (s->to)
            kn_copy_indices((char *)s->to->indices + begin * kerna_dtype_size(s->to->index_dtype),
                            s->to->index_dtype == KERNA_INT64,
                            (const char *)pattern->indices + begin * kn_index_size(pattern), pattern->is_wide,
                            stop - begin);
        else
            falls += loops->count_falls(pattern->indices, begin, stop) -
                     loops->count_falls_at_row_starts(pattern, first_row_from(pattern, begin),
                                                      first_row_from(pattern, stop));
    }
    s->falls += falls;
    (void)thread;
}

bool kn_check_columns(kn_workshop *shop, const kn_pattern *pattern, kn_pattern_owner owner) {
    enum { WORK_IN_A_ROW = 4 };
    scan s = {pattern};
    kn_workshop_spread(shop, pattern->entries, pattern->entries + WORK_IN_A_ROW * pattern->rows, scan_entries,
                       &s);
    if (s.has_bad_column) kn_raise_at_bad_column(pattern, owner);
    return s.falls == 0;
}

void kn_copy_pattern(kn_workshop *shop, const kn_pattern *pattern, kn_pattern_owner owner,
                     const kerna_pattern *to) {
    scan s = {pattern, to};
    kn_copy_indices(to->pointers, to->index_dtype == KERNA_INT64, pattern->pointers, pattern->is_wide,
                    pattern->rows + 1);
    kn_workshop_spread(shop, pattern->entries, pattern->entries, scan_entries, &s);
    if (s.has_bad_column) kn_raise_at_bad_column(pattern, owner);
}
