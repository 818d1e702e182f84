#include "runtime/cache.h"
#include "tests/runtime/concurrency.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A request for the kernel that returns `number`, which is also its key. */
typedef struct request {
    kn_cache *cache;
    uint16_t number;
    atomic_int makes, failures_left;
    sem_t *entered, *proceed; /* if set, the maker reports in and waits */
} request;

static kerna_status make_kernel(void *work, kn_image *image) {
    request *request = work;
    request->makes++;
    if (request->entered) {
        sem_post(request->entered);
        sem_wait(request->proceed);
    }
    if (request->failures_left-- > 0) return kn_fail(KERNA_ERROR_COMPILE, "made to fail");
#if defined(__x86_64__)
    const uint8_t code[] = {0xB8, request->number & 0xFF, request->number >> 8, 0, 0,
                            0xC3}; /* mov eax; ret */
#else
    const uint32_t code[] = {0x52800000U | (uint32_t)request->number << 5, 0xD65F03C0}; /* mov w0; ret */
#endif
    *image = (kn_image){.bytes = malloc(sizeof code), .size = sizeof code};
    if (!image->bytes) return kn_fail_memory(sizeof code);
    memcpy(image->bytes, code, sizeof code);
    return KERNA_OK;
}

/* Clang's check of indirect calls reads the bytes before the function. */
__attribute__((no_sanitize("undefined"))) static int number_from(const kn_loaded *kernel) {
    return kernel->entry(NULL, NULL, NULL, 0, 1, NULL);
}

static const kn_loaded *take(request *request) {
    kn_hash key = {.low = request->number % 2, .high = request->number / 2};
    const kn_loaded *kernel = NULL;
    kn_cache_take(request->cache, key, make_kernel, request, &kernel);
    return kernel;
}

static bool gets_its_kernel(void *argument) {
    request *request = argument;
    const kn_loaded *kernel = take(request);
    bool is_right = kernel && number_from(kernel) == request->number;
    if (kernel) kn_cache_give(request->cache, kernel);
    return is_right;
}

static void *expect_kernel(void *request) {
    ck_assert(gets_its_kernel(request));
    return NULL;
}

START_TEST(each_key_is_made_once) {
    request request = {.cache = kn_cache_new(SIZE_MAX)};
    for (int pass = 0; pass < 2; pass++)
        for (request.number = 0; request.number < 300; request.number++) expect_kernel(&request);
    ck_assert_int_eq(request.makes, 300);
    kn_cache_free(request.cache);
}

START_TEST(only_idle_kernels_are_unloaded_and_the_oldest_first) {
    enum { IDLE_PAGES = 3 };
    size_t page = (size_t)getpagesize();
    request request = {.cache = kn_cache_new(IDLE_PAGES * page), .number = 1000};
    const kn_loaded *held = take(&request);
    for (request.number = 0; request.number < 100; request.number++) expect_kernel(&request);
    ck_assert_uint_eq(kn_cache_bytes(request.cache), (1 + IDLE_PAGES) * page);
    ck_assert_int_eq(number_from(held), 1000);

    request.makes = 0;
    for (request.number = 99; request.number >= 100 - IDLE_PAGES; request.number--) expect_kernel(&request);
    ck_assert_int_eq(request.makes, 0);
    expect_kernel(&request);
    ck_assert_int_eq(request.makes, 1);
    request.number = 97;
    expect_kernel(&request);
    ck_assert_int_eq(request.makes, 1);
    kn_cache_give(request.cache, held);
    ck_assert_uint_eq(kn_cache_bytes(request.cache), IDLE_PAGES * page);
    kn_cache_free(request.cache);
}

START_TEST(a_failure_is_not_kept) {
    request request = {.cache = kn_cache_new(SIZE_MAX), .number = 7, .failures_left = 1};
    ck_assert(!gets_its_kernel(&request));
    ck_assert_str_eq(kerna_last_error(), "made to fail");
    ck_assert(gets_its_kernel(&request));
    ck_assert_int_eq(request.makes, 2);
    kn_cache_free(request.cache);
}

static void *try_kernel(void *request) {
    return gets_its_kernel(request) ? request : NULL;
}

/* The slow maker succeeds in the first run of this test, and fails in the second. */
START_TEST(a_slow_maker_holds_up_only_its_own_key_and_process) {
    enum { WAITERS = 4 };
    sem_t entered, proceed;
    sem_init(&entered, 0, 0);
    sem_init(&proceed, 0, 0);
    kn_cache *cache = kn_cache_new(SIZE_MAX);
    request slow = {
        .cache = cache, .number = 1, .failures_left = _i, .entered = &entered, .proceed = &proceed};
    request same = {.cache = cache, .number = 1}, other = {.cache = cache, .number = 2};
    pthread_t maker = start_thread(try_kernel, &slow), waiters[WAITERS];
    sem_wait(&entered);
    ck_assert(holds_in_child(gets_its_kernel, &same));
    for (int i = 0; i < WAITERS; i++) waiters[i] = start_thread(expect_kernel, &same);
    run_on_threads(WAITERS, expect_kernel, &other);
    sem_post(&proceed);

    void *succeeded = NULL;
    pthread_join(maker, &succeeded);
    for (int i = 0; i < WAITERS; i++) pthread_join(waiters[i], NULL);
    ck_assert_int_eq(succeeded == NULL, _i);
    ck_assert_int_eq(same.makes, _i);
    ck_assert_int_eq(other.makes, 1);
    kn_cache_free(cache);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("cache");
    tcase_add_test(tests, each_key_is_made_once);
    tcase_add_test(tests, only_idle_kernels_are_unloaded_and_the_oldest_first);
    tcase_add_test(tests, a_failure_is_not_kept);
    tcase_add_loop_test(tests, a_slow_maker_holds_up_only_its_own_key_and_process, 0, 2);
    return test_suite_of("cache", tests);
}
