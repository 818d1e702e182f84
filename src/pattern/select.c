/* Picks rows or columns of a sparse matrix, with their values. Only what is read is checked, so picking rows
 * costs nothing for the others. Both count the result's entries first, and then copy them. */
#include "pattern/pattern.h"

void kn_sum_lengths(int64_t *starts, int64_t count) {
    starts[0] = 0;
    for (int64_t i = 0, sum = 0; i < count; i++) {
        /* A list may repeat a long line until the result's size, at up to 16 bytes an entry, overflows. */
        if (starts[i + 1] > INT64_MAX / 16 - sum) kn_check(kn_fail_memory(SIZE_MAX));
        starts[i + 1] = sum += starts[i + 1];
    }
}

void kn_allocate_matrix(kn_workshop *shop, kn_matrix *matrix, int64_t entries) {
    kn_pattern *pattern = &matrix->pattern;
    pattern->entries = entries;
    pattern->is_wide |= entries > INT32_MAX;
    pattern->pointers = kn_workshop_take(shop, pattern->rows + 1, kn_index_size(pattern));
    pattern->indices = kn_workshop_take(shop, entries, kn_index_size(pattern));
    matrix->values = kn_workshop_take(shop, entries, matrix->value_size);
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
    kn_matrix made = without_arrays(recipe, from, 0);
    return (recipe->kind == KN_RECIPE_ROWS ? kn_pick_rows : kn_pick_columns)(shop, from, recipe->slice,
                                                                             listed, made, owner);
}
