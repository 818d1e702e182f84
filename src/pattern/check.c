/* Checks a caller's index arrays at every call, so it must be fast. A sound pattern takes one pass of vector
 * loops that only count. Only a fault needs a second pass, row by row, to say where it is.
 *
 * A fall is an item that is below the one before it. To learn whether the columns rise within each row, one
 * pass counts the falls over all the indices, without regard to rows, and another takes off those at rows'
 * starts. In {0, 2 | 1, 5} the only fall is where the second row starts, so none is left and the pattern is
 * canonical. */
#include "pattern/pattern.h"

#include <inttypes.h>
#include <stdatomic.h>

enum { CHUNK = 4096 }; /* entries, which stay in the cache between two looks at them */

static const char *row_word(kn_pattern_owner owner) {
    return owner.format == KERNA_CSR ? "row" : "column";
}

/* Counts the falls among at most CHUNK items. With `strict`, an item equal to the one before counts. */
static int count_falls(const void *items, bool is_wide, int64_t begin, int64_t end, bool strict) {
    const kn_wide_index *wide = items;
    const kn_narrow_index *narrow = items;
    int count = 0;
    if (is_wide) {
        for (int64_t i = begin; i < end; i++)
            count += strict ? wide[i] <= wide[i - 1] : wide[i] < wide[i - 1];
    } else if (strict) {
#pragma omp simd reduction(+ : count)
        for (int64_t i = begin; i < end; i++) count += narrow[i] <= narrow[i - 1];
    } else {
#pragma omp simd reduction(+ : count)
        for (int64_t i = begin; i < end; i++) count += narrow[i] < narrow[i - 1];
    }
    return count;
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

void kn_check_pointers(kn_pattern *pattern, kn_pattern_owner owner) {
    int64_t rows = pattern->rows, last = kn_row_start(pattern, rows);
    bool is_sound = kn_row_start(pattern, 0) == 0 && last <= pattern->entries;
    for (int64_t row = 1; row <= rows && is_sound; row += CHUNK)
        is_sound =
            !count_falls(pattern->pointers, pattern->is_wide, row, KN_MIN(row + CHUNK, rows + 1), false);
    if (kn_row_start(pattern, 0) != 0)
        kn_raise(KERNA_ERROR_VALUE, "input '%s': %s 0 starts at entry %" PRId64 ", not at 0", owner.name,
                 row_word(owner), kn_row_start(pattern, 0));
    for (int64_t row = 0; row < rows && !is_sound; row++) kn_checked_row_length(pattern, row, owner);
    pattern->entries = last;
}

/* An index is in range if neither it nor its distance from the last column is negative. So the loops gather
 * the sign bits of both, which needs no comparison or branch. */
bool kn_columns_are_in_range(const kn_pattern *pattern, int64_t begin, int64_t end) {
    if (pattern->is_wide) {
        const kn_wide_index *columns = pattern->indices;
        uint64_t last = (uint64_t)pattern->columns - 1, signs = 0;
#pragma omp simd reduction(| : signs)
        for (int64_t i = begin; i < end; i++) signs |= (uint64_t)columns[i] | (last - (uint64_t)columns[i]);
        return signs >> 63 == 0;
    }
    const kn_narrow_index *columns = pattern->indices;
    uint32_t last = (uint32_t)KN_MIN(pattern->columns - 1, INT32_MAX), signs = 0;
#pragma omp simd reduction(| : signs)
    for (int64_t i = begin; i < end; i++) signs |= (uint32_t)columns[i] | (last - (uint32_t)columns[i]);
    return signs >> 31 == 0;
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

static void raise_at_bad_column(const kn_pattern *pattern, kn_pattern_owner owner) {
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

/* Checks the range of some columns, and either copies them or counts their falls. */
static void scan_entries(void *job, int thread, int64_t begin, int64_t end) {
    scan *s = job;
    const kn_pattern *pattern = s->pattern;
    int64_t falls = 0;
    for (int64_t stop = 0; begin < end; begin = stop) {
        stop = KN_MIN(begin + CHUNK, end);
        if (!kn_columns_are_in_range(pattern, begin, stop)) s->has_bad_column = true;
        if (s->to)
            kn_copy_indices((char *)s->to->indices + begin * kerna_dtype_size(s->to->index_dtype),
                            s->to->index_dtype == KERNA_INT64,
                            (const char *)pattern->indices + begin * kn_index_size(pattern), pattern->is_wide,
                            stop - begin);
        else
            falls += count_falls(pattern->indices, pattern->is_wide, KN_MAX(begin, 1), stop, true);
    }
    s->falls += falls;
    (void)thread;
}

/* The columns may fall from one row's last entry to the next row's first. */
static void discount_new_rows(void *job, int thread, int64_t begin, int64_t end) {
    scan *s = job;
    int64_t falls = 0;
    for (int64_t row = begin; row < end; row++) {
        int64_t start = kn_row_start(s->pattern, row);
        if (start > 0 && start < kn_row_start(s->pattern, row + 1))
            falls += kn_column_of(s->pattern, start) <= kn_column_of(s->pattern, start - 1);
    }
    s->falls -= falls;
    (void)thread;
}

bool kn_check_columns(kn_workshop *shop, const kn_pattern *pattern, kn_pattern_owner owner) {
    enum { WORK_IN_A_ROW = 4 };
    scan s = {pattern};
    kn_workshop_spread(shop, pattern->entries, pattern->entries, scan_entries, &s);
    if (s.has_bad_column) raise_at_bad_column(pattern, owner);
    kn_workshop_spread(shop, pattern->rows, WORK_IN_A_ROW * pattern->rows, discount_new_rows, &s);
    return s.falls == 0;
}

void kn_copy_pattern(kn_workshop *shop, const kn_pattern *pattern, kn_pattern_owner owner,
                     const kerna_pattern *to) {
    scan s = {pattern, to};
    kn_copy_indices(to->pointers, to->index_dtype == KERNA_INT64, pattern->pointers, pattern->is_wide,
                    pattern->rows + 1);
    kn_workshop_spread(shop, pattern->entries, pattern->entries, scan_entries, &s);
    if (s.has_bad_column) raise_at_bad_column(pattern, owner);
}
