/* Pins the planner's choices. The suites of the API check the results. */
#include "api/call.h"
#include "tests/support/suite.h"

#define ARRAY(dtype, ...)                                                                                    \
    {                                                                                                        \
        NULL, dtype, KN_COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]) {                                     \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }
#define F32(...) ARRAY(KERNA_FLOAT32, __VA_ARGS__)
#define PLAN(text, ...) plan(text, (kerna_array[]){__VA_ARGS__})

#define SOFTMAX "e = exp(x - max(x, axis=-1, keepdims=True)); e / sum(e, axis=-1, keepdims=True)"

static kerna_context *context;
static kerna_call *call;

static void use_context(const char *target, const char *kind) {
    kerna_context_free(context);
    kerna_options options = {sizeof options, .target = target, .plan = kind};
    ck_assert_int_eq(kerna_context_new(&options, &context), KERNA_OK);
}

static void set_up(void) {
    use_context("x86-64-v3", "specialized");
}

static void tear_down(void) {
    kerna_call_free(call);
    kerna_context_free(context);
    call = NULL;
    context = NULL;
}

static const kn_plan *plan_into(const char *text, const kerna_array *inputs, const kerna_array *outputs) {
    kerna_program *program = NULL;
    kerna_call_free(call);
    ck_assert_msg(kerna_parse(context, text, &program) == KERNA_OK, "%s", kerna_last_error());
    kerna_status status =
        kerna_prepare(program, inputs, program->input_count, outputs, program->output_count, &call);
    ck_assert_msg(status == KERNA_OK, "%s", kerna_last_error());
    kerna_program_free(program);
    return &call->plan;
}

static const kn_plan *plan(const char *text, const kerna_array *inputs) {
    return plan_into(text, inputs, NULL);
}

static size_t step_count(const kn_plan *made) {
    size_t count = 0;
    for (size_t i = 0; i < made->wave_count; i++) count += made->waves[i].step_count;
    return count;
}

static const kn_stage_form *first_stage(const kn_plan *made) {
    return made->waves[0].steps[0].kernel->form.stages;
}

static int count_in_form(const kn_form *form, kn_op op) {
    int count = 0;
    for (const kn_stage_form *stage = form->stages; stage < form->stages + form->stage_count; stage++) {
        for (int i = 0; i < stage->term_count; i++)
            count += stage->terms[i].kind == KN_TERM_OPERATION && stage->terms[i].op == op;
    }
    return count;
}

static int count_of(const kn_plan *made, kn_op op) {
    int count = 0;
    for (size_t i = 0; i < made->kernel_count; i++) count += count_in_form(&made->kernels[i]->form, op);
    return count;
}

static bool streams_stores(const kn_stage_form *stage) {
    return kn_run_of(stage, stage->results[0].access);
}

static void assert_fused(const kn_plan *made) {
    ck_assert_uint_eq(step_count(made), 1);
    ck_assert_uint_eq(made->temporary_bytes, 0);
    ck_assert_uint_le(made->scratch_bytes, 1 << 20);
    ck_assert_int_ge(made->waves[0].task_count, 16);
}

START_TEST(contiguous_axes_merge) {
    ck_assert_int_eq(first_stage(PLAN("a + b", F32(20, 30, 40), F32(20, 30, 40)))->rank, 1);
    ck_assert_int_eq(first_stage(PLAN("a.T + 1", F32(20, 30, 40)))->rank, 1);
    ck_assert_int_eq(first_stage(PLAN("a + b", F32(20, 30, 40), F32(20, 1, 1)))->rank, 2);
    ck_assert_int_eq(first_stage(PLAN("sum(a[::-1, ::-1])", F32(30, 40)))->rank, 1);
}
END_TEST

START_TEST(only_large_outputs_bypass_the_cache) {
    ck_assert(streams_stores(first_stage(PLAN("a + b", F32(1000, 10000), F32(1000, 1)))));
    ck_assert(streams_stores(first_stage(PLAN("a + b", F32(100000, 169), F32(100000, 1)))));
    ck_assert(!streams_stores(first_stage(PLAN("a + b", F32(2000, 1000), F32(2000, 1)))));
}
END_TEST

