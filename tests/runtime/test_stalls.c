/* The times are made up, so nothing here depends on the machine's speed. */
#include "runtime/stalls.h"
#include "support/arena.h"
#include "tests/support/suite.h"

static const uint64_t millisecond = 1000000;

typedef struct regions {
    uint64_t wait_us, gap_us; /* in each region, and between two */
    int until_shunned;        /* how many of them it takes, or 0 if none of 1000 does */
} regions;

static const regions cases[] = {
    {900, 0, 0},      /* slow wake-ups */
    {8000, 0, 3},     /* two threads on one core */
    {3000, 1000, 4},  /* another pool, between the regions */
    {4000, 40000, 0}, /* a stall now and then */
    {5000000, 0, 3},  /* One long pause, as under a debugger, is not enough. */
};

START_TEST(only_frequent_stalls_shun_the_team) {
    kn_stalls stalls = {0};
    uint64_t now = 0;
    int until_shunned = 0;
    for (int region = 1; region <= 1000 && !until_shunned; region++) {
        now += (cases[_i].gap_us + cases[_i].wait_us) * 1000;
        kn_note_wait(&stalls, now, cases[_i].wait_us * 1000);
        if (kn_is_shunned(&stalls, now)) until_shunned = region;
    }
    ck_assert_int_eq(until_shunned, cases[_i].until_shunned);
}

START_TEST(the_team_gets_a_fresh_start_after_a_second) {
    kn_stalls stalls = {0};
    uint64_t now = 0, stall = 8 * millisecond;
    for (int region = 0; region < 3; region++) kn_note_wait(&stalls, now += stall, stall);
    ck_assert(kn_is_shunned(&stalls, now += 999 * millisecond));
    ck_assert(!kn_is_shunned(&stalls, now += millisecond));
    kn_note_wait(&stalls, now += stall, stall);
    ck_assert(!kn_is_shunned(&stalls, now));
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("stalls");
    tcase_add_loop_test(tests, only_frequent_stalls_shun_the_team, 0, KN_COUNT(cases));
    tcase_add_test(tests, the_team_gets_a_fresh_start_after_a_second);
    return test_suite_of("stalls", tests);
}
