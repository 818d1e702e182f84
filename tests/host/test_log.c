/* A host's logger. tests/python/test_log.py checks what the lines say. */
#include "tests/host/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct notebook {
    kerna_log_level least;
    int counts[KERNA_LOG_WARNING + 1];
    int evaluator_lines;
    char latest[1024];
} notebook;

static void take_note(void *user, kerna_log_level level, const char *line) {
    notebook *n = user;
    n->counts[level]++;
    n->evaluator_lines += strncmp(line, "evaluator:", strlen("evaluator:")) == 0;
    snprintf(n->latest, sizeof n->latest, "%s", line);
}

static bool is_worth_a_note(void *user, kerna_log_level level) {
    return level >= ((notebook *)user)->least;
}

START_TEST(a_logger_gets_the_levels_that_it_wants) {
    notebook n = {KERNA_LOG_WARNING};
    kerna_context *context = context_with(OPTIONS(.logger = {take_note, is_worth_a_note, &n}));
    ck_assert(context_runs_chain(context, 0));
    ck_assert_str_eq(n.latest, "");
    n.least = KERNA_LOG_INFO;
    ck_assert(context_runs_chain(context, 1));
    ck_assert(n.counts[KERNA_LOG_DEBUG] == 0 && n.counts[KERNA_LOG_INFO] == 1);
    ck_assert_ptr_eq(strstr(n.latest, "compile: kernel "), n.latest);
    ck_assert_ptr_nonnull(strstr(n.latest, "; call: {\"program\": \"y = a; y = y - b; "));
    ck_assert_ptr_nonnull(strstr(n.latest, "\"inputs\": {\"a\": \"uint32[100]\", \"b\": \"uint32[100]\"}"));
    ck_assert_ptr_null(strchr(n.latest, '\n'));
    n.least = KERNA_LOG_DEBUG;
    ck_assert(context_runs_chain(context, 2));
    ck_assert_int_eq(n.counts[KERNA_LOG_DEBUG], 2); /* the plan and the miss */
    kerna_context_free(context);
}

START_TEST(each_fallback_has_one_line) {
    notebook n = {0};
    kerna_context *context = context_with(OPTIONS(.plan = "general", .logger = {take_note, .user = &n}));
    for (int round = 0; round < 2; round++) ck_assert(context_does_all_work(context));
    kerna_stats stats = {sizeof stats};
    kerna_context_stats(context, &stats);
    ck_assert_int_eq(stats.fallbacks, (int){2 * WORK_COUNT});
    ck_assert_int_eq(n.evaluator_lines, stats.fallbacks);
    ck_assert_int_eq(stats.compiles, 0); /* the routines are built in */
    kerna_context_free(context);
}

START_TEST(a_logger_must_write) {
    kerna_context *context = NULL;
    ck_assert_int_eq(kerna_context_new(OPTIONS(.logger.wants = is_worth_a_note), &context),
                     KERNA_ERROR_VALUE);
    ck_assert_str_eq(kerna_last_error(), "the logger has no `write` function");
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("log");
    tcase_add_test(tests, a_logger_gets_the_levels_that_it_wants);
    tcase_add_test(tests, each_fallback_has_one_line);
    tcase_add_test(tests, a_logger_must_write);
    return test_suite_of("log", tests);
}