static kn_tactic_set tactics_of(const kn_plan *made) {
    return made->waves[0].tactics;
}

START_TEST(every_target_leaves_the_moving_of_large_operands_to_tactics) {
    use_context(_i ? "x86-64-v4" : "x86-64-v3", "specialized");
    ck_assert_uint_eq(tactics_of(PLAN("sum(a, axis=1)", F32(2000, 10000))),
                      1 << KN_TACTIC_STREAMS | 1 << KN_TACTIC_PREFETCH);
    ck_assert_uint_eq(tactics_of(PLAN("a * b", F32(4000, 1), F32(1, 2500))), 1 << KN_TACTIC_STORES);
    ck_assert(tactics_of(PLAN("t[i]", F32(1000000, 64), ARRAY(KERNA_INT32, 1000))) & 1 << KN_TACTIC_PICKS);
    ck_assert_uint_eq(tactics_of(PLAN("a + b", F32(128, 512), F32(512))), 0);
}
END_TEST

START_TEST(small_work_stays_on_the_caller) {
    ck_assert(!PLAN("a + b", F32(8, 16), F32(16))->is_parallel);
    ck_assert(PLAN("a + b", F32(800, 1600), F32(1600))->is_parallel);
}
END_TEST

START_TEST(every_large_reduction_has_vectors_and_tasks) {
    const char *const programs[] = {"sum(a)",         "sum(a, axis=0)",      "sum(a, axis=1)",
                                    "max(a, axis=2)", "sum(a, axis=(0, 2))", "argmax(a, axis=0)"};
    const kerna_array shapes[] = {F32(200, 300, 400), F32(2, 3, 4000000), F32(4000000, 3, 2),
                                  F32(3, 4000000, 2)};
    for (size_t i = 0; i < KN_COUNT(programs) * KN_COUNT(shapes); i++) {
        const kn_plan *made = plan(programs[i % KN_COUNT(programs)], &shapes[i / KN_COUNT(programs)]);
        ck_assert_msg(kn_body_shape_of(first_stage(made)).lanes >= 8 && made->waves[0].task_count >= 8,
                      "case %zu", i);
    }
}
END_TEST

START_TEST(short_axes_fill_whole_vectors) {
    kn_body_shape body = kn_body_shape_of(first_stage(PLAN("a * b", F32(100000, 3), F32(100000, 1))));
    ck_assert(body.is_packed && body.copies == 3 && body.lanes >= 8);
    body = kn_body_shape_of(first_stage(PLAN("sum(a, axis=1)", F32(100000, 5))));
    ck_assert(!body.is_packed && body.copies == 5 && body.lanes >= 8);
}
END_TEST

START_TEST(row_programs_are_one_kernel) {
    assert_fused(PLAN(SOFTMAX, F32(8192, 1024)));
    ck_assert_int_eq(count_of(&call->plan, KN_OP_EXP), 1);
    assert_fused(PLAN(SOFTMAX, F32(16, 12, 128, 128)));
    assert_fused(PLAN(SOFTMAX, F32(1000000, 10)));
    assert_fused(PLAN("d = x - mean(x, axis=-1, keepdims=True)\n"
                      "d / sqrt(mean(d * d, axis=-1, keepdims=True) + 1e-5) * g + b",
                      F32(8192, 1024), F32(1024), F32(1024)));
    assert_fused(PLAN("sum(a * b, 1) / sqrt(sum(a * a, 1) * sum(b * b, 1))", F32(9000, 300), F32(9000, 300)));
}
END_TEST

START_TEST(a_nested_reduction_never_builds_its_broadcast) {
    const char *nearest = "argmin(sum((p[:, None, :] - c[None]) ** 2, axis=-1), axis=1)";
    assert_fused(PLAN(nearest, F32(100000, 16), F32(20, 16)));
    /* With many centres, a transposed copy of those is all that it keeps. */
    ck_assert_uint_eq(PLAN(nearest, F32(100000, 16), F32(64, 16))->temporary_bytes, 64 * 16 * sizeof(float));
}
END_TEST

