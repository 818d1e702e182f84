/* A host's own parallel-for and allocator. */
#include "tests/host/host.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, MIB = 1 << 20 };

START_TEST(an_executor_takes_the_place_of_openmp) {
    int threads_before = count_entries("/proc/self/task");
    size_t runs = 0, length = 0;
    kerna_context *context =
        context_with(OPTIONS(.threads = THREADS, .executor = {run_pieces_in_turn, &runs}));
    kerna_program *program = NULL;
    const work *work = &works[_i];
    assert_ok(kerna_parse(context, work->text, &program));

    kerna_call *call = NULL;
    assert_ok(kerna_prepare(program, work->inputs, work->input_count, NULL, 1, &call));
    size_t runs_on_patterns = runs;
    ck_assert_int_eq(runs_on_patterns > 0, _i == SPARSE);
    runs = 0;
    ck_assert(program_does_work(program, work));
    ck_assert_uint_gt(runs, runs_on_patterns);
    runs = 0;
    if (_i == GATHER) free(bundle_of(context, program, work->inputs, &length));
    ck_assert_uint_eq(runs, _i == GATHER);

    ck_assert_int_eq(count_entries("/proc/self/task"), threads_before);
    kerna_call_free(call);
    kerna_program_free(program);
    kerna_context_free(context);
}

typedef struct batch {
    void (*piece)(void *, int);
    void *argument;
    atomic_int next;
} batch;

static void *run_next_piece(void *argument) {
    batch *batch = argument;
    batch->piece(batch->argument, batch->next++);
    return NULL;
}

static void run_on_new_threads(void *most, int count, void (*piece)(void *, int), void *argument) {
    if (count > *(int *)most) *(int *)most = count;
    run_on_threads(count, run_next_piece, &(batch){piece, argument});
}

START_TEST(pieces_may_run_at_once_and_are_as_many_as_the_threads) {
    int most = 0;
    kerna_context *context =
        context_with(OPTIONS(.threads = THREADS, .executor = {run_on_new_threads, &most}));
    for (int threads = THREADS; threads > 0; threads--, most = 0) {
        assert_ok(kerna_context_set_threads(context, threads));
        ck_assert(context_does_all_work(context));
        ck_assert_int_eq(most, threads > 1 ? threads : 0);
    }
    kerna_context_free(context);
}

enum { MOST_BLOCKS = 64 };

typedef struct heap {
    struct block {
        char *start;
        size_t bytes;
    } blocks[MOST_BLOCKS];
    int live, requests, failing_request;
    size_t skew; /* past the alignment that is asked for */
} heap;

static void *allocate(void *user, size_t bytes, size_t alignment) {
    heap *heap = user;
    ck_assert(alignment == 64 && bytes % alignment == 0 && heap->live < MOST_BLOCKS);
    if (++heap->requests == heap->failing_request) return NULL;
    char *start = (char *)aligned_alloc(alignment, bytes + alignment) + heap->skew;
    heap->blocks[heap->live++] = (struct block){memset(start, 0xA5, bytes), bytes};
    return start;
}

static struct block *block_with(heap *heap, const void *memory, size_t bytes) {
    for (struct block *block = heap->blocks; block < heap->blocks + heap->live; block++) {
        uintptr_t offset = (uintptr_t)memory - (uintptr_t)block->start;
        if (offset < block->bytes && bytes <= block->bytes - offset) return block;
    }
    return NULL;
}

static void release(void *user, void *memory, size_t bytes) {
    heap *heap = user;
    struct block *block = block_with(heap, memory, bytes);
    ck_assert(block && block->start == memory && block->bytes == bytes);
    *block = heap->blocks[--heap->live];
    free((char *)memory - heap->skew);
}

static kerna_context *context_over(heap *heap) {
    return context_with(OPTIONS(.threads = THREADS, .allocator = {allocate, release, heap}));
}

START_TEST(buffers_are_the_hosts_and_outlive_the_context) {
    const size_t sizes[] = {0, 1, 4096, 3 * MIB};
    heap heap = {.skew = 8 * (size_t)_i};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        kerna_context *context = context_over(&heap);
        kerna_pool_set_limit(context, SIZE_MAX);
        kerna_buffer_free(kerna_buffer_new(context, sizes[i]));
        ck_assert_ptr_null(kerna_buffer_new(context, SIZE_MAX - 8));
        ck_assert_int_eq(heap.live, 0);
        void *buffer = kerna_buffer_new(context, sizes[i]);
        kerna_context_free(context);
        ck_assert_uint_eq((uintptr_t)buffer % 64, 0);
        ck_assert_ptr_nonnull(block_with(&heap, buffer, sizes[i]));
        kerna_buffer_free(buffer);
        ck_assert_int_eq(heap.live, 0);
    }
}

START_TEST(a_run_has_its_memory_from_the_host_and_survives_each_refusal) {
    heap heap = {0};
    kerna_context *context = context_over(&heap);
    kerna_program *program = NULL;
    kerna_array result = {0};
    const work *work = &works[_i];
    assert_ok(kerna_parse(context, work->text, &program));
    for (heap.failing_request = 1;; heap.failing_request++) {
        heap.requests = 0;
        kerna_status status = kerna_run(program, work->inputs, work->input_count, &result, 1);
        if (heap.requests < heap.failing_request) break;
        assert_fails(status, KERNA_ERROR_MEMORY, "cannot allocate");
        ck_assert_int_eq(heap.live, 0);
    }
    ck_assert(is_result_of(work, &result));
    ck_assert_ptr_nonnull(block_with(&heap, result.data, sizeof work->expected));
    ck_assert_int_eq(heap.live, 1);
    ck_assert_int_gt(heap.requests, _i != GATHER); /* the others have temporaries too */
    kerna_array_free(&result);
    kerna_program_free(program);
    kerna_context_free(context);
}

START_TEST(half_set_services_are_refused) {
    kerna_context *context = NULL;
    assert_fails(kerna_context_new(OPTIONS(.allocator = {.allocate = allocate}), &context), KERNA_ERROR_VALUE,
                 "allocator has no `free`");
    assert_fails(kerna_context_new(OPTIONS(.allocator = {.free = release}), &context), KERNA_ERROR_VALUE,
                 "allocator has no `allocate`");
    assert_fails(kerna_context_new(OPTIONS(.allocator = {.user = &context}), &context), KERNA_ERROR_VALUE,
                 "allocator has no `allocate`");
    assert_fails(kerna_context_new(OPTIONS(.executor = {.user = &context}), &context), KERNA_ERROR_VALUE,
                 "executor has no `run`");
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("services");
    tcase_add_loop_test(tests, an_executor_takes_the_place_of_openmp, 0, WORK_COUNT);
    tcase_add_test(tests, pieces_may_run_at_once_and_are_as_many_as_the_threads);
    tcase_add_loop_test(tests, buffers_are_the_hosts_and_outlive_the_context, 0, 3);
    tcase_add_loop_test(tests, a_run_has_its_memory_from_the_host_and_survives_each_refusal, 0, WORK_COUNT);
    tcase_add_test(tests, half_set_services_are_refused);
    return test_suite_of("services", tests);
}
