/* A schedule may unroll several loops, as a register block does. A trial rule unrolls them at random. */
#include "tests/plan/trial.h"

static uint64_t seed;
static int most_unrolled_loops;

/* Only a vector has a mask, so the steps of an unrolled sum must fit each tile exactly. */
static bool can_unroll(const kn_nest *nest, const kn_loop *loop, int copies) {
    int64_t shortest = kn_shortest_tile(nest, loop->axis), longest = kn_longest_tile(nest, loop->axis);
    bool adds_up = nest->stage->axes[loop->axis].reduced && kn_adds_up(nest->stage);
    bool has_blocks = &nest->loops[kn_outer_loop(nest, loop->axis)] != loop;
    return loop->kind == KN_LOOP_SERIAL && loop->size == 1 && loop->axis != kn_vector_axis(nest) &&
           !has_blocks && shortest >= copies && kn_copy_count(nest) * copies <= KN_MAX_UNROLL &&
           (!adds_up || (shortest % copies == 0 && longest % copies == 0));
}

static void unroll_at_random(kn_nest *nest) {
    for (int at = nest->first_body - 1; at >= nest->first_stepping; at--) {
        kn_loop *loop = &nest->loops[at];
        int copies = (int)test_random_between(&seed, 2, 3);
        if (!can_unroll(nest, loop, copies)) continue;
        bool adds_up = nest->stage->axes[loop->axis].reduced && kn_adds_up(nest->stage);
        loop->tail = adds_up ? KN_TAIL_NONE : KN_TAIL_OVERLAP;
        kn_unroll(nest, loop->axis, copies, NULL);
    }
    most_unrolled_loops = KN_MAX(most_unrolled_loops, nest->loop_count - 1 - nest->first_body);
}

/* Each takes x of shape (a, b, 1, d), y of shape (a, 1, c, d), and indices of shape (a, b, c). */
static const char *const texts[] = {
    "x * y",
    "sum(x * y, axis=3)",
    "sum(x * y, axis=0)",
    "sum(x * y, axis=(1, 2))",
    "x * y, sum(x * y, axis=(0, 3))",
    "max(x + y, axis=1), argmin(x + y, axis=1)",
    "argmax(x * y)",
    "prod(sign(x * y + 0.5), axis=(0, 2))",
    "any(x * y > 3, axis=(1, 3))",
    "x * y + arange(x.shape[1]).astype(float32)[:, None, None]",
    "x * y[0, 0][i]",
    "sum(x * y[0, 0][i], axis=2)",
};

START_TEST(several_unrolled_loops_keep_the_results) {
    seed = (uint64_t)_i;
    most_unrolled_loops = 0;
    const char *text = texts[_i];
    for (int mode = 0; mode < mode_count(); mode++) {
        use_mode(mode);
        int64_t a = test_random_between(&seed, 3, 7), b = 6, c = mode % 2 ? 12 : 6;
        int64_t d = test_random_between(&seed, 17, 70);
        trial unrolled = {text, {F32(a, b, 1, d), F32(a, 1, c, d), I32(a, b, c)}, unroll_at_random};
        if (!strstr(text, "[i]")) unrolled.inputs[2].shape = NULL;
        assert_rule_keeps_results(&unrolled);
        ck_assert_uint_eq(stats_of(test_context()).unproved, 0);
    }
    ck_assert_int_ge(most_unrolled_loops, 2);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("unrolling");
    tcase_add_loop_test(add_case(suite, "unrolling"), several_unrolled_loops_keep_the_results, 0,
                        COUNT_OF(texts));
    return suite;
}
