/* Shows that the proof can fail. Each faulty rule here must be caught before its plan runs. */
#include "api/context.h"
#include "runtime/stream.h"
#include "tests/plan/trial.h"

/* The rule's plan is an error in a strict context. In any other, the plainest plan takes its place. */
static void assert_caught(trial faulty, const char *flaw) {
    test_context()->tuning.is_strict = true;
    assert_fails(try_trial(&faulty), KERNA_ERROR_COMPILE, flaw);
    test_context()->tuning.is_strict = false;
    uint64_t before = stats_of(test_context()).unproved;
    assert_rule_keeps_results(&faulty);
    ck_assert_uint_gt(stats_of(test_context()).unproved, before);
}

static kn_loop *vector_steps(kn_nest *nest) {
    return &nest->loops[kn_outer_loop(nest, kn_vector_axis(nest))];
}

static int first_store(const kn_nest *nest) {
    return nest->stage->results.items[0].access;
}

static void stage_run(kn_nest *nest, int at, int store) {
    kn_add_staging(nest, (kn_staging){KN_STAGING_RUN, at, store, .count = 1, .bytes = sizeof(kn_stream)});
}

/* Two rules that were each right alone, and have corrupted memory beside another */

/* It forgets that the parts of a split reduction may be shorter than a cache line. */
static void transpose_whole_lines(kn_nest *nest) {
    if (!nest->stage->fills_panel) return;
    kn_loop *unrolled = kn_last_unrolled(nest);
    unrolled->size = nest->loops[kn_outer_loop(nest, unrolled->axis)].size = KN_LINE_BYTES / sizeof(float);
    kn_choose_tails(nest);
}

START_TEST(a_panel_that_is_wider_than_a_part_is_caught) {
    use_mode(_i);
    assert_caught((trial){"sum(a * b.T)", {F32(23, 30011), F32(30011, 23)}, transpose_whole_lines},
                  "a loop leaves its tile");
}

/* It forgets that a plain store beside a reduction moves along the reduced axis. */
static void stream_every_store(kn_nest *nest) {
    int at = kn_outer_loop(nest, kn_vector_axis(nest));
    KN_EACH(result, nest->stage->results) stage_run(nest, at, result->access);
    kn_insert_loop(nest, at, (kn_loop){KN_LOOP_SERIAL, kn_vector_axis(nest), 128, KN_TAIL_SHORT});
}

START_TEST(a_streamed_store_beside_a_reduction_is_caught) {
    use_mode(_i);
    assert_caught((trial){"x * 2, sum(x, axis=0)", {F32(3, 20000)}, stream_every_store},
                  "a run leaves its stream");
    /* With no plain store, the same rule is right. */
    assert_rule_keeps_results(&(trial){"sum(x, axis=0)", {F32(3, 20000)}, stream_every_store});
    ck_assert_uint_eq(stats_of(test_context()).unproved, 1);
}

/* Loops */

static void drop_tail(kn_nest *nest) {
    vector_steps(nest)->tail = KN_TAIL_NONE;
}

static void repeat_points(kn_nest *nest) {
    vector_steps(nest)->tail = KN_TAIL_OVERLAP;
}

static void double_steps(kn_nest *nest) {
    vector_steps(nest)->size *= 2;
}

static void drop_outer_loop(kn_nest *nest) {
    kn_remove_loop(nest, nest->first_stepping);
}

static void take_three_lanes(kn_nest *nest) {
    kn_set_lanes(nest, 3, 0);
}

static void narrow_to_three_lanes(kn_nest *nest) {
    vector_steps(nest)->narrow_lanes = 3;
}

static void narrow_too_little(kn_nest *nest) {
    kn_set_lanes(nest, 16, 8);
}

static void unroll_too_far(kn_nest *nest) {
    kn_unroll(nest, 0, 2 * KN_MAX_UNROLL, NULL);
}

