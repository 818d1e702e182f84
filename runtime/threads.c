/* A parallel loop with work stealing. The tasks are grouped into blocks of `grain`, and each thread is dealt
 * a share, which is an equal run of the blocks. A thread takes bites from the front of its own share until
 * that is empty, and then from the backs of the others'. So the loop ends even if some threads never start.
 *
 * With 16 blocks on two threads, the first takes blocks 0-1, 2-3, 4, 5, 6 and 7. If the second has not begun
 * by then, the first goes on with 14-15, 12-13, and so on. */
#include "runtime/threads.h"

#include "runtime/cpu.h"
#include "runtime/interrupt.h"
#include "runtime/openmp.h"
#include "support/float_mode.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

/* A thread takes this fraction of what a share has left: few ranges, and short ones at the end. */
enum { BITE_DIVISOR = 4 };

/* A run of blocks. The last block of all also has the tasks that are left over. */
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
    kn_watch *watch;    /* or NULL */
    atomic_int working; /* the threads that may hold tasks, if there is a watch */
} job;

static uint64_t pack(span blocks) {
    return (uint64_t)blocks.begin << 32 | blocks.end;
}

static span unpack(uint64_t word) {
    return (span){(uint32_t)(word >> 32), (uint32_t)word};
}

/* The owner takes from the front and others from the back, which leaves the owner's stream unbroken. */
static bool take(share *from, bool owner, span *taken) {
    uint64_t seen = atomic_load(&from->left);
    span left;
    do {
        left = unpack(seen);
        if (left.begin == left.end) return false;
        uint32_t bite = (left.end - left.begin - 1) / BITE_DIVISOR + 1;
        if (owner) {
            *taken = (span){left.begin, left.begin + bite};
            left.begin += bite;
        } else {
            *taken = (span){left.end - bite, left.end};
            left.end -= bite;
        }
    } while (!atomic_compare_exchange_weak(&from->left, &seen, pack(left)));
    return true;
}

static void work_on(void *argument, int thread) {
    const job *job = argument;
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

/* Only the caller asks the host whether to stop, so it must go on asking while others have tasks left. */
static void watch_the_others(const job *job) {
    enum { YIELDS = 1000, PAUSE_MICROSECONDS = 100 };
    for (int64_t turn = 0; job->working && !kn_should_stop(); turn++) {
        if (turn < YIELDS)
            sched_yield();
        else
            usleep(PAUSE_MICROSECONDS);
    }
}

static void work_under_watch(void *argument, int thread) {
    job *job = argument;
    kn_watch *outer = kn_watch_enter(job->watch);
    job->working++;
    work_on(job, thread);
    job->working--;
    if (thread == 0 && !job->watch->any_thread_asks) watch_the_others(job);
    kn_watch_enter(outer);
}

static void share_out(kerna_executor executor, job *job) {
    share shares[job->share_count];
    for (int i = 0; i < job->share_count; i++) {
        span blocks = {job->blocks * i / job->share_count, job->blocks * (i + 1) / job->share_count};
        atomic_init(&shares[i].left, pack(blocks));
    }
    job->shares = shares;
    void (*piece)(void *, int) = job->watch ? work_under_watch : work_on;
    if (executor.run)
        executor.run(executor.user, job->share_count, piece, job);
    else
        kn_run_team(job->threads, job->share_count, piece, job);
    job->shares = NULL;
}

static void run_job(kerna_executor executor, job *job) {
    if (job->tasks <= 0) return;
    int64_t least_grain = job->tasks / UINT32_MAX + 1; /* so that a span can number the blocks */
    if (job->grain < least_grain) job->grain = least_grain;
    if (job->threads <= 1 || job->tasks / 2 < job->grain) {
        kn_float_mode mode = kn_float_mode_enter();
        job->run(job->work, 0, 0, job->tasks);
        kn_float_mode_leave(mode);
        return;
    }
    job->blocks = job->tasks / job->grain;
    if (job->threads > KN_MAX_THREADS) job->threads = KN_MAX_THREADS;
    job->share_count = job->blocks < job->threads ? (int)job->blocks : job->threads;
    share_out(executor, job);
}

void kn_parallel_for(kerna_executor executor, int threads, int64_t tasks, int64_t grain, kn_task_runner run,
                     void *work) {
    run_job(executor, &(job){run, work, tasks, grain, .threads = threads});
}

kerna_status kn_interruptible_for(kerna_executor executor, int threads, int64_t tasks, int64_t grain,
                                  kn_task_runner run, void *work) {
    kn_watch watch = kn_watch_new(executor.run != NULL);
    kn_watch *watched = watch.interrupt.is_requested ? &watch : NULL;
    kn_watch *outer = kn_watch_enter(watched);
    run_job(executor, &(job){run, work, tasks, grain, .threads = threads, .watch = watched});
    kn_watch_enter(outer);
    return kn_watch_status(&watch);
}
