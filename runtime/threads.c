#include "runtime/threads.h"

#include "runtime/cpu.h"
#include "runtime/fork.h"
#include "support/float_mode.h"

#include <omp.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

/* A thread takes this fraction of what a share has left: few ranges, and short ones at the end. */
enum { BITE_DIVISOR = 4 };

/* Tasks are dealt in blocks of `grain`, and the last block also has the remainder. */
typedef struct span {
    uint32_t begin, end;
} span;

/* The blocks that nobody has taken, packed in one word on a cache line of its own. */
typedef struct share {
    _Alignas(64) _Atomic uint64_t left;
} share;

typedef struct job {
    kn_task_runner run;
    void *work;
    int64_t tasks, grain, blocks;
    int threads, share_count;
    share *shares;
} job;

static uint64_t pack(span blocks) {
    return (uint64_t)blocks.begin << 32 | blocks.end;
}

/* The owner takes from the front and others from the back, which leaves the owner's stream unbroken. */
static bool take(share *from, bool owner, span *taken) {
    uint64_t seen = atomic_load(&from->left);
    span left;
    do {
        left = *taken = (span){(uint32_t)(seen >> 32), (uint32_t)seen};
        if (left.begin == left.end) return false;
        uint32_t bite = (left.end - left.begin - 1) / BITE_DIVISOR + 1;
        if (owner)
            left.begin = taken->end = left.begin + bite;
        else
            left.end = taken->begin = left.end - bite;
    } while (!atomic_compare_exchange_weak(&from->left, &seen, pack(left)));
    return true;
}

static void work_on(const job *job, int thread) {
    if (thread >= job->share_count) return;
    kn_float_mode mode = kn_float_mode_enter();
    for (int step = 0; step < job->share_count; step++) {
        share *from = &job->shares[(thread + step) % job->share_count];
        for (span taken; take(from, step == 0, &taken);)
            job->run(job->work, thread, taken.begin * job->grain,
                     taken.end == job->blocks ? job->tasks : taken.end * job->grain);
    }
    kn_float_mode_leave(mode);
}

static void work_for_executor(void *job, int index) {
    work_on(job, index);
}

/* The team is whole even for few shares: GNU OpenMP ends the threads that a smaller team leaves out. */
static void lead_team(const job *job, int first_thread) {
#pragma omp parallel num_threads(job->threads - first_thread)
    work_on(job, first_thread + omp_get_thread_num());
}

/* In a forked child, GNU OpenMP has the thread that forked wait forever for the parent's team. So that
 * thread, the only user of this, has a deputy lead a new team. */
static struct {
    unsigned generation; /* of the process in which it started */
    sem_t start, done;
    const job *job; /* NULL while it is idle */
} deputy;

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) continue; /* a signal interrupted it */
}

static void *serve_as_deputy(void *unused) {
    for (;;) {
        await(&deputy.start);
        lead_team(deputy.job, 1);
        sem_post(&deputy.done);
    }
    return unused;
}

static bool appoint_deputy(void) {
    /* It is busy when a task calls back into the host, and the host into Kerna. */
    if (deputy.generation == kn_process_generation()) return !deputy.job;
    sem_init(&deputy.start, 0, 0);
    sem_init(&deputy.done, 0, 0);
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve_as_deputy, NULL) != 0) return false;
    pthread_detach(thread);
    deputy.generation = kn_process_generation();
    return true;
}

static void work_with_deputy(const job *job) {
    if (!appoint_deputy()) {
        work_on(job, 0);
        return;
    }
    deputy.job = job;
    sem_post(&deputy.start);
    work_on(job, 0);
    await(&deputy.done);
    deputy.job = NULL;
}

/* The generation of the process in which OpenMP is sound, or 0 before it starts. */
static atomic_uint openmp_generation;

static void inherit_openmp(void) {
    openmp_generation++;
}

/* LLVM's OpenMP registers its fork handlers late in its start, so a fork that runs this one has run those
 * too. To defer forks instead could deadlock with them. */
bool kn_start_openmp(void) {
    unsigned none = 0, own = kn_process_generation();
    if (!openmp_generation && atomic_compare_exchange_strong(&openmp_generation, &none, own)) {
        if (omp_get_max_threads() > 0) pthread_atfork(NULL, NULL, inherit_openmp);
    }
    return openmp_generation == own;
}

/* LLVM's OpenMP computes in floating point, so it too needs the standard mode. */
static void work_with_openmp(const job *job) {
    kn_float_mode mode = kn_float_mode_enter();
    if (!kn_start_openmp())
        work_on(job, 0);
    else if (kn_process_forked() && gettid() == getpid() && !omp_in_parallel())
        work_with_deputy(job);
    else
        lead_team(job, 0);
    kn_float_mode_leave(mode);
}

static void share_out(kerna_executor executor, job job) {
    share shares[job.share_count];
    for (int i = 0; i < job.share_count; i++) {
        span blocks = {job.blocks * i / job.share_count, job.blocks * (i + 1) / job.share_count};
        atomic_init(&shares[i].left, pack(blocks));
    }
    job.shares = shares;
    if (executor.run)
        executor.run(executor.user, job.share_count, work_for_executor, &job);
    else
        work_with_openmp(&job);
}

void kn_parallel_for(kerna_executor executor, int threads, int64_t tasks, int64_t grain, kn_task_runner run,
                     void *work) {
    if (tasks <= 0) return;
    int64_t least_grain = tasks / UINT32_MAX + 1; /* so that a span can number the blocks */
    if (grain < least_grain) grain = least_grain;
    if (threads <= 1 || tasks / 2 < grain) {
        kn_float_mode mode = kn_float_mode_enter();
        run(work, 0, 0, tasks);
        kn_float_mode_leave(mode);
        return;
    }
    job job = {.run = run, .work = work, .tasks = tasks, .grain = grain, .blocks = tasks / grain};
    job.threads = threads < KN_MAX_THREADS ? threads : KN_MAX_THREADS;
    job.share_count = job.blocks < job.threads ? (int)job.blocks : job.threads;
    share_out(executor, job);
}