static void unroll_vector_axis(kn_nest *nest) {
    kn_insert_loop(nest, nest->first_body, (kn_loop){KN_LOOP_UNROLLED, kn_vector_axis(nest), 2});
}

static void cut_through_vectors(kn_nest *nest) {
    kn_insert_loop(nest, nest->first_stepping,
                   (kn_loop){KN_LOOP_SERIAL, kn_vector_axis(nest), kn_lane_count(nest) + 1, KN_TAIL_SHORT});
}

static void swap_outer_loops(kn_nest *nest) {
    if (kn_is_ragged(nest->stage)) kn_move_loop(nest, nest->first_stepping + 1, nest->first_stepping);
}

START_TEST(faulty_loops_are_caught) {
    const struct {
        trial trial;
        const char *flaw;
    } faults[] = {
        {{"-x", {F32(101)}, drop_tail}, "a loop leaves its tile"},
        {{"sum(x)", {F32(101)}, repeat_points}, "a tail that would change a result"},
        {{"-x", {F32(256)}, double_steps}, "steps are not what its body takes"},
        {{"x + y", {F32(5, 40), F32(40)}, drop_outer_loop}, "leave some points out"},
        {{"-x", {F32(99)}, take_three_lanes}, "no vector has that many lanes"},
        {{"-x", {F32(256)}, narrow_to_three_lanes}, "narrow steps do not fit it"},
        {{"-x", {F32(7)}, narrow_too_little}, "a loop leaves its tile"},
        {{"x + y", {F32(64, 40), F32(40)}, unroll_too_far}, "too many copies"},
        {{"-x", {F32(256)}, unroll_vector_axis}, "the loops of a body are out of order"},
        {{"-x", {F32(256)}, cut_through_vectors}, "do not fit inside each other"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) assert_caught(faults[i].trial, faults[i].flaw);
}

/* Tasks */

static void drop_last_task(kn_nest *nest) {
    nest->schedule->task_count--;
}

static void add_tile(kn_nest *nest) {
    nest->loops[0].count += 2;
    nest->schedule->task_count += 2;
}

static void stack_tiles(kn_nest *nest) {
    nest->stage->split_axis = 0;
    nest->stage->accesses.items[first_store(nest)].part_stride = -4;
}

START_TEST(faulty_tasks_are_caught) {
    assert_caught((trial){"-x", {F32(1 << 20)}, drop_last_task}, "the tasks are not one for each tile");
    assert_caught((trial){"-x", {F32(1 << 20)}, add_tile}, "the tiles do not add up to their axis");
    assert_caught((trial){"-x", {F32(1 << 20)}, stack_tiles}, "the tiles of an output overlap");
}

/* Accesses */

static kn_home shifted_home;
static int64_t shift;

static void shift_accesses(kn_nest *nest) {
    KN_EACH(access, nest->stage->accesses) {
        if (access->buffer && access->buffer->home == shifted_home) access->offset += shift;
    }
}

static kerna_array sparse_matrix(void) {
    static int32_t pointers[] = {0, 2, 3, 5}, indices[] = {0, 3, 1, 0, 2};
    static const int64_t shape[] = {3, 4};
    static const kerna_pattern pattern = {KERNA_CSR, KERNA_INT32, 5, pointers, indices};
    return (kerna_array){float_ramp(5, 1, 1), KERNA_FLOAT32, 2, shape, .pattern = &pattern};
}

/* One byte too far, in either direction, is enough. */
START_TEST(shifted_accesses_are_caught) {
    const struct {
        kn_home home;
        trial trial;
        const char *flaw;
    } faults[] = {
        {KN_HOME_INPUT, {"-x[::-1]", {F32(101)}}, "a load leaves its input"},
        {KN_HOME_OUTPUT, {"-x", {F32(101)}}, "an access leaves its output"},
        {KN_HOME_SCALARS, {"x * float64(2) + 3.5", {F32(101)}}, "a load leaves the scalars"},
        {KN_HOME_TABLE, {"s @ x", {sparse_matrix(), F32(4)}}, "a load leaves its table"},
        {KN_HOME_TEMPORARY, {"x - max(x)", {F32(1 << 20)}}, "leaves its temporary"},
        {KN_HOME_SCRATCH, {"x - max(x, axis=1)[:, None]", {F32(64, 50)}}, "leaves its tile of scratch"},
    };
    shift = _i ? 1 : -1;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        shifted_home = faults[i].home;
        trial faulty = faults[i].trial;
        faulty.rule = shift_accesses;
        assert_caught(faulty, faults[i].flaw);
    }
}

