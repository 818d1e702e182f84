/* How a sparse matrix's rows are shared among tasks. */
#include "pattern/pattern.h"
#include "tests/support/suite.h"
#include "tuning/tuning.h"

#include <math.h>
#include <stdlib.h>

enum { THREADS = 64, ROW_WORK = 4 };

static int64_t power_law(int64_t row) {
    return (int64_t)(400000 / pow((double)row + 1, 1.1)) + 1;
}

static int64_t one_full_row(int64_t row) {
    return row == 77 ? 1000000 : row % 2;
}

static int64_t equal_rows(int64_t row) {
    return 10000 + row % 3;
}

static const struct {
    int64_t rows;
    int64_t (*length)(int64_t row);
    bool is_cut;
} matrices[] = {
    {200000, power_law, true}, {1000, one_full_row, true}, {100, equal_rows, true}, {256, equal_rows, false}};

/* With no stealing, each thread gets an equal run of the tasks. */
START_TEST(threads_get_even_loads) {
    int64_t rows = matrices[_i].rows, *pointers = calloc(rows + 1, sizeof *pointers);
    ck_assert_ptr_nonnull(pointers);
    for (int64_t row = 0; row < rows; row++) pointers[row + 1] = pointers[row] + matrices[_i].length(row);
    kn_pattern pattern = {rows, 1000000, pointers[rows], pointers, .is_wide = true};
    kn_workshop shop = {kn_pool_new(0), 1, .thresholds = &kn_default_tuning.thresholds};
    const void *tables[KN_TABLE_COUNT] = {0};
    kn_pattern_facts facts;
    kn_share_work(&shop, &pattern, &(kn_recipe){.weight = 1}, tables, &facts);

    const int64_t(*bounds)[2] = tables[KN_TABLE_TASKS + KN_SHARE_FINELY];
    int64_t tasks = facts.tasks[KN_SHARE_FINELY].count;
    ck_assert_int_eq(facts.longest_cut > 0, matrices[_i].is_cut);
    ck_assert_int_eq(bounds[tasks][1], pattern.entries);
    double even = (double)(pattern.entries + ROW_WORK * facts.segments) / THREADS;
    for (int thread = 0; thread < THREADS; thread++) {
        const int64_t *first = bounds[tasks * thread / THREADS],
                      *end = bounds[tasks * (thread + 1) / THREADS];
        ck_assert_double_eq_tol((double)(end[1] - first[1] + ROW_WORK * (end[0] - first[0])), even,
                                0.15 * even);
    }
    kn_workshop_close(&shop);
    kn_pool_release(shop.pool);
    free(pointers);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("tasks");
    TCase *balance = tcase_create("balance");
    tcase_add_loop_test(balance, threads_get_even_loads, 0, KN_COUNT(matrices));
    suite_add_tcase(suite, balance);
    return suite;
}
