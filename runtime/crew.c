/* A member is one thread of the crew. A caller hires free members, posts `offered` to each, and does its own
 * piece. Then it takes back each offer that is still open, or else waits for that member's `done`, and frees
 * the member. */
#include "runtime/crew.h"

#include "runtime/cpu.h"
#include "runtime/fork.h"

#include <omp.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

/* Being hired and being started are both noted as the process's generation, not as flags. So in a forked
 * child, which has a new generation and none of the threads, every member counts as free and not started. */
typedef struct member {
    _Alignas(64) atomic_uint hired_in; /* the generation in which a caller holds it, or 0 */
    unsigned started_in;               /* the generation in which its thread was started */
    sem_t offered, done;
    void (*work)(void *, int);
    void *argument;
    int index;
    struct member *next; /* of those that one caller holds */
} member;

static member members[KN_MAX_THREADS];

/* To sleep and be woken takes longer than many calls, so a thread first spins for about a millisecond. */
static int spins = 2000;

__attribute__((constructor)) static void follow_wait_policy(void) {
    const char *policy = getenv("OMP_WAIT_POLICY");
    if (policy && strcasecmp(policy, "passive") == 0) spins = 0;
}

bool kn_threads_spin(void) {
    return spins > 0;
}

static void await(sem_t *semaphore) {
    for (int spin = 0; spin < spins; spin++) {
        if (sem_trywait(semaphore) == 0) return;
        sched_yield();
    }
    while (sem_wait(semaphore) != 0) continue; /* a signal interrupted it */
}

static void *serve(void *argument) {
    member *self = argument;
    for (;;) {
        await(&self->offered);
        self->work(self->argument, self->index);
        sem_post(&self->done);
    }
    return NULL;
}

bool kn_find_all_places(cpu_set_t *cpus) {
    if (omp_get_proc_bind() == omp_proc_bind_false) return false;
    CPU_ZERO(cpus);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);
        if (count < 1) continue;
        int ids[count];
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < count; i++) CPU_SET(ids[i], cpus);
    }
    return true;
}

static bool start(member *m) {
    sem_init(&m->offered, 0, 0);
    sem_init(&m->done, 0, 0);
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, m) != 0) return false;
    cpu_set_t cpus;
    if (kn_find_all_places(&cpus)) pthread_setaffinity_np(thread, sizeof cpus, &cpus);
    pthread_detach(thread);
    m->started_in = kn_process_generation();
    return true;
}

static bool hire(member *m) {
    unsigned own = kn_process_generation(), seen = m->hired_in;
    return seen != own && atomic_compare_exchange_strong(&m->hired_in, &seen, own);
}

void kn_crew_run(int count, void (*work)(void *, int), void *argument) {
    member *hired = NULL;
    int index = 1;
    for (member *m = members; index < count && m < members + KN_MAX_THREADS; m++) {
        if (!hire(m)) continue;
        if (m->started_in != kn_process_generation() && !start(m)) {
            m->hired_in = 0;
            break;
        }
        m->work = work;
        m->argument = argument;
        m->index = index++;
        m->next = hired;
        hired = m;
        sem_post(&m->offered);
    }
    work(argument, 0);
    for (member *m = hired, *next; m; m = next) {
        next = m->next;
        bool is_withdrawn = sem_trywait(&m->offered) == 0;
        if (!is_withdrawn) await(&m->done);
        m->hired_in = 0;
    }
}