static void widen_picked_rows(kn_nest *nest) {
    KN_EACH(access, nest->stage->accesses) access->index_strides[0] += 4;
}

static void look_back(kn_nest *nest) {
    for (size_t i = 0; i < nest->stage->accesses.count; i++)
        nest->prefetches[i] = (kn_prefetch){.distance = -1, .row_axis = KN_NONE};
}

static void pad_rows(kn_nest *nest) {
    if (kn_is_ragged(nest->stage)) vector_steps(nest)->tail = KN_TAIL_PADDED;
}

START_TEST(faulty_gathers_and_rows_are_caught) {
    assert_caught((trial){"x[i]", {F32(5, 40), I32(9)}, widen_picked_rows}, "a load leaves its input");
    assert_caught((trial){"x[i]", {F32(5, 40), I32(9)}, look_back}, "an index from outside its tile");
    assert_caught((trial){"s @ x", {sparse_matrix(), F32(4)}, swap_outer_loops},
                  "outside the loop over their rows");
    /* Rows that are not short are read in place, where there is no room past the end. */
    test_context()->tuning.thresholds.short_row = 0;
    assert_caught((trial){"s @ x", {sparse_matrix(), F32(4)}, pad_rows}, "a tail that would change a result");
    assert_caught((trial){"sum(s, axis=1)", {sparse_matrix()}, pad_rows}, "a load leaves its input");
}

/* Outputs */

static void store_one_row(kn_nest *nest) {
    nest->stage->accesses.items[first_store(nest)].strides[0] = 0;
}

static void skip_store(kn_nest *nest) {
    nest->stage->accesses.items[first_store(nest)].stores = false;
}

static void store_to_one_output(kn_nest *nest) {
    kn_access *accesses = nest->stage->accesses.items;
    KN_EACH(result, nest->stage->results)
        accesses[result->access].buffer = accesses[first_store(nest)].buffer;
}

START_TEST(unwritten_elements_are_caught) {
    assert_caught((trial){"x + y", {F32(5, 40), F32(40)}, store_one_row}, "not its output's elements");
    assert_caught((trial){"-x", {F32(40)}, skip_store}, "are never written");
    assert_caught((trial){"-x, abs(x)", {F32(40)}, store_to_one_output},
                  "two stores write the same elements");
}

/* Stagings */

static void start_block_outside(kn_nest *nest) {
    kn_find_staging(nest, KN_STAGING_BLOCK)->loop = nest->first_stepping;
}

/* The proof and the kernel go by the first staging of totals, which is then this one. */
static void keep_few_totals(kn_nest *nest) {
    kn_add_staging(nest, (kn_staging){KN_STAGING_TOTALS, nest->first_stepping, .count = 8, .bytes = 128});
}

static void stop_every_block(kn_nest *nest) {
    kn_find_staging(nest, KN_STAGING_BLOCK)->stops_early = true;
}

static void give_rows_totals(kn_nest *nest) {
    nest->loops[nest->first_stepping].slot_stride = 1;
}

static void stream_all_rows(kn_nest *nest) {
    stage_run(nest, nest->first_stepping, first_store(nest));
}

static void halve_tiles(kn_nest *nest) {
    KN_EACH(staging, nest->stagings) staging->bytes /= 2;
}

static void forget_first_tile(kn_nest *nest) {
    if (nest->stagings.count) nest->stagings.items[0].bytes = 0;
}

