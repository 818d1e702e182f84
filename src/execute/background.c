#include "execute/background.h"

#include "runtime/crew.h"
#include "runtime/fork.h"
#include "runtime/interrupt.h"
#include "runtime/openmp.h"
#include "runtime/perf.h"
#include "support/hash_table.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    QUEUE_BYTES = 64 << 20,
    KEPT_JOBS = 256, /* that are over */
    /* Loading LLVM holds up other threads' page faults, and keeps them from starting threads. So the thread
     * first gives the call that woke it the time to finish. */
    HEAD_START_MILLISECONDS = 5,
    POLL_MILLISECONDS = 50
};

typedef enum job_state { NO_JOB, QUEUED, COMPILED, FAILED } job_state;

typedef struct job {
    kn_hash_link link; /* first, so that it leads back to its job */
    TAILQ_ENTRY(job) in_list;
    job_state state;
    kn_arena arena; /* holds the next three, until the job is over */
    kn_form form;
    const char *program, *call;
    const kn_loaded *held; /* once it is compiled */
    char *failure;         /* why it has failed, or NULL if there was no memory to say */
} job;

TAILQ_HEAD(job_list, job);

struct kn_background {
    kn_code_store *store;
    bool has_cpus;
    cpu_set_t cpus; /* for the thread, in place of those that it would inherit */
    kn_lock lock;   /* guards all that follows */
    kn_hash_table jobs;
    /* Each has its oldest first. A job stays in the queue while it compiles, so that a forked child, which
     * lacks the thread, finds it there. */
    struct job_list queue, over;
    size_t queue_bytes, over_count;
    uint64_t queued, finished, failed; /* jobs so far */
    int waiters;
    bool is_closing;
    pthread_t thread;
    unsigned started_in; /* the generation of the process that has the thread, or 0 */
    /* The first failure that kn_background_wait has not reported */
    kerna_status news_status;
    char news[KN_MESSAGE_BYTES];
};

static job *find_job(const kn_background *b, kn_hash key) {
    return (job *)kn_hash_table_find(&b->jobs, key);
}

/* For a job that nobody can find. The caller does not hold the lock. Takes NULL. */
static void free_job(const kn_background *b, job *j) {
    if (!j) return;
    if (j->held) kn_cache_give(b->store->cache, j->held);
    kn_arena_free(&j->arena);
    free(j->failure);
    free(j);
}

static job *forget(kn_background *b, job *over) {
    kn_hash_table_remove(&b->jobs, &over->link);
    TAILQ_REMOVE(&b->over, over, in_list);
    b->over_count--;
    return over;
}

/* The thread */

typedef struct outcome {
    kerna_status status;
    const kn_loaded *held;
    char *failure;
} outcome;

static outcome run_job(kn_code_store *store, const job *j) {
    kn_code_search search = {store, j->program, .subject.call = j->call};
    outcome o = {0};
    o.status = kn_compile_kernel(&search, &(kn_image_source){j->link.key, j->form.target, &j->form}, &o.held);
    if (o.status == KERNA_OK) return o;
    kn_fail(o.status, "kernel " KN_KEY " failed to compile: %.1500s", j->link.key.low, kerna_last_error());
    o.failure = strdup(kerna_last_error());
    kn_log_line(&store->log, KERNA_LOG_WARNING, search.subject, "background: %s", kerna_last_error());
    return o;
}

/* Returns the job that no longer has room, if any. */
static job *finish(kn_background *b, job *j, outcome o) {
    if (o.status != KERNA_OK) b->failed++;
    if (o.status != KERNA_OK && b->news_status == KERNA_OK) {
        b->news_status = o.status;
        (void)snprintf(b->news, sizeof b->news, "%.1600s; call: %s", kerna_last_error(), j->call);
    }
    j->state = o.status == KERNA_OK ? COMPILED : FAILED;
    j->held = o.held;
    j->failure = o.failure;
    b->queue_bytes -= j->arena.bytes;
    kn_arena_free(&j->arena);
    TAILQ_REMOVE(&b->queue, j, in_list);
    TAILQ_INSERT_TAIL(&b->over, j, in_list);
    b->finished++;
    kn_lock_wake_all(&b->lock);
    return ++b->over_count > KEPT_JOBS ? forget(b, TAILQ_FIRST(&b->over)) : NULL;
}

