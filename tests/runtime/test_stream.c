#include "runtime/cpu.h"
#include "runtime/functions.h"
#include "runtime/stream.h"
#include "tests/support/suite.h"

#include <string.h>

enum { RUNS = 40, SPAN = (RUNS + 1) * (KN_STREAM_RUN_BYTES + 100) };

/* Runs of any length, which touch or leave gaps. No byte outside them may change. */
START_TEST(runs_arrive_whole) {
    static _Alignas(64) char out[SPAN], wanted[SPAN];
    static kn_stream stream;
    uint64_t seed = (uint64_t)_i;
    int64_t at = _i, longest = _i % 2 ? KN_STREAM_RUN_BYTES : 70;
    kn_target target = _i / 4 % KN_TARGET_COUNT;
    if (!kn_cpu_runs(target)) target = kn_best_target();
    kn_stream_writer *write =
        (kn_stream_writer *)kn_functions(target)[KN_FUNCTION_SLOT(KN_FUNCTION_STREAM, 8)];
    stream.bypasses = _i / 2 % 2;
    memset(out, 0, sizeof out);
    memset(wanted, 0, sizeof wanted);
    for (int run = 0; run < RUNS; run++) {
        int64_t bytes = test_random_between(&seed, 1, longest);
        memset(stream.before, 1, sizeof stream.before);
        for (int64_t i = 0; i < bytes; i++) wanted[at + i] = stream.run[i] = (char)(test_random(&seed) | 2);
        write(&stream, out + at, bytes);
        at += bytes + (test_random_between(&seed, 0, 2) ? 0 : test_random_between(&seed, 1, 99));
    }
    write(&stream, NULL, 0);
    ck_assert(memcmp(out, wanted, sizeof out) == 0);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("stream");
    tcase_add_loop_test(tests, runs_arrive_whole, 0, 64);
    return test_suite_of("stream", tests);
}
