/* The buffers and the threads that one call's work on patterns uses. */
#include "pattern/pattern.h"
#include "runtime/interrupt.h"

size_t kn_with_headroom(size_t bytes) {
    if (bytes < KN_POOL_MIN_BYTES || bytes > PTRDIFF_MAX) return bytes;
    size_t highest_bit = (size_t)1 << (63 - __builtin_clzll(bytes)), step = highest_bit / 8;
    return (bytes + step - 1) / step * step;
}

void *kn_workshop_take(kn_workshop *shop, int64_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) kn_check(kn_fail_memory(SIZE_MAX));
    KN_PUSH(&shop->arena, shop->buffers, NULL); /* first, so that no buffer is lost if this raises */
    void *buffer = kn_pool_take(shop->pool, kn_with_headroom(bytes));
    if (!buffer) kn_check(kn_fail_memory(bytes));
    shop->buffers.items[shop->buffers.count - 1] = buffer;
    return buffer;
}

typedef struct long_job {
    kn_task_runner run;
    void *job;
    int64_t items_per_poll;
} long_job;

static void run_polling(void *argument, int thread, int64_t begin, int64_t end) {
    const long_job *j = argument;
    for (; begin < end && !kn_should_stop(); begin += j->items_per_poll)
        j->run(j->job, thread, begin, KN_MIN(begin + j->items_per_poll, end));
}

void kn_workshop_spread(kn_workshop *shop, int64_t count, int64_t work, kn_task_runner run, void *job) {
    /* A share is the least work that is worth handing to another thread. */
    enum { WORK_IN_A_SHARE = 16384, MOST_SHARES = 1024 };
    int64_t shares = KN_MIN(work / WORK_IN_A_SHARE, MOST_SHARES);
    int64_t grain = KN_MAX(count / KN_MAX(shares, 1), 1);
    if (shares > 1) kn_check(kn_check_interrupt());
    if (work > KN_POLL_CYCLES)
        kn_check(kn_interruptible_for(shop->executor, shop->threads, count, grain, run_polling,
                                      &(long_job){run, job, grain}));
    else if (shop->threads > 1 && shares > 1 && count > 1)
        kn_parallel_for(shop->executor, shop->threads, count, grain, run, job);
    else if (count > 0)
        run(job, 0, 0, count);
}

void kn_workshop_close(kn_workshop *shop) {
    for (size_t i = 0; i < shop->buffers.count; i++) kn_pool_give(shop->buffers.items[i]);
    kn_arena_free(&shop->arena);
}
