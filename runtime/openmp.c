/* GNU's OpenMP keeps one team for each thread that leads regions, which brings three troubles.
 *
 * - It ends or starts threads whenever a region's size differs from the last one's. So Kerna leads only
 *   teams of the size that the host's regions have, and gives other work to the crew.
 * - A forked child waits forever for the parent's team. So the team is dismissed before a fork, and where
 *   that was not done, the thread that forked uses the crew.
 * - A team that lacks cores stalls (stalls.h). The crew waits for no late thread, so it takes over for
 *   a while.
 *
 * LLVM's OpenMP has another: `exit` frees its state under the threads that are using it. */
#include "runtime/openmp.h"

#include "runtime/crew.h"
#include "runtime/fork.h"
#include "runtime/stalls.h"
#include "support/clock.h"
#include "support/float_mode.h"
#include "support/system_calls.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The process may have loaded another OpenMP than Kerna was built with, so these are found when it runs. */
static bool is_gnu;
static int (*pause_resources)(omp_pause_resource_t); /* NULL before GCC 9 */
static long variable_at_load;

static _Thread_local bool has_run_team, has_dismissed_team;
static _Thread_local kn_stalls stalls;
/* The generation of a child whose parent dismissed its team. */
static unsigned clean_generation;

/* The generation of the process in which OpenMP is sound, or 0 before it starts. */
static atomic_uint openmp_generation;
/* What omp_get_max_threads gives until the host sets it. */
static atomic_long initial_threads;

/* The threads that are inside OpenMP for Kerna, and whether more may enter. */
static atomic_int users;
static atomic_bool is_closed;

/* The variable lists a count for each level of nesting, and the first is the outermost. */
long kn_openmp_variable(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    if (!text) return 0;
    char *end = NULL;
    long count = strtol(text, &end, 10);
    end += strspn(end, " \t");
    return *end == '\0' || *end == ',' ? count : 0;
}

/* A process may hold several OpenMPs. This looks only in the one that Kerna's calls reach. */
static void *find_in_openmp(const char *name) {
    void *wanted = dlsym(RTLD_DEFAULT, name), *known = dlsym(RTLD_DEFAULT, "omp_get_max_threads");
    (void)dlerror(); /* so that the host does not meet the failure */
    Dl_info wanted_in, known_in;
    bool is_found = dladdr(wanted, &wanted_in) && dladdr(known, &known_in);
    return is_found && wanted_in.dli_fbase == known_in.dli_fbase ? wanted : NULL;
}

__attribute__((constructor)) static void identify_openmp(void) {
    is_gnu = !find_in_openmp("kmp_get_blocktime");
    pause_resources = (int (*)(omp_pause_resource_t))find_in_openmp("omp_pause_resource_all");
    variable_at_load = kn_openmp_variable();
}

/* This runs before OpenMP's own destructor. The wait has a limit, since the thread that exits may be in one
 * of those teams, from a signal handler. */
__attribute__((destructor)) static void close_openmp(void) {
    enum { PAUSES = 2000, PAUSE_MICROSECONDS = 1000 };
    if (is_gnu) return;
    is_closed = true;
    for (int i = 0; i < PAUSES && users > 0; i++) usleep(PAUSE_MICROSECONDS);
}

/* Whether this is the thread that forked, in a child whose parent may have left it a team. */
static bool may_have_dead_team(void) {
    return kn_process_forked() && clean_generation != kn_process_generation() && kn_is_first_thread();
}

/* Runs before a fork. Inside a region OpenMP refuses to pause, and the team stays. Otherwise the parent's
 * next region starts a new team. */
static void dismiss_team(void) {
    has_dismissed_team = has_run_team && is_gnu && pause_resources && !may_have_dead_team() &&
                         pause_resources(omp_pause_soft) == 0;
}