START_TEST(a_norm_of_a_sum_is_one_kernel) {
    assert_fused(PLAN("h = x + r; (h - mean(h, axis=-1)[:, None]) / sqrt(var(h, axis=-1)[:, None] + 1e-5)",
                      F32(8192, 768), F32(8192, 768)));
}
END_TEST

START_TEST(softmax_down_columns_keeps_no_copy) {
    const kn_plan *made = PLAN(
        "e = exp(x - max(x, axis=0, keepdims=True)); e / sum(e, axis=0, keepdims=True)", F32(4096, 2048));
    ck_assert_uint_lt(made->temporary_bytes, 4096 * 2048 * sizeof(float) / 20);
}
END_TEST

START_TEST(a_transposed_operand_needs_only_a_panel) {
    assert_fused(PLAN("a + b.T", F32(4096, 4096), F32(4096, 4096)));
    ck_assert_int_eq(call->plan.kernels[0]->form.stage_count, 2);
}
END_TEST

START_TEST(gathered_rows_are_never_built) {
    assert_fused(PLAN("sum(t[i], axis=1)", F32(1000000, 64), ARRAY(KERNA_INT32, 8192, 32)));
    assert_fused(PLAN("t[order[i] % 1000] * 2", F32(1000, 64), ARRAY(KERNA_INT64, 1000000),
                      ARRAY(KERNA_INT32, 65536)));
}
END_TEST

START_TEST(work_on_a_table_is_done_on_the_fetched_rows) {
    const char *const programs[] = {"exp(t)[i]", "u = exp(t); u[i] + u[i + 1]", "sum(t, axis=1)[i]",
                                    "(t / max(t, axis=1, keepdims=True))[i]", "log(t.T)[:, i]"};
    const int64_t rows = INT64_C(1) << 40;
    const kerna_array tables[] = {F32(rows, 16),
                                  {NULL, KERNA_FLOAT32, 2, (int64_t[]){rows, 16}, (int64_t[]){4, 4 * rows}}};
    for (size_t i = 0; i < KN_COUNT(programs) * KN_COUNT(tables); i++) {
        const kn_plan *made = PLAN(programs[i / 2], tables[i % 2], ARRAY(KERNA_INT64, 10));
        ck_assert_msg(!made->is_parallel && made->temporary_bytes < 4096, "%s", programs[i / 2]);
    }
}
END_TEST

/* A line of a program that makes a new `x` from `x` and `w`. */
static const char *const layers[] = {
    "x = tanh(x @ w)",
    "e = exp(x - max(x, axis=1, keepdims=True)); x = e / sum(e, axis=1, keepdims=True) * w[0]",
    "x = tanh(x + x[::-1] * w[0])",
    "x = concatenate([x[1:] + x[:-1], tanh(x[:1] * w[0])])",
    "e = exp(x * w[0]); x = e / (1 + e)",
};

static double cycles_of_layers(const char *layer, const char *ending, int64_t fetched) {
    kn_arena arena = {0};
    kn_text text = {0};
    for (int i = 0; i < 8; i++) kn_print(&arena, &text, "%s\n", layer);
    kn_print(&arena, &text, "%s", ending);
    double cycles = PLAN(text.items, F32(100000, 64), F32(64, 64), ARRAY(KERNA_INT64, fetched))->cycles;
    kn_arena_free(&arena);
    return cycles;
}

