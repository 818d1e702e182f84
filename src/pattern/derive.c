/* Makes the patterns of results: unions, intersections, masks, broadcasts and transposes.
 *
 * The same code runs twice. The first pass only counts each row's entries. Adding those up tells where each
 * row starts, so in the second pass threads can fill in any rows they like.
 *
 * An entry's origins are the entries of the two operands that lie at the same place, or -1 where an operand
 * has none. Kernels fetch values through them. For one row of a union:
 *
 *     first's columns    1 4           made columns     1  3  4
 *     second's columns   3 4           first origins    0 -1  1
 *                                      second origins  -1  0  1 */
#include "pattern/pattern.h"

typedef struct derivation {
    kn_recipe_kind kind;
    const kn_pattern *first, *second;
    kn_pattern made;
    bool is_turned;   /* the rows of a mask run along the columns of `first` */
    int64_t *starts;  /* Counting leaves row r's length at r + 1, and a running sum makes that its start. */
    uint8_t *moves;   /* of a merge; see loops.h */
    void *indices;    /* NULL while counting */
    void *origins[2]; /* NULL if not wanted */
} derivation;

static inline bool is_counting(const derivation *d) {
    return d->indices == NULL;
}

/* Writes entry `at` of the result, whose origins are `a` and `b`. It does nothing while counting. */
static inline void put(const derivation *d, bool is_wide, int64_t at, int64_t column, int64_t a, int64_t b) {
    if (d->indices) kn_set_index(d->indices, is_wide, at, column);
    if (d->origins[0]) kn_set_index(d->origins[0], is_wide, at, a);
    if (d->origins[1]) kn_set_index(d->origins[1], is_wide, at, b);
}

/* A merge goes by blocks of rows, which have a few thousand entries. Its counting pass records its moves, and
 * the filling pass only follows them. */
static int64_t rows_in_a_block(const derivation *d) {
    enum { ITEMS_IN_A_BLOCK = 4096 };
    return ITEMS_IN_A_BLOCK / ((d->first->entries + d->second->entries) / (d->made.rows + 1) + 1) + 1;
}

static kn_rows block_at(const derivation *d, int64_t block) {
    int64_t rows = rows_in_a_block(d);
    return (kn_rows){KN_MIN(block * rows, d->made.rows), KN_MIN((block + 1) * rows, d->made.rows)};
}

static void merge_block_pairs(void *job, int thread, int64_t begin, int64_t end) {
    const derivation *d = job;
    const kn_index_loops *loops = kn_loops_for(&d->made);
    kn_merge merge = {d->first,      d->second,  d->kind == KN_RECIPE_UNION,    d->moves,
                      d->starts + 1, d->indices, {d->origins[0], d->origins[1]}};
    for (int64_t pair = begin; is_counting(d) && pair < end; pair++)
        loops->find_moves(&merge, block_at(d, 2 * pair), block_at(d, 2 * pair + 1));
    for (int64_t block = 2 * begin; !is_counting(d) && block < 2 * end; block++) {
        kn_rows rows = block_at(d, block);
        loops->follow_moves(&merge, rows.begin, d->starts[rows.begin], d->starts[rows.end]);
    }
    (void)thread;
}

static bool merges(kn_recipe_kind kind) {
    return kind == KN_RECIPE_UNION || kind == KN_RECIPE_INTERSECTION;
}

/* Each function that is named for a row puts that row's entries from `at` on, and returns where they end. */

/* A single row is repeated for every row. The entry of a single column is repeated in every column. */
static int64_t broadcast_row(const derivation *d, int64_t row, int64_t at) {
    int64_t from = d->first->rows == 1 ? 0 : row, start = kn_row_start(d->first, from);
    int64_t count = kn_row_start(d->first, from + 1) - start;
    bool repeats = d->first->columns != d->made.columns;
    if (repeats) count *= d->made.columns;
    for (int64_t i = 0; !is_counting(d) && i < count; i++)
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

/* Keeps the entries of `first` at which the mask, broadcast, has one too. */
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
        int64_t stop = (d->kind == KN_RECIPE_MASK ? mask_row : broadcast_row)(
            d, row, is_counting(d) ? 0 : d->starts[row]);
        if (is_counting(d)) d->starts[row + 1] = stop;
    }
    (void)thread;
}

