/* Trials on made-up CPUs, whose costs stand in for the clock. */
#include "execute/trials.h"
#include "tests/support/suite.h"

enum { ENOUGH_LAUNCHES = 60 };

static const kn_contest contest = {7,
                                   1 << KN_TACTIC_STORES | 1 << KN_TACTIC_STREAMS | 1 << KN_TACTIC_PREFETCH};
static kn_trials *trials;

static void set_up(void) {
    trials = kn_trials_new((kn_pins){0});
}

static void tear_down(void) {
    kn_trials_free(trials);
}

/* Each tactic that differs from the CPU's favourite costs a tenth more. */
static double cost_on(kn_choices favourite, kn_choices choices) {
    double cost = 1;
    for (int i = 0; i < KN_TACTIC_COUNT; i++) cost += choices.options[i] == favourite.options[i] ? 0 : 0.1;
    return cost;
}

/* Returns how many of the launches were timed. */
static int launch_on(kn_choices favourite, kn_contest about, int count) {
    int timed = 0;
    for (int i = 0; i < count; i++) {
        kn_turn turn = kn_take_turn(trials, about);
        if (turn.is_timed) kn_end_turn(trials, about, turn, cost_on(favourite, turn.choices));
        timed += turn.is_timed;
    }
    return timed;
}

static void assert_chosen(kn_contest about, kn_choices wanted) {
    kn_choices chosen = kn_verdict_on(trials, about).choices;
    ck_assert_mem_eq(&chosen, &wanted, sizeof wanted);
}

static kn_choices choices_of(int stores, int streams, int prefetch) {
    return (kn_choices){
        {[KN_TACTIC_STORES] = stores, [KN_TACTIC_STREAMS] = streams, [KN_TACTIC_PREFETCH] = prefetch}};
}

START_TEST(every_favourite_is_found) {
    kn_choices favourite = choices_of(_i % 2, _i / 2 % 3, _i / 6);
    ck_assert_uint_eq(kn_verdict_on(trials, contest).measured, 0);
    launch_on(favourite, contest, ENOUGH_LAUNCHES);
    assert_chosen(contest, favourite);
    ck_assert_uint_eq(kn_verdict_on(trials, contest).measured, contest.tactics);
}
END_TEST

START_TEST(few_launches_of_a_hot_wave_are_spent_on_trials) {
    ck_assert_int_lt(launch_on(choices_of(1, 2, 1), contest, 100000), 400);
}
END_TEST

START_TEST(a_later_trial_mends_a_wrong_choice) {
    launch_on(choices_of(1, 1, 1), contest, ENOUGH_LAUNCHES);
    launch_on(choices_of(0, 2, 0), contest, 1000);
    assert_chosen(contest, choices_of(0, 2, 0));
}
END_TEST

START_TEST(stores_that_pay_only_once_the_cache_has_settled_are_found) {
    for (int i = 0, cached_in_a_row = 0; i < 300; i++) {
        kn_turn turn = kn_take_turn(trials, contest);
        cached_in_a_row = turn.choices.options[KN_TACTIC_STORES] ? cached_in_a_row + 1 : 0;
        double cost = cached_in_a_row == 0 ? 1 : cached_in_a_row < 10 ? 1.4 : 0.7;
        if (turn.is_timed) kn_end_turn(trials, contest, turn, cost);
    }
    ck_assert_int_eq(kn_verdict_on(trials, contest).choices.options[KN_TACTIC_STORES], 1);
}
END_TEST

START_TEST(one_lucky_launch_changes_nothing) {
    for (int i = 0; i < ENOUGH_LAUNCHES; i++) {
        kn_turn turn = kn_take_turn(trials, contest);
        if (turn.is_timed) kn_end_turn(trials, contest, turn, i == _i ? 0.5 : 1);
    }
    assert_chosen(contest, choices_of(0, 0, 0));
}
END_TEST

START_TEST(pinned_tactics_are_never_tried) {
    kn_trials_free(trials);
    trials = kn_trials_new((kn_pins){1 << KN_TACTIC_STREAMS, choices_of(0, 2, 0)});
    for (int i = 0; i < ENOUGH_LAUNCHES; i++) {
        kn_turn turn = kn_take_turn(trials, contest);
        ck_assert_int_eq(turn.choices.options[KN_TACTIC_STREAMS], 2);
        if (turn.is_timed) kn_end_turn(trials, contest, turn, cost_on(choices_of(1, 1, 1), turn.choices));
    }
    assert_chosen(contest, choices_of(1, 2, 1));
    ck_assert_int_eq(launch_on(choices_of(1, 1, 1), (kn_contest){8, 1 << KN_TACTIC_STREAMS}, 10), 0);
}
END_TEST

START_TEST(a_hot_wave_keeps_its_trial_among_many_others) {
    launch_on(choices_of(1, 1, 2), contest, ENOUGH_LAUNCHES);
    for (uint64_t key = 100; key < 10000; key++) {
        launch_on(choices_of(0, 0, 0), (kn_contest){key, contest.tactics}, 1);
        if (key % 100 == 0) launch_on(choices_of(1, 1, 2), contest, 1);
    }
    assert_chosen(contest, choices_of(1, 1, 2));
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("trials");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, every_favourite_is_found, 0, 2 * 3 * 3);
    tcase_add_test(tests, few_launches_of_a_hot_wave_are_spent_on_trials);
    tcase_add_test(tests, a_later_trial_mends_a_wrong_choice);
    tcase_add_test(tests, stores_that_pay_only_once_the_cache_has_settled_are_found);
    tcase_add_loop_test(tests, one_lucky_launch_changes_nothing, 0, 20);
    tcase_add_test(tests, pinned_tactics_are_never_tried);
    tcase_add_test(tests, a_hot_wave_keeps_its_trial_among_many_others);
    return test_suite_of("trials", tests);
}