START_TEST(indexing_a_value_at_most_doubles_its_work) {
    const char *const endings[] = {"x[i]", "x[i][:, i[:3]]", "x[i] + x[i + 1], x", "x[i, i] + x[i + 1, i]"};
    const int64_t counts[] = {10, 20000, 100000};
    const char *layer = layers[_i];
    double whole = cycles_of_layers(layer, "x * 2", 1);
    for (size_t i = 0; i < KN_COUNT(endings) * KN_COUNT(counts); i++) {
        const char *ending = endings[i / KN_COUNT(counts)];
        double indexed = cycles_of_layers(layer, ending, counts[i % KN_COUNT(counts)]);
        ck_assert_msg(indexed < 2.5 * whole, "%s: %g cycles, against %g", ending, indexed, whole);
    }
}
END_TEST

START_TEST(parts_of_a_join_go_straight_into_the_result) {
    ck_assert_uint_eq(PLAN("concatenate([exp(a), a * b])", F32(900, 800), F32(800))->temporary_bytes, 0);
    ck_assert_uint_eq(PLAN("stack([exp(a), a * b], axis=1)", F32(900, 800), F32(800))->temporary_bytes, 0);
    ck_assert_uint_eq(PLAN("hstack([sum(a, axis=1), b])", F32(900, 80), F32(800))->temporary_bytes, 0);
}
END_TEST

START_TEST(siblings_share_a_pass) {
    const kn_plan *made = PLAN("mean(a, 0), var(a, 0), a.min(0), a.max(0)", F32(200000, 100));
    ck_assert_uint_eq(step_count(made), 2);
    ck_assert_uint_lt(made->temporary_bytes, 80000000 / 20);
    assert_fused(PLAN("n = 0.9 * m + g; w - n / sqrt(g), n", F32(4000000), F32(4000000), F32(4000000)));
    ck_assert_int_eq(call->plan.kernels[0]->form.stage_count, 1);
}
END_TEST

START_TEST(costly_work_is_not_repeated) {
    const kn_plan *made = PLAN("a * exp(b)", F32(4000, 1000), F32(1000));
    ck_assert_uint_eq(made->wave_count, 2);
    ck_assert_int_eq(count_in_form(&made->waves[1].steps[0].kernel->form, KN_OP_EXP), 0);
    made = PLAN("unused = log(a); exp(a) + exp(a) * 2", F32(1000));
    ck_assert_int_eq(count_of(made, KN_OP_EXP), 1);
    ck_assert_int_eq(count_of(made, KN_OP_LOG), 0);
}
END_TEST

START_TEST(temporaries_reuse_memory) {
    const kn_plan *made = PLAN("x = exp(x); x = exp(x / sum(x)); x = exp(x / sum(x)); x = exp(x / sum(x))\n"
                               "x = exp(x / sum(x)); x = exp(x / sum(x)); x / sum(x)",
                               F32(1000000));
    ck_assert_uint_ge(made->temporary_bytes, 4000000);
    ck_assert_uint_lt(made->temporary_bytes, 9000000);
}
END_TEST

START_TEST(only_a_shifted_overlap_needs_a_temporary) {
    static float memory[100001];
    kerna_array input = F32(100, 1000), output = input;
    input.data = output.data = memory;
    ck_assert_uint_eq(plan_into("x * 2", &input, &output)->temporary_bytes, 0);
    ck_assert_uint_eq(plan_into(SOFTMAX, &input, &output)->temporary_bytes, 0);
    ck_assert_uint_eq(plan_into("x[::-1] * 2", &input, &output)->temporary_bytes, 400000);
    output.data = memory + 1;
    ck_assert_uint_eq(plan_into("x * 2", &input, &output)->temporary_bytes, 400000);
}
END_TEST

START_TEST(unused_work_does_not_defeat_output_in_place) {
    static float memory[100000];
    kerna_array inputs[] = {F32(100, 1000), ARRAY(KERNA_INT64, 10)};
    inputs[0].data = memory;
    const char *const programs[] = {"unused = x[i]; x * 2", "unused = concatenate([x, x]); x * 2",
                                    "(x, x[i])[0] * 2", "x * x[i].shape[0]"};
    for (size_t i = 0; i < KN_COUNT(programs); i++)
        ck_assert_msg(plan_into(programs[i], inputs, inputs)->temporary_bytes == 0, "%s", programs[i]);
}
END_TEST

