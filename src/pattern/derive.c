/* Makes the patterns of results: counts each row's entries, and then fills them in. */
#include "pattern/pattern.h"

typedef struct derivation {
    kn_recipe_kind kind;
    const kn_pattern *first, *second;
    kn_pattern made;
    bool is_turned;
    int64_t *starts;  /* for each row: at first its length, one place further on */
    uint8_t *moves;   /* of a merge: which sides each step takes an entry from */
    void *indices;    /* NULL while counting */
    void *origins[2]; /* NULL if not wanted */
} derivation;

enum { TAKES_FIRST = 1, TAKES_SECOND = 2, TAKES_BOTH = 3 };

static inline void put(const derivation *d, bool is_wide, int64_t at, int64_t column, int64_t a, int64_t b) {
    if (d->indices) kn_set_index(d->indices, is_wide, at, column);
    if (d->origins[0]) kn_set_index(d->origins[0], is_wide, at, a);
    if (d->origins[1]) kn_set_index(d->origins[1], is_wide, at, b);
}

/* Each comparison of a merge waits for the one before. So the count records its moves, for the fill to
 * follow. */
__attribute__((always_inline)) static inline int64_t merge(derivation d, kn_pattern first, kn_pattern second,
                                                           int64_t row, int64_t at) {
    int64_t a = kn_row_start(&first, row), a_end = kn_row_start(&first, row + 1);
    int64_t b = kn_row_start(&second, row), b_end = kn_row_start(&second, row + 1);
    bool is_union = d.kind == KN_RECIPE_UNION, is_wide = d.made.is_wide;
    uint8_t *move = d.moves + a + b;
    while (!d.indices && a < a_end && b < b_end) {
        int64_t x = kn_column_of(&first, a), y = kn_column_of(&second, b);
        *move++ = (uint8_t)((x <= y) * TAKES_FIRST + (y <= x) * TAKES_SECOND);
        at += is_union | (x == y);
        a += x <= y;
        b += y <= x;
    }
    if (!d.indices) return is_union ? at + (a_end - a) + (b_end - b) : at;
    for (int64_t end = d.starts[row + 1]; at < end && a < a_end && b < b_end; move++) {
        int64_t takes_a = *move & TAKES_FIRST, takes_b = *move / TAKES_SECOND;
        if (is_union || *move == TAKES_BOTH)
            put(&d, is_wide, at++, KN_MIN(kn_column_of(&first, a), kn_column_of(&second, b)),
                a | (takes_a - 1), b | (takes_b - 1));
        a += takes_a;
        b += takes_b;
    }
    for (; is_union && a < a_end; a++) put(&d, is_wide, at++, kn_column_of(&first, a), a, -1);
    for (; is_union && b < b_end; b++) put(&d, is_wide, at++, kn_column_of(&second, b), -1, b);
    return at;
}

/* These put a row's columns from `at` on, and return where they end. */
static int64_t merge_row(const derivation *d, int64_t row, int64_t at) {
    if (d->made.is_wide) return merge(*d, *d->first, *d->second, row, at);
    /* The compiler then knows the widths. */
    derivation narrow = *d;
    kn_pattern first = *d->first, second = *d->second;
    narrow.made.is_wide = first.is_wide = second.is_wide = false;
    return merge(narrow, first, second, row, at);
}

static int64_t broadcast_row(const derivation *d, int64_t row, int64_t at) {
    int64_t from = d->first->rows == 1 ? 0 : row, start = kn_row_start(d->first, from);
    int64_t count = kn_row_start(d->first, from + 1) - start;
    bool repeats = d->first->columns != d->made.columns;
    count *= repeats ? d->made.columns : 1;
    for (int64_t i = 0; d->indices && i < count; i++)
        put(d, d->made.is_wide, at + i, repeats ? i : kn_column_of(d->first, start + i), -1, -1);
    return at + count;
}

static bool mask_has(const kn_pattern *mask, int64_t row, int64_t column) {
    if (mask->rows == 1) row = 0;
    if (mask->columns == 1) column = 0;
    int64_t end = kn_row_start(mask, row + 1);
    int64_t entry = kn_seek_column(mask->indices, mask->is_wide, kn_row_start(mask, row), end, column);
    return entry < end && kn_column_of(mask, entry) == column;
}

static int64_t mask_row(const derivation *d, int64_t row, int64_t at) {
    for (int64_t entry = kn_row_start(d->first, row); entry < kn_row_start(d->first, row + 1); entry++) {
        int64_t column = kn_column_of(d->first, entry);
        if (d->is_turned ? mask_has(d->second, column, row) : mask_has(d->second, row, column))
            put(d, d->made.is_wide, at++, column, entry, -1);
    }
    return at;
}

