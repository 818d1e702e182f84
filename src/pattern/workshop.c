#include "pattern/pattern.h"

size_t kn_with_headroom(size_t bytes) {
    if (bytes < KN_POOL_MIN_BYTES || bytes > PTRDIFF_MAX) return bytes;
    size_t step = ((size_t)1 << (63 - __builtin_clzll(bytes))) / 8;
    return (bytes + step - 1) / step * step;
}

void *kn_workshop_take(kn_workshop *shop, int64_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) kn_check(kn_fail_memory(SIZE_MAX));
    KN_PUSH(&shop->arena, shop->buffers, NULL);
    void *buffer = shop->buffers.items[shop->buffers.count - 1] =
        kn_pool_take(shop->pool, kn_with_headroom(bytes));
    if (!buffer) kn_check(kn_fail_memory(bytes));
    return buffer;
}

void kn_workshop_spread(kn_workshop *shop, int64_t count, int64_t work, kn_task_runner run, void *job) {
    enum { SHARE = 16384, MOST_SHARES = 1024 };
    int64_t shares = KN_MIN(work / SHARE, MOST_SHARES);
    if (shop->threads > 1 && shares > 1 && count > 1)
        kn_parallel_for(shop->executor, shop->threads, count, KN_MAX(count / shares, 1), run, job);
    else if (count > 0)
        run(job, 0, 0, count);
}

void kn_workshop_close(kn_workshop *shop) {
    for (size_t i = 0; i < shop->buffers.count; i++) kn_pool_give(shop->buffers.items[i]);
    kn_arena_free(&shop->arena);
}
