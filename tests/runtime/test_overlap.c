#include "runtime/overlap.h"
#include "support/arena.h"
#include "tests/support/suite.h"

enum { MEMORY = 2048, MAX_RANK = 4, TRIALS = 30000 };

typedef struct view {
    int64_t offset;
    kerna_dtype dtype;
    int rank;
    int64_t shape[KERNA_MAX_RANK], strides[KERNA_MAX_RANK];
} view;

static kerna_array describe(const view *view) {
    return (kerna_array){(void *)(uintptr_t)view->offset, view->dtype, view->rank, view->shape,
                         view->strides};
}

static bool views_overlap(const view *a, const view *b) {
    kerna_array first = describe(a), second = describe(b);
    return kn_arrays_overlap(&first, &second);
}

static bool view_overlaps_itself(const view *view) {
    kerna_array array = describe(view);
    return kn_overlaps_itself(&array);
}

static view random_view(uint64_t *seed) {
    const kerna_dtype dtypes[] = {KERNA_INT8, KERNA_INT16, KERNA_FLOAT32, KERNA_FLOAT64};
    view view = {.dtype = dtypes[test_random(seed) % 4]};
    int64_t unit = test_random(seed) % 2 ? 1 : (int64_t)kerna_dtype_size(view.dtype);
    view.offset = MEMORY / 2 + test_random_between(seed, -48 / unit, 48 / unit) * unit;
    view.rank = (int)test_random_between(seed, 0, MAX_RANK);
    for (int axis = 0; axis < view.rank; axis++) {
        view.shape[axis] = test_random(seed) % 30 ? test_random_between(seed, 1, 5) : 0;
        view.strides[axis] = test_random_between(seed, -56 / unit, 56 / unit) * unit;
    }
    return view;
}

static void count_uses(const view *view, int axis, int *uses) {
    if (axis == view->rank)
        for (size_t byte = 0; byte < kerna_dtype_size(view->dtype); byte++) uses[byte]++;
    else
        for (int64_t i = 0; i < view->shape[axis]; i++)
            count_uses(view, axis + 1, uses + i * view->strides[axis]);
}

START_TEST(small_views_match_a_count_of_their_bytes) {
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        view a = random_view(&seed), b = random_view(&seed);
        int by_a[MEMORY] = {0}, by_b[MEMORY] = {0};
        count_uses(&a, 0, by_a + a.offset);
        count_uses(&b, 0, by_b + b.offset);
        bool shared = false, repeated = false;
        for (int byte = 0; byte < MEMORY; byte++) {
            shared |= by_a[byte] && by_b[byte];
            repeated |= by_a[byte] > 1;
        }
        if (views_overlap(&a, &b) != shared) ck_abort_msg("trial %d: overlap should be %d", trial, shared);
        if (view_overlaps_itself(&a) != repeated)
            ck_abort_msg("trial %d: self should be %d", trial, repeated);
    }
}

enum { N = 1000000, ROW = 4 * N };

/* Views of a float32 vector x, or of a matrix m of N by N. */
static const struct {
    const char *name;
    view a, b;
    bool overlap;
} large_cases[] = {
    {"x[::2], x[1::2]", {0, KERNA_FLOAT32, 1, {N}, {8}}, {4, KERNA_FLOAT32, 1, {N}, {8}}, false},
    {"x[::4], x[1::6]", {0, KERNA_FLOAT32, 1, {N}, {16}}, {4, KERNA_FLOAT32, 1, {N}, {24}}, false},
    {"x[::4], x[2::6]", {0, KERNA_FLOAT32, 1, {N}, {16}}, {8, KERNA_FLOAT32, 1, {N}, {24}}, true},
    {"x[:N], x[N:]", {0, KERNA_FLOAT32, 1, {N}, {4}}, {ROW, KERNA_FLOAT32, 1, {N}, {4}}, false},
    {"x[:N], x[N::-1]", {0, KERNA_FLOAT32, 1, {N}, {4}}, {ROW, KERNA_FLOAT32, 1, {N}, {-4}}, true},
    {"m[:, :9], m[:, 9:].T",
     {0, KERNA_FLOAT32, 2, {N, 9}, {ROW, 4}},
     {36, KERNA_FLOAT32, 2, {N - 9, N}, {4, ROW}},
     false},
    {"m[:, :10], m[:, 9:]",
     {0, KERNA_FLOAT32, 2, {N, 10}, {ROW, 4}},
     {36, KERNA_FLOAT32, 2, {N, N - 9}, {ROW, 4}},
     true},
    {"m[::2, ::2], m[::3, 1::2]",
     {0, KERNA_FLOAT32, 2, {N / 2, N / 2}, {2 * ROW, 8}},
     {4, KERNA_FLOAT32, 2, {N / 3, N / 2}, {3 * ROW, 8}},
     false},
    {"m.diagonal()[:9999], m[1:, 0]",
     {0, KERNA_FLOAT32, 1, {9999}, {ROW + 4}},
     {ROW, KERNA_FLOAT32, 1, {N - 1}, {ROW}},
     false},
};

START_TEST(large_everyday_views_are_exact) {
    const view *a = &large_cases[_i].a, *b = &large_cases[_i].b;
    ck_assert_msg(views_overlap(a, b) == large_cases[_i].overlap, "%s", large_cases[_i].name);
    ck_assert_msg(views_overlap(b, a) == large_cases[_i].overlap, "%s, swapped", large_cases[_i].name);
    ck_assert(!view_overlaps_itself(a) && !view_overlaps_itself(b));
}

/* A subset sum over 64 strides, which a full search would not finish. */
START_TEST(contrived_strides_end_with_a_safe_answer) {
    uint64_t seed = 2;
    view a = {.dtype = KERNA_INT8, .rank = KERNA_MAX_RANK}, b = a;
    for (int axis = 0; axis < KERNA_MAX_RANK; axis++) {
        a.shape[axis] = b.shape[axis] = 2;
        a.strides[axis] = test_random_between(&seed, 1LL << 50, 1LL << 51);
        b.strides[axis] = test_random_between(&seed, 1LL << 50, 1LL << 51);
        b.offset += axis % 2 ? a.strides[axis] : -b.strides[axis];
    }
    ck_assert(views_overlap(&a, &b));
}

START_TEST(strides_that_overflow_count_as_overlap) {
    const int64_t strides[] = {INT64_MAX, INT64_MIN, INT64_MAX / 2};
    view vast = {.dtype = KERNA_INT8, .rank = 2, .shape = {2, 3}, .strides = {strides[_i], strides[_i]}};
    ck_assert(views_overlap(&vast, &vast) && view_overlaps_itself(&vast));
    vast.shape[0] = vast.shape[1] = 1;
    ck_assert(!view_overlaps_itself(&vast));
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("overlap");
    tcase_add_test(tests, small_views_match_a_count_of_their_bytes);
    tcase_add_loop_test(tests, large_everyday_views_are_exact, 0, KN_COUNT(large_cases));
    tcase_add_test(tests, contrived_strides_end_with_a_safe_answer);
    tcase_add_loop_test(tests, strides_that_overflow_count_as_overlap, 0, 3);
    return test_suite_of("overlap", tests);
}