static void make_rows(void *job, int thread, int64_t begin, int64_t end) {
    const derivation *d = job;
    for (int64_t row = begin; row < end; row++) {
        int64_t at = d->indices ? d->starts[row] : 0;
        int64_t stop = d->kind == KN_RECIPE_BROADCAST ? broadcast_row(d, row, at)
                       : d->kind == KN_RECIPE_MASK    ? mask_row(d, row, at)
                                                      : merge_row(d, row, at);
        if (!d->indices) d->starts[row + 1] = stop;
    }
    (void)thread;
}

/* A band of columns takes its part of every row, which keeps threads apart and their writes in the cache. */
static int64_t band_count(const derivation *d) {
    enum { ENTRIES_IN_A_BAND = 8, MOST_BANDS = 64 };
    return KN_MAX(KN_MIN(d->first->entries / (d->first->rows + 1) / ENTRIES_IN_A_BAND, MOST_BANDS), 2);
}

/* Its second run uses up the starts. */
static void transpose_bands(void *job, int thread, int64_t begin, int64_t end) {
    const derivation d = *(const derivation *)job;
    const kn_pattern from = *d.first;
    int64_t width = from.columns / band_count(&d) + 1;
    for (int64_t low = begin * width; low < end * width; low += width) {
        for (int64_t row = 0; row < from.rows; row++) {
            int64_t stop = kn_row_start(&from, row + 1), column = 0;
            for (int64_t entry =
                     kn_seek_column(from.indices, from.is_wide, kn_row_start(&from, row), stop, low);
                 entry < stop && (column = kn_column_of(&from, entry)) < low + width; entry++)
                put(&d, d.made.is_wide, d.starts[column + !d.indices]++, row, entry, -1);
        }
    }
    (void)thread;
}

static void run_pass(kn_workshop *shop, derivation *d) {
    int64_t work = 4 * (d->made.entries + d->made.rows);
    if (d->kind == KN_RECIPE_TRANSPOSE)
        kn_workshop_spread(shop, band_count(d), work, transpose_bands, d);
    else
        kn_workshop_spread(shop, d->made.rows, work, make_rows, d);
}

static int64_t most_entries(const kn_recipe *recipe, const kn_pattern *first, const kn_pattern *second) {
    switch (recipe->kind) {
    case KN_RECIPE_UNION: return KN_MIN(first->entries + second->entries, recipe->rows * recipe->columns);
    case KN_RECIPE_INTERSECTION: return KN_MIN(first->entries, second->entries);
    case KN_RECIPE_BROADCAST:
        return first->entries * (first->rows == recipe->rows ? 1 : recipe->rows) *
               (first->columns == recipe->columns ? 1 : recipe->columns);
    default: return first->entries;
    }
}

kn_pattern kn_derive_pattern(kn_workshop *shop, const kn_recipe *recipe, const kn_pattern *first,
                             const kn_pattern *second, const void **tables) {
    derivation d = {recipe->kind,
                    first,
                    second,
                    {recipe->rows, recipe->columns, most_entries(recipe, first, second)},
                    recipe->is_turned};
    d.made.is_wide = first->is_wide || second->is_wide || KN_MAX(d.made.entries, recipe->columns) > INT32_MAX;
    if (!first->pointers || !second->pointers) return d.made;
    d.starts = kn_workshop_take(shop, recipe->rows + 1, sizeof *d.starts);
    memset(d.starts, 0, (size_t)(recipe->rows + 1) * sizeof *d.starts);
    if (recipe->kind == KN_RECIPE_UNION || recipe->kind == KN_RECIPE_INTERSECTION)
        d.moves = kn_workshop_take(shop, first->entries + second->entries, sizeof *d.moves);
    run_pass(shop, &d);
    void *pointers = kn_workshop_take(shop, recipe->rows + 1, kn_index_size(&d.made));
    for (int64_t row = 0; row <= recipe->rows; row++) {
        d.starts[row] += row ? d.starts[row - 1] : 0;
        kn_set_index(pointers, d.made.is_wide, row, d.starts[row]);
    }
    d.made.entries = d.starts[recipe->rows];
    d.made.pointers = pointers;
    d.made.indices = d.indices = kn_workshop_take(shop, d.made.entries, kn_index_size(&d.made));
    for (int side = 0; side < 2; side++) {
        if (recipe->needs_origins[side])
            tables[KN_TABLE_FIRST_ORIGINS + side] = d.origins[side] =
                kn_workshop_take(shop, d.made.entries, kn_index_size(&d.made));
    }
    run_pass(shop, &d);
    return d.made;
}