static void add_unknown_staging(kn_nest *nest) {
    kn_add_staging(nest, (kn_staging){KN_STAGING_KIND_COUNT, nest->first_stepping});
}

START_TEST(faulty_stagings_are_caught) {
    const struct {
        trial trial;
        const char *flaw;
    } faults[] = {
        {{"max(x, axis=1)", {F32(5, 40)}, start_block_outside}, "a reduction starts anew"},
        {{"any(x, axis=1), max(x, axis=1)", {F32(5, 400)}, stop_every_block}, "a block stops before"},
        {{"sum(x, axis=0)", {F32(40, 100)}, keep_few_totals}, "a total leaves its part of scratch"},
        {{"sum(x, axis=1)", {F32(2, 5000)}, keep_few_totals}, "several points share a total"},
        {{"sum(x, axis=1)", {F32(2, 5000)}, give_rows_totals}, "the totals move along a loop"},
        {{"sum(x)", {F32(100)}, stream_all_rows}, "a loop that does not finish its points"},
        {{"concatenate([x, x], axis=1)", {F32(4, 20)}, stream_all_rows}, "a run has gaps"},
        {{"x - max(x, axis=1)[:, None]", {F32(64, 50)}, halve_tiles}, "a staged value leaves the scratch"},
        {{"(x - max(x, axis=1)[:, None]) * sum(x, axis=1)[:, None]", {F32(64, 50)}, forget_first_tile},
         "two staged values overlap"},
        {{"-x", {F32(40)}, add_unknown_staging}, "a kind of staging that it does not know"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) assert_caught(faults[i].trial, faults[i].flaw);
}

/* Slivers */

static void halve_lanes_of_products(kn_nest *nest) {
    if (nest->stage->product) kn_set_lanes(nest, kn_lane_count(nest) / 2, 0);
}

/* It forgets that the last vector, which moves back, has a whole sliver of its own. */
static void leave_out_last_sliver(kn_nest *nest) {
    kn_access *store = &nest->stage->accesses.items[first_store(nest)];
    if (!store->sliver_lanes) return;
    int last = nest->stage->rank - 1;
    store->buffer->bytes = store->strides[last] * nest->stage->axes[last].extent;
}

START_TEST(faulty_slivers_are_caught) {
    assert_caught((trial){"a @ b.T", {F32(300, 20), F32(101, 20)}, halve_lanes_of_products},
                  "not the slivers");
    assert_caught((trial){"a @ b.T", {F32(300, 20), F32(101, 20)}, leave_out_last_sliver},
                  "an access leaves its");
}

/* Scattered and overlapping writes */

static void cut_keys_into_tasks(kn_nest *nest) {
    if (!nest->stage->scatters) return;
    nest->stage->axes[0].shared = 0;
    kn_cut_into_tasks(nest, 0, (kn_cut){2, 32, 32}, NULL);
}

static void share_totals(kn_nest *nest) {
    if (nest->stage->scatters)
        KN_EACH(access, nest->stage->accesses) access->part_stride = 0;
}

static void swap_loops_of_scatter(kn_nest *nest) {
    if (nest->stage->scatters) kn_move_loop(nest, nest->first_stepping + 1, nest->first_stepping);
}

START_TEST(faulty_scatters_are_caught) {
    assert_caught((trial){"x[i % 5] = 1; x", {F32(5), I32(64)}, cut_keys_into_tasks},
                  "two tasks of a scatter");
    assert_caught((trial){"add.at(x, i % 5, 1); x", {F32(5), I32(1 << 20)}, share_totals},
                  "two tasks of a scatter");
    assert_caught((trial){"x[i % 5] = v; x", {F32(5), I32(6, 7), F32(6, 1)}, swap_loops_of_scatter},
                  "the values that meet out of order");
}

static const char jacobi_step[] = "u = cumsum(x, 0); u[1:-1] = u[:-2] + u[2:]; u";

static void reach_further(kn_nest *nest) {
    if (!nest->stage->stores_by_tile) return;
    KN_EACH(access, nest->stage->accesses) access->offset += access->stores ? 0 : sizeof(float);
}

static void shift_own_load(kn_nest *nest) {
    if (nest->stage->in_place) nest->stage->accesses.items[0].offset -= sizeof(float);
}

static int version_change;
static bool changes_stores;

static void change_versions(kn_nest *nest) {
    KN_EACH(access, nest->stage->accesses) {
        if (access->version > 0 && access->stores == changes_stores && !kn_scans(nest->stage))
            access->version += (uint32_t)version_change;
    }
}

static void join_waves(kn_nest *nest) {
    if (nest->stage->stores_by_tile) nest->stage->kernel->wave--;
}

static void guard_late(kn_nest *nest) {
    nest->stage->guards_outputs = true;
}

static void store_halo_to_memory(kn_nest *nest) {
    if (nest->stage->axes[0].halo)
        nest->stage->accesses.items[first_store(nest)].buffer->home = KN_HOME_TEMPORARY;
}

START_TEST(faulty_overwrites_are_caught) {
    assert_caught((trial){jacobi_step, {F32(4000, 100)}, reach_further}, "that it has yet to load");
    assert_caught((trial){"u = cumsum(x); u[1:] *= 2; u", {F32(99)}, shift_own_load},
                  "that it has yet to load");
    assert_caught((trial){jacobi_step, {F32(4000, 100)}, join_waves}, "while another loads it");
    assert_caught((trial){"x[i % 5] = 1; x", {F32(5), I32(64)}, guard_late},
                  "before the indices are checked");
    assert_caught((trial){"h = exp(x / 1e6); h[:-2] + h[2:]", {F32(1 << 18)}, store_halo_to_memory},
                  "of a halo");
    const struct {
        int change;
        bool changes_stores;
        const char *flaw;
    } faults[] = {{-1, false, "loaded after it is overwritten"},
                  {1, false, "loaded before it is stored"},
                  {-2, true, "loaded before it is stored"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        version_change = faults[i].change;
        changes_stores = faults[i].changes_stores;
        assert_caught((trial){jacobi_step, {F32(4000, 100)}, change_versions}, faults[i].flaw);
    }
}

START_TEST(the_plan_names_the_flaw) {
    test_context()->tuning.is_strict = false;
    test_context()->tuning.trial_rule = drop_tail;
    kerna_call *call = NULL;
    char *text = NULL;
    assert_ok(kerna_prepare(parsed("-x"), LIST(F32(101)), NULL, 1, &call));
    assert_ok(kerna_dump(call, KERNA_STAGE_PLAN, &text));
    ck_assert_ptr_nonnull(
        strstr(text, "the plainest plan, since the first one failed its proof: a loop leaves"));
    ck_assert_ptr_null(strstr(text, "rules:"));
    kerna_text_free(text);
    kerna_call_free(call);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("proof");
    TCase *tests = add_case(suite, "proof");
    tcase_add_loop_test(tests, a_panel_that_is_wider_than_a_part_is_caught, 0, mode_count());
    tcase_add_loop_test(tests, a_streamed_store_beside_a_reduction_is_caught, 0, mode_count());
    tcase_add_test(tests, faulty_loops_are_caught);
    tcase_add_test(tests, faulty_tasks_are_caught);
    tcase_add_loop_test(tests, shifted_accesses_are_caught, 0, 2);
    tcase_add_test(tests, faulty_gathers_and_rows_are_caught);
    tcase_add_test(tests, unwritten_elements_are_caught);
    tcase_add_test(tests, faulty_stagings_are_caught);
    tcase_add_test(tests, faulty_slivers_are_caught);
    tcase_add_test(tests, faulty_scatters_are_caught);
    tcase_add_test(tests, faulty_overwrites_are_caught);
    tcase_add_test(tests, the_plan_names_the_flaw);
    return suite;
}
