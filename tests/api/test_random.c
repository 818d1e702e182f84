/* Seeded random programs against the naive evaluator, with every operand against a guard page.
 *
 * KERNA_TEST_CASES sets how many run, and KERNA_TEST_FIRST the number of the first. KERNA_TEST_VERBOSE prints
 * each before it runs, which is how to see one that crashes. */
#include "tests/api/fixture.h"
#include "tests/api/recipes.h"

#include <stdlib.h>

/* Each extent is drawn from a range. */
typedef struct {
    int rank;
    int64_t ranges[4][2];
} shape_family;

/* Their number is prime to the number of recipes, so that counting up meets every pair. */
static const shape_family families[] = {
    {0},
    {3, {{0, 2}, {0, 5}, {1, 20}}},
    {1, {{1, 300}}},
    {1, {{100000, 400000}}},
    {2, {{3000, 30000}, {2, 16}}},
    {2, {{2, 16}, {3000, 30000}}},
    {2, {{17, 140}, {17, 140}}},
    {2, {{300, 600}, {300, 600}}},
    {2, {{256, 256}, {1024, 1024}}},
    {3, {{20, 60}, {20, 90}, {17, 70}}},
    {4, {{8, 40}, {10, 50}, {13, 14}, {13, 14}}},
    {4, {{20, 90}, {20, 90}, {2, 5}, {2, 5}}},
    {KERNA_MAX_RANK},
};

/* At least 8 MiB of float32, where kernels stream. */
static const shape_family large_families[] = {
    {2, {{1450, 1550}, {1450, 1550}}},
    {2, {{700000, 720000}, {3, 4}}},
    {2, {{5, 16}, {420000, 430000}}},
    {3, {{290, 300}, {90, 99}, {81, 90}}},
};

static shape random_shape(test_case *self, const shape_family *family) {
    shape result = {family->rank};
    for (int axis = 0; axis < result.rank; axis++)
        result.extents[axis] = result.rank == KERNA_MAX_RANK
                                   ? 1
                                   : case_random(self, family->ranges[axis][0], family->ranges[axis][1]);
    for (int i = 0; result.rank == KERNA_MAX_RANK && i < 9; i++)
        result.extents[case_random(self, 0, KERNA_MAX_RANK - 1)]++;
    return result;
}

/* Draws again until the recipe gives something that can be checked. */
static void check_recipe(int number, const shape_family *family, kerna_dtype dtype) {
    for (uint64_t attempt = 0; attempt < 100; attempt++) {
        test_case self = {.seed = (uint64_t)number + (attempt << 32)};
        self.layouts = (layout_kind)case_random(&self, LAYOUT_PLAIN, LAYOUT_ANY);
        shape extents = random_shape(&self, family);
        recipes[number % recipe_count](&self,
                                       case_input(&self, dtype ? dtype : random_dtype(&self), &extents));
        if (self.output_count > 0) check_case(&self);
        case_free(&self);
        if (self.output_count > 0) return;
    }
    ck_abort_msg("no program could be checked");
}

START_TEST(every_recipe_on_every_family_of_shapes) {
    check_recipe(_i, &families[_i % (int)COUNT_OF(families)], KERNA_DTYPE_NONE);
}

START_TEST(large_operands) {
    check_recipe(_i, &large_families[_i % (int)COUNT_OF(large_families)], KERNA_FLOAT32);
}

/* The short axis is broadcast, kept and reduced. */
START_TEST(every_short_inner_axis) {
    test_case self = {.seed = (uint64_t)_i, .layouts = LAYOUT_PLAIN};
    int64_t rows = case_random(&self, 5000, 20000);
    kerna_dtype dtype = (kerna_dtype[]){KERNA_FLOAT32, KERNA_UINT8, KERNA_FLOAT64, KERNA_INT16}[_i % 4];
    shape extents = {2, {rows, _i}};
    node scaled = case_map(&self, MULTIPLY, case_input(&self, dtype, &extents),
                           case_input(&self, dtype, &(shape){2, {rows, 1}}));
    case_output(&self, case_map(&self, ADD, scaled, case_input(&self, dtype, &(shape){1, {_i}})));
    case_output(&self, case_reduce(&self, SUM, case_input(&self, dtype, &extents), 1, false));
    case_output(&self,
                case_reduce(&self, _i % 3 ? SUM : ARGMAX, case_input(&self, dtype, &extents), 2, false));
    ck_assert_int_eq(self.output_count, 3);
    check_case(&self);
    case_free(&self);
}

/* The loop's index is the set of axes. */
START_TEST(every_set_of_reduced_axes) {
    test_case self = {.seed = (uint64_t)_i, .layouts = LAYOUT_PLAIN};
    node x = case_input(&self, KERNA_FLOAT32, &(shape){4, {37, 45, 13, 13}});
    case_output(&self, case_reduce(&self, SUM, x, (uint32_t)_i, false));
    check_case(&self);
    case_free(&self);
}

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

Suite *test_suite(void) {
    int first = setting("KERNA_TEST_FIRST", 0);
    int count = setting("KERNA_TEST_CASES", recipe_count * (int)COUNT_OF(families));
    Suite *suite = suite_create("random");
    tcase_add_loop_test(add_case(suite, "recipes"), every_recipe_on_every_family_of_shapes, first,
                        first + count);
    tcase_add_loop_test(add_case(suite, "large"), large_operands, first,
                        first + count / (int)COUNT_OF(families));
    TCase *sweeps = add_case(suite, "sweeps");
    tcase_add_loop_test(sweeps, every_short_inner_axis, 2, 17);
    tcase_add_loop_test(sweeps, every_set_of_reduced_axes, 1, 16);
    return suite;
}