/* A transpose is shared out in bands of the operand's columns, which are the result's rows. Each band visits
 * its part of every row. So no two threads write to one row of the result, and a band's writes stay in the
 * cache. */
static int64_t band_count(const derivation *d) {
    enum { ENTRIES_IN_A_BAND = 8, MOST_BANDS = 64 };
    return KN_MAX(KN_MIN(d->first->entries / (d->first->rows + 1) / ENTRIES_IN_A_BAND, MOST_BANDS), 2);
}

/* The filling pass uses each row's start as its cursor, so the starts are spent afterwards. */
static void transpose_bands(void *job, int thread, int64_t begin, int64_t end) {
    const derivation d = *(const derivation *)job;
    const kn_pattern from = *d.first;
    int64_t width = from.columns / band_count(&d) + 1;
    for (int64_t low = begin * width; low < end * width; low += width) {
        for (int64_t row = 0; row < from.rows; row++) {
            int64_t start = kn_row_start(&from, row), stop = kn_row_start(&from, row + 1);
            for (int64_t entry = kn_seek_column(from.indices, from.is_wide, start, stop, low); entry < stop;
                 entry++) {
                int64_t column = kn_column_of(&from, entry);
                if (column >= low + width) break;
                if (is_counting(&d))
                    d.starts[column + 1]++;
                else
                    put(&d, d.made.is_wide, d.starts[column]++, row, entry, -1);
            }
        }
    }
    (void)thread;
}

static void run_pass(kn_workshop *shop, derivation *d) {
    enum { WORK_IN_AN_ITEM = 4 };
    int64_t work = WORK_IN_AN_ITEM * (d->made.entries + d->made.rows);
    if (d->kind == KN_RECIPE_TRANSPOSE)
        kn_workshop_spread(shop, band_count(d), work, transpose_bands, d);
    else if (merges(d->kind))
        kn_workshop_spread(shop, d->made.rows / (2 * rows_in_a_block(d)) + 1, work, merge_block_pairs, d);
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

/* The first pass. It gives the result its pointers and its count of entries. */
static void count_entries(kn_workshop *shop, derivation *d) {
    int64_t rows = d->made.rows;
    d->starts = kn_workshop_take(shop, rows + 1, sizeof *d->starts);
    memset(d->starts, 0, (size_t)(rows + 1) * sizeof *d->starts);
    if (merges(d->kind))
        d->moves = kn_workshop_take(shop, d->first->entries + d->second->entries, sizeof *d->moves);
    run_pass(shop, d);
    void *pointers = kn_workshop_take(shop, rows + 1, kn_index_size(&d->made));
    for (int64_t row = 0; row <= rows; row++) {
        if (row > 0) d->starts[row] += d->starts[row - 1];
        kn_set_index(pointers, d->made.is_wide, row, d->starts[row]);
    }
    d->made.entries = d->starts[rows];
    d->made.pointers = pointers;
}

/* The second pass. It gives the result its indices, and makes the tables of origins. */
static void fill_entries(kn_workshop *shop, derivation *d, const kn_recipe *recipe, const void **tables) {
    d->indices = kn_workshop_take(shop, d->made.entries, kn_index_size(&d->made));
    d->made.indices = d->indices;
    for (int side = 0; side < 2; side++) {
        if (!recipe->needs_origins[side]) continue;
        d->origins[side] = kn_workshop_take(shop, d->made.entries, kn_index_size(&d->made));
        tables[KN_TABLE_FIRST_ORIGINS + side] = d->origins[side];
    }
    run_pass(shop, d);
}

kn_pattern kn_derive_pattern(kn_workshop *shop, const kn_recipe *recipe, const kn_pattern *first,
                             const kn_pattern *second, const void **tables) {
    kn_pattern made = {recipe->rows, recipe->columns, most_entries(recipe, first, second)};
    made.is_wide = first->is_wide || second->is_wide || KN_MAX(made.entries, recipe->columns) > INT32_MAX;
    if (!first->pointers || !second->pointers) return made;
    kn_pattern sides[] = {*first, *second};
    for (int i = 0; i < 2 && made.is_wide && merges(recipe->kind); i++)
        sides[i] = kn_widen_pattern(shop, &sides[i]);
    derivation d = {recipe->kind, &sides[0], &sides[1], made, recipe->is_turned};
    count_entries(shop, &d);
    fill_entries(shop, &d, recipe, tables);
    return d.made;
}
