#include "runtime/threads.h"

#include "runtime/cpu.h"
#include "runtime/openmp.h"
#include "support/float_mode.h"

#include <stdatomic.h>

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

static void share_out(kerna_executor executor, job job) {
    share shares[job.share_count];
    for (int i = 0; i < job.share_count; i++) {
        span blocks = {job.blocks * i / job.share_count, job.blocks * (i + 1) / job.share_count};
        atomic_init(&shares[i].left, pack(blocks));
    }
    job.shares = shares;
    if (executor.run)
        executor.run(executor.user, job.share_count, work_on, &job);
    else
        kn_run_team(job.threads, job.share_count, work_on, &job);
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