static void work_off_queue(kn_background *b) {
    for (job *j; !b->is_closing && (j = TAILQ_FIRST(&b->queue));) {
        kn_lock_release(&b->lock);
        outcome o = run_job(b->store, j);
        kn_lock_acquire(&b->lock);
        job *oldest = finish(b, j, o);
        kn_lock_release(&b->lock);
        free_job(b, oldest);
        kn_lock_acquire(&b->lock);
    }
}

static void *serve(void *argument) {
    kn_background *b = argument;
    pthread_setname_np(pthread_self(), "kerna-jit");
    /* Under this policy a thread has its usual share of the CPU, but does not push aside whoever wakes it. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    kn_lock_acquire(&b->lock);
    while (!b->is_closing) {
        if (TAILQ_EMPTY(&b->queue)) {
            kn_lock_wait(&b->lock);
            continue;
        }
        if (!b->waiters) kn_lock_wait_at_most(&b->lock, HEAD_START_MILLISECONDS);
        work_off_queue(b);
    }
    kn_lock_release(&b->lock);
    return NULL;
}

/* Returns 0 or an errno. The thread blocks all signals, so that none of the host's handlers runs on it. */
static int need_thread(kn_background *b) {
    if (b->started_in == kn_process_generation()) return 0;
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    b->waiters = 0; /* those of a parent are gone */
    int error = pthread_create(&b->thread, NULL, serve, b);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (error) return error;
    if (b->has_cpus) pthread_setaffinity_np(b->thread, sizeof b->cpus, &b->cpus);
    b->started_in = kn_process_generation();
    return 0;
}

kn_background *kn_background_new(kn_code_store *store) {
    kn_background *b = calloc(1, sizeof *b);
    if (!b) return NULL;
    b->store = store;
    b->has_cpus = kn_start_openmp() && kn_find_all_places(&b->cpus);
    kn_lock_init(&b->lock);
    TAILQ_INIT(&b->queue);
    TAILQ_INIT(&b->over);
    return b;
}

void kn_background_free(kn_background *b) {
    if (!b) return;
    kn_lock_acquire(&b->lock);
    b->is_closing = true;
    kn_lock_wake_all(&b->lock);
    kn_lock_release(&b->lock);
    if (b->started_in == kn_process_generation()) pthread_join(b->thread, NULL);
    TAILQ_CONCAT(&b->over, &b->queue, in_list);
    for (job *j = TAILQ_FIRST(&b->over), *next; j; j = next) {
        next = TAILQ_NEXT(j, in_list);
        free_job(b, j);
    }
    kn_hash_table_free(&b->jobs);
    kn_lock_destroy(&b->lock);
    free(b);
}

/* Asking for kernels */

/* In a forked child that cannot start a thread, a job would never end, so it does not count. */
static job_state state_of(kn_background *b, kn_hash key) {
    kn_lock_acquire(&b->lock);
    const job *j = find_job(b, key);
    job_state state = !j || (j->state == QUEUED && need_thread(b) != 0) ? NO_JOB : j->state;
    kn_lock_release(&b->lock);
    return state;
}

typedef struct draft {
    job *job;
    const kn_code_search *search;
    const kn_form *form;
} draft;

static void fill_job(void *argument) {
    const draft *d = argument;
    job *j = d->job;
    j->form = kn_form_copy(&j->arena, d->form);
    j->program = kn_arena_format(&j->arena, "%s", d->search->program);
    j->call = kn_arena_format(&j->arena, "%s", kn_subject_text(&j->arena, kn_search_subject(d->search)));
}

/* Returns whether the kernel has a job now. */
static bool queue(kn_background *b, const kn_code_search *search, const kn_plan_kernel *kernel) {
    job *j = calloc(1, sizeof *j);
    if (!j || kn_try(fill_job, &(draft){j, search, &kernel->form}) != KERNA_OK) {
        free_job(b, j);
        return false;
    }
    j->link.key = kernel->key;
    j->state = QUEUED;
    kn_lock_acquire(&b->lock);
    bool has_thread = need_thread(b) == 0, is_known = find_job(b, kernel->key);
    bool is_added = has_thread && !is_known && b->queue_bytes < QUEUE_BYTES &&
                    kn_hash_table_add(&b->jobs, &j->link) == KERNA_OK;
    if (is_added) {
        if (TAILQ_EMPTY(&b->queue)) kn_lock_wake_all(&b->lock);
        TAILQ_INSERT_TAIL(&b->queue, j, in_list);
        b->queue_bytes += j->arena.bytes;
        b->queued++;
    }
    kn_lock_release(&b->lock);
    if (!is_added) free_job(b, j);
    return is_added || (has_thread && is_known);
}

/* A plan holds the key's kernel now, so its job need not. */
static void drop_compiled(kn_background *b, kn_hash key) {
    kn_lock_acquire(&b->lock);
    job *j = find_job(b, key);
    j = j && j->state == COMPILED ? forget(b, j) : NULL;
    kn_lock_release(&b->lock);
    free_job(b, j);
}

static kerna_status load_or_queue(kn_background *b, kn_code_search search, kn_plan_kernel *kernel,
                                  kn_progress *progress) {
    job_state state = state_of(b, kernel->key);
    if (state == QUEUED || state == FAILED) {
        *progress = state == QUEUED ? KN_PROGRESS_PENDING : KN_PROGRESS_FAILED;
        return KERNA_OK;
    }
    search.may_compile = false;
    kerna_status status = kn_load_kernel(&search, kernel);
    if (status == KERNA_OK && state == COMPILED) drop_compiled(b, kernel->key);
    if (!search.is_missing) return status;
    if (queue(b, &search, kernel)) {
        *progress = KN_PROGRESS_PENDING;
        return KERNA_OK;
    }
    search.may_compile = true;
    return kn_load_kernel(&search, kernel);
}

kerna_status kn_load_or_queue(kn_background *b, kn_code_search search, const kn_plan *plan,
                              kn_progress *progress) {
    *progress = KN_PROGRESS_LOADED;
    kerna_status status = KERNA_OK;
    for (size_t i = 0; i < plan->kernel_count && status == KERNA_OK && *progress != KN_PROGRESS_FAILED; i++) {
        if (!plan->kernels[i]->held) status = load_or_queue(b, search, plan->kernels[i], progress);
    }
    return status;
}

bool kn_job_has_failed(kn_background *b, kn_hash key) {
    kn_lock_acquire(&b->lock);
    const job *j = find_job(b, key);
    bool has_failed = j && j->failure;
    if (has_failed) kn_fail(KERNA_ERROR_COMPILE, "%s", j->failure);
    kn_lock_release(&b->lock);
    return has_failed;
}

/* Waiting */

/* The caller holds the lock, and there is a thread. */
static kerna_status wait_until_finished(kn_background *b, uint64_t count) {
    kerna_status status = KERNA_OK;
    b->waiters++;
    kn_lock_wake_all(&b->lock);
    while (status == KERNA_OK && b->finished < count) {
        kn_lock_wait_at_most(&b->lock, POLL_MILLISECONDS);
        kn_lock_release(&b->lock);
        status = kn_check_interrupt();
        kn_lock_acquire(&b->lock);
    }
    b->waiters--;
    return status;
}

kerna_status kn_background_wait(kn_background *b) {
    kerna_status status = KERNA_OK;
    kn_lock_acquire(&b->lock);
    if (!TAILQ_EMPTY(&b->queue)) {
        errno = need_thread(b);
        status = errno ? kn_fail(KERNA_ERROR_COMPILE, "cannot start a thread to compile on: %m")
                       : wait_until_finished(b, b->queued);
    }
    if (status == KERNA_OK && b->news_status != KERNA_OK) {
        status = kn_fail(b->news_status, "%s", b->news);
        b->news_status = KERNA_OK;
    }
    kn_lock_release(&b->lock);
    return status;
}

kn_job_counts kn_count_jobs(kn_background *b) {
    if (!b) return (kn_job_counts){0};
    kn_lock_acquire(&b->lock);
    kn_job_counts counts = {b->queued - b->finished, b->failed};
    kn_lock_release(&b->lock);
    return counts;
}
