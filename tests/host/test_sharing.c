/* One context, and its programs and calls, on many threads at once. */
#include "tests/host/host.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { CALLERS = 6 };

typedef struct race {
    kerna_context *context;
    kerna_program *program;
    const work *work;
    pthread_barrier_t start;
    atomic_int next, passed;
} race;

/* Half of the threads share a program, and the others only its kernels. */
static void *make_first_call(void *argument) {
    race *race = argument;
    bool shares = race->next++ % 2;
    pthread_barrier_wait(&race->start);
    race->passed +=
        shares ? program_does_work(race->program, race->work) : context_does_work(race->context, race->work);
    return NULL;
}

START_TEST(racing_first_calls_compile_once) {
    race race = {context_with(OPTIONS(.threads = 2)), .work = &works[_i]};
    assert_ok(kerna_parse(race.context, race.work->text, &race.program));
    pthread_barrier_init(&race.start, NULL, CALLERS);
    run_on_threads(CALLERS, make_first_call, &race);
    pthread_barrier_destroy(&race.start);
    ck_assert_int_eq(race.passed, CALLERS);

    kerna_context *alone = context_with(OPTIONS(.threads = 1));
    ck_assert(context_does_work(alone, race.work));
    ck_assert_uint_eq(stats_of(race.context).compiles, stats_of(alone).compiles);
    kerna_context_free(alone);
    kerna_program_free(race.program);
    kerna_context_free(race.context);
}

enum { CHAINS = 16, BUNDLES = CALLERS, ROUNDS = 120, BOUND_CHAIN = CHAINS };

typedef struct crowd {
    kerna_context *context;
    kerna_program *programs[WORK_COUNT];
    kerna_call *bound;      /* whose program is freed */
    void *bundles[BUNDLES]; /* of the first chains */
    size_t lengths[BUNDLES];
    atomic_int next, wrong;
} crowd;

static bool runs_bound_chain(kerna_call *call, int number) {
    uint32_t result[CHAIN_LENGTH] = {0};
    const void *inputs[] = {chain_inputs[0].data, chain_inputs[1].data};
    return !kerna_call_run(call, inputs, (void *[]){result}, NULL, 0) && is_result_of_chain(number, result);
}

static kerna_call *bind_chain(kerna_context *context, int number) {
    kerna_program *program = NULL;
    kerna_call *call = NULL;
    assert_ok(parse_chain(context, number, &program));
    assert_ok(kerna_bind(program, chain_inputs, 2, NULL, 1, &call));
    kerna_program_free(program);
    return call;
}

static bool meddle(crowd *crowd, int round) {
    kerna_pool_trim(crowd->context);
    return !kerna_context_set_threads(crowd->context, 1 + round % 3) &&
           stats_of(crowd->context).code_bytes > 0 &&
           program_does_work(crowd->programs[round % WORK_COUNT], &works[round % WORK_COUNT]);
}

static void *join_crowd(void *argument) {
    crowd *crowd = argument;
    int self = crowd->next++;
    kerna_call *own = bind_chain(crowd->context, CHAINS - 1 - self);
    for (int round = 0; round < ROUNDS; round++) {
        if (round == 10 * self)
            assert_ok(kerna_load_bundle_bytes(crowd->context, crowd->bundles[self], crowd->lengths[self]));
        crowd->wrong += !context_runs_chain(crowd->context, (round + self / 2) % CHAINS);
        crowd->wrong += !runs_bound_chain(crowd->bound, BOUND_CHAIN);
        crowd->wrong += !runs_bound_chain(own, CHAINS - 1 - self);
        if (round % 40 == self) crowd->wrong += !meddle(crowd, round);
    }
    kerna_call_free(own);
    return NULL;
}

static void make_bundles(crowd *crowd) {
    kerna_context *context = context_with(OPTIONS(.threads = 1));
    for (int i = 0; i < BUNDLES; i++) {
        kerna_program *program = NULL;
        assert_ok(parse_chain(context, i, &program));
        crowd->bundles[i] = bundle_of(context, program, chain_inputs, &crowd->lengths[i]);
        kerna_program_free(program);
    }
    kerna_context_free(context);
}

START_TEST(kernels_come_and_go_under_running_threads) {
    path folder = make_folder(), manifest = path_in(&folder, "calls.jsonl");
    crowd crowd = {context_with(
        OPTIONS(.cache_dir = folder.text, .record = manifest.text, .code_bytes = getpagesize()))};
    make_bundles(&crowd);
    for (int i = 0; i < WORK_COUNT; i++)
        assert_ok(kerna_parse(crowd.context, works[i].text, &crowd.programs[i]));
    crowd.bound = bind_chain(crowd.context, BOUND_CHAIN);
    run_on_threads(CALLERS, join_crowd, &crowd);
    ck_assert_int_eq(crowd.wrong, 0);

    /* A kernel that was unloaded came back from the disk or a bundle, and none was compiled twice. */
    kerna_stats stats = stats_of(crowd.context);
    ck_assert(stats.disk_hits > 0 && stats.bundle_hits > 0);
    ck_assert_int_eq(stats.compiles, count_entries(folder.text) - 2); /* the manifest and the cache's tally */
    ck_assert_int_eq(count_lines(manifest.text, "\"program\""), CHAINS + 1 + WORK_COUNT);

    kerna_call_free(crowd.bound);
    for (int i = 0; i < WORK_COUNT; i++) kerna_program_free(crowd.programs[i]);
    ck_assert_uint_le(stats_of(crowd.context).code_bytes, getpagesize());
    for (int i = 0; i < BUNDLES; i++) free(crowd.bundles[i]);
    kerna_context_free(crowd.context);
    remove_folder(&folder);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("sharing");
    tcase_add_loop_test(tests, racing_first_calls_compile_once, 0, WORK_COUNT);
    tcase_add_test(tests, kernels_come_and_go_under_running_threads);
    return test_suite_of("sharing", tests);
}
