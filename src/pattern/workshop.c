/* The buffers and the threads that one call's work on patterns uses. */
#include "pattern/pattern.h"
#include "runtime/cpu.h"
#include "runtime/interrupt.h"

extern const kn_index_loops kn_plain_loops_32, kn_plain_loops_64, kn_v3_loops_32, kn_v3_loops_64;

const kn_index_loops *kn_loops_for(const kn_pattern *pattern) {
#if defined(__x86_64__)
    if (kn_cpu_runs(KN_X86_64_V3)) return pattern->is_wide ? &kn_v3_loops_64 : &kn_v3_loops_32;
#endif
    return pattern->is_wide ? &kn_plain_loops_64 : &kn_plain_loops_32;
}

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

/* NULL if the workshop does not hold the buffer. */
static void **place_of(const kn_workshop *shop, const void *buffer) {
    KN_EACH(held, shop->buffers) {
        if (*held == buffer) return held;
    }
    return NULL;
}

bool kn_workshop_holds(const kn_workshop *shop, const void *buffer) {
    return buffer && place_of(shop, buffer);
}

void kn_workshop_hand_over(kn_workshop *shop, const void *buffer, void *owner) {
    void **held = place_of(shop, buffer);
    kn_pool_attach(owner, *held);
    *held = NULL;
}

kn_pattern kn_widen_pattern(kn_workshop *shop, const kn_pattern *pattern) {
    if (pattern->is_wide) return *pattern;
    void *pointers = kn_workshop_take(shop, pattern->rows + 1, sizeof(int64_t));
    void *indices = kn_workshop_take(shop, pattern->entries, sizeof(int64_t));
    kn_copy_indices(pointers, true, pattern->pointers, false, pattern->rows + 1);
    kn_copy_indices(indices, true, pattern->indices, false, pattern->entries);
    return (kn_pattern){pattern->rows, pattern->columns, pattern->entries, pointers, indices, true};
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
