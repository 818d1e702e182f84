#include "runtime/fork.h"
#include "tests/runtime/concurrency.h"

#include <stdatomic.h>

enum { WORKERS = 3, FORKERS = 2, FORKS = 10 };

static atomic_int inside, entries;
static atomic_bool is_over;

/* Together the workers leave hardly a moment in which none defers forks. */
static void *defer_forks_in_turn(void *unused) {
    while (!is_over) {
        kn_defer_forks();
        inside++;
        entries++;
        usleep(1000);
        inside--;
        kn_allow_forks();
    }
    return unused;
}

static bool nobody_was_inside(void *unused) {
    (void)unused;
    kn_defer_forks();
    kn_allow_forks();
    return inside == 0;
}

static bool holds_here_and_in_a_child(void *unused) {
    return nobody_was_inside(unused) && holds_in_child(nobody_was_inside, unused);
}

static void *fork_repeatedly(void *unused) {
    for (int i = 0; i < FORKS; i++) {
        for (int seen = entries; entries == seen;) usleep(100);
        ck_assert(holds_in_child(holds_here_and_in_a_child, NULL));
    }
    return unused;
}

START_TEST(a_fork_waits_for_those_who_defer_it_and_gets_its_turn) {
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) workers[i] = start_thread(defer_forks_in_turn, NULL);
    run_on_threads(FORKERS, fork_repeatedly, NULL);
    is_over = true;
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("fork");
    tcase_add_test(tests, a_fork_waits_for_those_who_defer_it_and_gets_its_turn);
    return test_suite_of("fork", tests);
}