/* Runs in a forked child, whose generation is one more than its parent's. */
static void inherit_openmp(void) {
    openmp_generation++;
    users = 0;
    if (has_dismissed_team) clean_generation = kn_process_generation();
    has_dismissed_team = false;
}

/* Asking for the thread count makes OpenMP finish starting, and only then are Kerna's fork handlers
 * registered. A child in which they did not run keeps its parent's generation here, and so never uses OpenMP.
 * Deferring forks during the start instead could deadlock with the handlers that LLVM's OpenMP registers late
 * in it. */
bool kn_start_openmp(void) {
    if (is_closed) return false;
    unsigned none = 0, own = kn_process_generation();
    if (!openmp_generation && atomic_compare_exchange_strong(&openmp_generation, &none, own)) {
        initial_threads = variable_at_load > 0 ? variable_at_load : omp_get_num_procs();
        if (omp_get_max_threads() > 0) pthread_atfork(dismiss_team, NULL, inherit_openmp);
    }
    return openmp_generation == own;
}

/* Only a count that the host has changed is a limit. OpenMP's initial count is not, or it would override an
 * OMP_NUM_THREADS that was set after OpenMP read that variable. */
int kn_within_openmp_limit(int threads) {
    kn_float_mode mode = kn_float_mode_enter();
    users++;
    int limit = kn_start_openmp() ? omp_get_max_threads() : threads;
    users--;
    kn_float_mode_leave(mode);
    return limit < threads && limit != initial_threads ? limit : threads;
}

static bool suits_openmp(int threads) {
    /* Inside a region, OpenMP's rules for nesting decide. */
    if (omp_in_parallel()) return true;
    if (may_have_dead_team()) return false;
    if (!is_gnu) return true;
    if (!pause_resources) return false;
    /* A user who pins OpenMP's threads wants the work on them, whatever their number. */
    if (omp_get_proc_bind() != omp_proc_bind_false) return true;
    return threads == omp_get_max_threads() &&
           !(kn_threads_spin() && kn_is_shunned(&stalls, kn_nanoseconds()));
}

/* Short work is left out, so that the threads of a short region write nothing that they share. */
static void keep_longest(_Atomic uint64_t *longest_ns, uint64_t ns) {
    if (ns < KN_LEAST_STALL_NS / 4) return;
    for (uint64_t seen = *longest_ns; seen < ns;) atomic_compare_exchange_weak(longest_ns, &seen, ns);
}

/* The team is whole even for few pieces, so that its size stays the same. */
static void lead_team(int threads, int count, void (*work)(void *, int), void *argument) {
    _Atomic uint64_t longest_work_ns = 0;
    uint64_t start = kn_nanoseconds();
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num() < count) {
        uint64_t arrival = kn_nanoseconds();
        work(argument, omp_get_thread_num());
        keep_longest(&longest_work_ns, kn_nanoseconds() - arrival);
    }
    uint64_t end = kn_nanoseconds();
    kn_note_wait(&stalls, end, end - start - longest_work_ns);
}

/* Clang takes OpenMP's queries for pure, and may move one to the start of its function. So this is never
 * inlined into the function that checks whether OpenMP may be called. */
__attribute__((noinline)) static void run_on_team_or_crew(int threads, int count, void (*work)(void *, int),
                                                          void *argument) {
    has_run_team = true;
    if (suits_openmp(threads))
        lead_team(threads, count, work, argument);
    else
        kn_crew_run(count < omp_get_thread_limit() ? count : omp_get_thread_limit(), work, argument);
}

/* LLVM's OpenMP computes in floating point, so it too needs the standard mode. */
void kn_run_team(int threads, int count, void (*work)(void *, int), void *argument) {
    kn_float_mode mode = kn_float_mode_enter();
    users++;
    bool is_usable = kn_start_openmp();
    if (is_usable) run_on_team_or_crew(threads, count, work, argument);
    users--;
    if (!is_usable) work(argument, 0);
    kn_float_mode_leave(mode);
}