START_TEST(outputs_of_one_form_share_a_kernel_and_a_wave) {
    kn_arena arena = {0};
    kn_text text = {0};
    for (int i = 0; i < 1000; i++) kn_print(&arena, &text, "a * %d + %d, ", i % 7, i);
    const kn_plan *made = PLAN(text.items, F32(100));
    ck_assert_uint_eq(made->kernel_count, 1);
    ck_assert_uint_eq(made->wave_count, 1);
    ck_assert_uint_eq(step_count(made), 1000);
    kn_arena_free(&arena);
}
END_TEST

START_TEST(a_huge_expression_is_split_into_few_kernels) {
    enum { COUNT = 5000 };
    kn_arena arena = {0};
    kn_text text = {0};
    kerna_array input = F32(1000), *inputs = KN_NEW(&arena, kerna_array, COUNT);
    for (int i = 0; i < COUNT; i++) {
        kn_print(&arena, &text, "%sa%d", i ? " + " : "", i);
        inputs[i] = input;
    }
    const kn_plan *made = plan(text.items, inputs);
    ck_assert_uint_le(made->kernel_count, 4);
    ck_assert_int_le(count_of(made, KN_OP_ADD), 300);
    kn_arena_free(&arena);
}
END_TEST

/* Adds the plan's kernels to a set, and returns its size. */
static size_t collect(kn_arena *arena, kn_map *keys, const kn_plan *made) {
    for (size_t i = 0; i < made->kernel_count; i++)
        *kn_map_at(arena, keys, &made->kernels[i]->key, sizeof(kn_hash)) = 1;
    return keys->count;
}

START_TEST(a_thousand_lengths_need_few_kernels) {
    const char *const programs[] = {"a * 2 + 1", "sum(a)", "argmax(a)", "exp(a)"};
    kn_arena arena = {0};
    kn_map keys = {0};
    for (int64_t i = 1; i <= 1000; i++)
        ck_assert_uint_le(collect(&arena, &keys, PLAN(programs[_i], F32(i + i * i * i / 100))), 20);
    kn_arena_free(&arena);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("plans");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, contiguous_axes_merge);
    tcase_add_test(tests, only_large_outputs_bypass_the_cache);
    tcase_add_loop_test(tests, every_target_leaves_the_moving_of_large_operands_to_tactics, 0, 2);
    tcase_add_test(tests, small_work_stays_on_the_caller);
    tcase_add_test(tests, every_large_reduction_has_vectors_and_tasks);
    tcase_add_test(tests, short_axes_fill_whole_vectors);
    tcase_add_test(tests, row_programs_are_one_kernel);
    tcase_add_test(tests, a_nested_reduction_never_builds_its_broadcast);
    tcase_add_test(tests, a_norm_of_a_sum_is_one_kernel);
    tcase_add_test(tests, softmax_down_columns_keeps_no_copy);
    tcase_add_test(tests, a_transposed_operand_needs_only_a_panel);
    tcase_add_test(tests, gathered_rows_are_never_built);
    tcase_add_test(tests, work_on_a_table_is_done_on_the_fetched_rows);
    tcase_add_loop_test(tests, indexing_a_value_at_most_doubles_its_work, 0, KN_COUNT(layers));
    tcase_add_test(tests, parts_of_a_join_go_straight_into_the_result);
    tcase_add_test(tests, siblings_share_a_pass);
    tcase_add_test(tests, costly_work_is_not_repeated);
    tcase_add_test(tests, temporaries_reuse_memory);
    tcase_add_test(tests, only_a_shifted_overlap_needs_a_temporary);
    tcase_add_test(tests, unused_work_does_not_defeat_output_in_place);
    tcase_add_test(tests, outputs_of_one_form_share_a_kernel_and_a_wave);
    tcase_add_test(tests, a_huge_expression_is_split_into_few_kernels);
    tcase_add_loop_test(tests, a_thousand_lengths_need_few_kernels, 0, 4);
    return test_suite_of("plans", tests);
}
