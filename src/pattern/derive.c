/* Makes the patterns of results: counts each row's entries, and then fills them in. */
#include "pattern/pattern.h"

typedef struct derivation {
    kn_recipe_kind kind;
    const kn_pattern *first, *second;
    kn_pattern made;
    int64_t *starts; /* for each row: at first its length, one place further on */
    void *indices;   /* NULL while counting */
} derivation;

static inline void put(const derivation *d, int64_t at, int64_t column) {
    if (d->indices) kn_set_index(d->indices, d->made.is_wide, at, column);
}

/* These put a row's columns from `at` on, and return where they end. */
static int64_t merge_row(const derivation *d, int64_t row, int64_t at) {
    const kn_pattern first = *d->first, second = *d->second;
    int64_t a = kn_row_start(&first, row), a_end = kn_row_start(&first, row + 1);
    int64_t b = kn_row_start(&second, row), b_end = kn_row_start(&second, row + 1);
    bool is_union = d->kind == KN_RECIPE_UNION;
    while (a < a_end && b < b_end) {
        int64_t x = kn_column_of(&first, a), y = kn_column_of(&second, b);
        if (is_union || x == y) put(d, at++, KN_MIN(x, y));
        a += x <= y;
        b += y <= x;
    }
    while (is_union && a < a_end) put(d, at++, kn_column_of(&first, a++));
    while (is_union && b < b_end) put(d, at++, kn_column_of(&second, b++));
    return at;
}

static int64_t broadcast_row(const derivation *d, int64_t row, int64_t at) {
    int64_t from = d->first->rows == 1 ? 0 : row, start = kn_row_start(d->first, from);
    int64_t count = kn_row_start(d->first, from + 1) - start;
    bool repeats = d->first->columns != d->made.columns;
    count *= repeats ? d->made.columns : 1;
    for (int64_t i = 0; d->indices && i < count; i++)
        put(d, at + i, repeats ? i : kn_column_of(d->first, start + i));
    return at + count;
}

static void make_rows(void *job, int thread, int64_t begin, int64_t end) {
    const derivation *d = job;
    for (int64_t row = begin; row < end; row++) {
        int64_t stop = (d->kind == KN_RECIPE_BROADCAST ? broadcast_row
                                                       : merge_row)(d, row, d->indices ? d->starts[row] : 0);
        if (!d->indices) d->starts[row + 1] = stop;
    }
    (void)thread;
}

/* Its second run uses up the starts. */
static void transpose(const derivation *d) {
    for (int64_t row = 0; row < d->first->rows; row++) {
        for (int64_t entry = kn_row_start(d->first, row); entry < kn_row_start(d->first, row + 1); entry++)
            put(d, d->starts[kn_column_of(d->first, entry) + !d->indices]++, row);
    }
}

static void run_pass(kn_workshop *shop, derivation *d) {
    if (d->kind == KN_RECIPE_TRANSPOSE)
        transpose(d);
    else
        kn_workshop_spread(shop, d->made.rows, 4 * (d->made.entries + d->made.rows), make_rows, d);
}

static int64_t most_entries(const kn_recipe *recipe, const kn_pattern *first, const kn_pattern *second) {
    switch (recipe->kind) {
    case KN_RECIPE_UNION: return first->entries + second->entries;
    case KN_RECIPE_INTERSECTION: return KN_MIN(first->entries, second->entries);
    case KN_RECIPE_BROADCAST:
        return first->entries * (first->rows == recipe->rows ? 1 : recipe->rows) *
               (first->columns == recipe->columns ? 1 : recipe->columns);
    default: return first->entries;
    }
}

kn_pattern kn_derive_pattern(kn_workshop *shop, const kn_recipe *recipe, const kn_pattern *first,
                             const kn_pattern *second) {
    derivation d = {
        recipe->kind, first, second, {recipe->rows, recipe->columns, most_entries(recipe, first, second)}};
    d.made.is_wide = first->is_wide || second->is_wide || KN_MAX(d.made.entries, recipe->columns) > INT32_MAX;
    if (!first->pointers || !second->pointers) return d.made;
    d.starts = kn_workshop_take(shop, recipe->rows + 1, sizeof *d.starts);
    memset(d.starts, 0, (size_t)(recipe->rows + 1) * sizeof *d.starts);
    run_pass(shop, &d);
    void *pointers = kn_workshop_take(shop, recipe->rows + 1, kn_index_size(&d.made));
    for (int64_t row = 0; row <= recipe->rows; row++) {
        d.starts[row] += row ? d.starts[row - 1] : 0;
        kn_set_index(pointers, d.made.is_wide, row, d.starts[row]);
    }
    d.made.entries = d.starts[recipe->rows];
    d.made.pointers = pointers;
    d.made.indices = d.indices = kn_workshop_take(shop, d.made.entries, kn_index_size(&d.made));
    run_pass(shop, &d);
    return d.made;
}
