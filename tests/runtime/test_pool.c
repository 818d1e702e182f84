#include "runtime/pool.h"
#include "tests/runtime/concurrency.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

static const size_t mib = 1 << 20;

static bool is_mapped(const void *buffer) {
    uintptr_t page = (uintptr_t)buffer / getpagesize() * getpagesize();
    return msync((void *)page, 1, MS_ASYNC) == 0;
}

START_TEST(buffers_are_aligned_and_outlive_the_pool) {
    const size_t sizes[] = {0, 1, 63, 4096, KN_POOL_MIN_BYTES - 1, KN_POOL_MIN_BYTES, 2 * mib, 5 * mib + 1};
    kn_pool *pool = kn_pool_new(64 * mib);
    char *buffer = kn_pool_take(pool, sizes[_i]);
    ck_assert_ptr_nonnull(buffer);
    ck_assert_uint_eq((uintptr_t)buffer % 64, 0);
    kn_pool_release(pool);
    memset(buffer, 1, sizes[_i]);
    kn_pool_give(buffer);
    if (sizes[_i] >= KN_POOL_MIN_BYTES) ck_assert(!is_mapped(buffer));
}

START_TEST(the_latest_buffer_that_fits_is_reused) {
    kn_pool *pool = kn_pool_new(64 * mib);
    void *older = kn_pool_take(pool, 4 * mib), *newer = kn_pool_take(pool, 4 * mib);
    kn_pool_give(older);
    kn_pool_give(newer);
    void *much_smaller = kn_pool_take(pool, 2 * mib), *larger = kn_pool_take(pool, 4 * mib + 1);
    ck_assert_uint_ge(kn_pool_idle_bytes(pool), 8 * mib);
    ck_assert_ptr_eq(kn_pool_take(pool, 4 * mib - 100000), newer);
    ck_assert_ptr_eq(kn_pool_take(pool, 4 * mib), older);
    ck_assert_uint_eq(kn_pool_idle_bytes(pool), 0);
    void *all[] = {older, newer, much_smaller, larger, NULL};
    for (int i = 0; i < 5; i++) kn_pool_give(all[i]);
    kn_pool_release(pool);
    ck_assert(!is_mapped(older));
}

START_TEST(the_limit_evicts_the_oldest) {
    kn_pool *pool = kn_pool_new(5 * mib / 2);
    void *buffers[] = {kn_pool_take(pool, mib), kn_pool_take(pool, mib), kn_pool_take(pool, mib),
                       kn_pool_take(pool, 3 * mib)};
    for (int i = 0; i < 4; i++) kn_pool_give(buffers[i]);
    ck_assert(!is_mapped(buffers[0]) && is_mapped(buffers[1]) && is_mapped(buffers[2]));
    ck_assert(!is_mapped(buffers[3]));
    kn_pool_limit(pool, 3 * mib / 2);
    ck_assert(!is_mapped(buffers[1]) && is_mapped(buffers[2]));
    kn_pool_empty(pool);
    ck_assert(!is_mapped(buffers[2]));
    ck_assert_uint_eq(kn_pool_idle_bytes(pool), 0);
    kn_pool_give(kn_pool_take(pool, mib));
    ck_assert_uint_ge(kn_pool_idle_bytes(pool), mib);
    kn_pool_release(pool);
}

START_TEST(large_buffers_start_at_different_offsets) {
    enum { COUNT = 16 };
    kn_pool *pool = kn_pool_new(0);
    void *buffers[COUNT];
    for (int i = 0; i < COUNT; i++) {
        buffers[i] = kn_pool_take(pool, 4 * mib);
        for (int j = 0; j < i; j++)
            ck_assert_uint_ne((uintptr_t)buffers[i] % 4096, (uintptr_t)buffers[j] % 4096);
    }
    for (int i = 0; i < COUNT; i++) kn_pool_give(buffers[i]);
    kn_pool_release(pool);
}

START_TEST(impossible_sizes_fail) {
    kn_pool *pool = kn_pool_new(mib);
    ck_assert_ptr_null(kn_pool_take(pool, SIZE_MAX));
    ck_assert_ptr_null(kn_pool_take(pool, PTRDIFF_MAX));
    kn_pool_release(pool);
}

typedef struct crowd {
    kn_pool *pool;
    atomic_int next_mark;
    atomic_bool stop;
} crowd;

static bool buffers_stay_private(void *argument) {
    crowd *crowd = argument;
    uint64_t seed = ++crowd->next_mark;
    char mark = (char)seed;
    bool intact = true;
    for (int round = 0; round < 50; round++) {
        size_t bytes = test_random_between(&seed, 1, 3 * KN_POOL_MIN_BYTES);
        volatile char *buffer = kn_pool_take(crowd->pool, bytes);
        buffer[0] = buffer[bytes - 1] = mark;
        kn_pool_give(kn_pool_take(crowd->pool, bytes));
        intact &= buffer[0] == mark && buffer[bytes - 1] == mark;
        kn_pool_give((void *)buffer);
    }
    return intact;
}

static void *use_a_while(void *argument) {
    for (int i = 0; i < 100; i++) ck_assert(buffers_stay_private(argument));
    return NULL;
}

START_TEST(threads_share_a_pool) {
    crowd crowd = {.pool = kn_pool_new(mib)};
    run_on_threads(4, use_a_while, &crowd);
    ck_assert_uint_le(kn_pool_idle_bytes(crowd.pool), mib);
    kn_pool_release(crowd.pool);
}

static void *keep_the_lock_busy(void *argument) {
    crowd *crowd = argument;
    while (!crowd->stop) kn_pool_give(kn_pool_take(crowd->pool, mib));
    return NULL;
}

static bool takes_a_buffer(void *pool) {
    return kn_pool_take(pool, mib) != NULL;
}

START_TEST(a_child_can_use_a_pool_that_was_busy) {
    crowd crowd = {.pool = kn_pool_new(4 * mib)};
    pthread_t busy = start_thread(keep_the_lock_busy, &crowd);
    for (int i = 0; i < 40; i++) ck_assert(holds_in_child(takes_a_buffer, crowd.pool));
    crowd.stop = true;
    pthread_join(busy, NULL);
    kn_pool_release(crowd.pool);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("pool");
    tcase_add_loop_test(tests, buffers_are_aligned_and_outlive_the_pool, 0, 8);
    tcase_add_test(tests, the_latest_buffer_that_fits_is_reused);
    tcase_add_test(tests, the_limit_evicts_the_oldest);
    tcase_add_test(tests, large_buffers_start_at_different_offsets);
    tcase_add_test(tests, impossible_sizes_fail);
    tcase_add_test(tests, threads_share_a_pool);
    tcase_add_test(tests, a_child_can_use_a_pool_that_was_busy);
    return test_suite_of("pool", tests);
}
