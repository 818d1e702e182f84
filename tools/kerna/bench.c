#include "commands.h"
#include "sparse.h"
#include "summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MIN_SAMPLES = 3, MAX_SAMPLES = 1000 };

/* A shorter sample would measure the clock. */
static const double min_sample_seconds = 1e-4;

typedef struct timing {
    double median, best; /* seconds a run */
    int64_t runs;
} timing;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double time_batch(const session *session, int64_t runs) {
    double start = now();
    for (int64_t i = 0; i < runs; i++) session_run(session);
    return now() - start;
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static timing measure(const session *session, double seconds) {
    session_run(session); /* starts the threads, and faults the outputs in */
    int64_t batch = 1;
    while (time_batch(session, batch) < min_sample_seconds + seconds / MAX_SAMPLES) batch *= 2;
    double samples[MAX_SAMPLES];
    int count = 0;
    double deadline = now() + seconds;
    while (count < MIN_SAMPLES || (count < MAX_SAMPLES && now() < deadline))
        samples[count++] = time_batch(session, batch) / (double)batch;
    qsort(samples, count, sizeof *samples, compare_doubles);
    return (timing){.median = samples[count / 2], .best = samples[0], .runs = count * batch};
}

/* Index arrays are left out where a result shares them with an input. */
static int64_t index_bytes(const session *session, const array *matrix, bool is_output) {
    if (!array_is_sparse(matrix)) return 0;
    for (size_t i = 0; is_output && i < session->input_count; i++)
        if (session->inputs[i].pattern.pointers == matrix->pattern.pointers) return 0;
    array pointers = sparse_pointers(matrix), indices = sparse_indices(matrix);
    return array_bytes(&pointers) + array_bytes(&indices);
}

static int64_t total_bytes(const session *session) {
    int64_t bytes = 0;
    for (size_t i = 0; i < session->input_count + session->output_count; i++) {
        bool is_output = i >= session->input_count;
        const array *operand = is_output ? &session->outputs[i - session->input_count] : &session->inputs[i];
        if (!(operand->flags & KERNA_ARRAY_WEAK))
            bytes += array_bytes(operand) + index_bytes(session, operand, is_output);
    }
    return bytes;
}

static void print_duration(const char *before, double seconds) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int unit = 0;
    for (; seconds < 1 && unit < 3; unit++) seconds *= 1000;
    printf("%s%.2f %s", before, seconds, units[unit]);
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

void command_bench(session *session, const arguments *arguments) {
    session_prepare(session, arguments);
    session_bind(session);
    timing timing = measure(session, arguments->seconds);
    kerna_stats stats = {.size = sizeof stats};
    kerna_context_stats(session->context, &stats);
    int threads = kerna_context_threads(session->context);
    int64_t bytes = total_bytes(session);

    for (size_t i = 0; i < session->output_count; i++) {
        fputs("output   ", stdout);
        print_heading(kerna_program_output_name(session->program, i), &session->outputs[i]);
    }
    printf("target   %s, %d thread%s\n", kerna_context_target(session->context), threads, plural(threads));
    print_duration("compile  ", (double)stats.compile_ns * 1e-9);
    printf(" for %" PRIu64 " kernel%s\n", stats.compiles, plural(stats.compiles));
    print_duration("run      ", timing.median);
    print_duration(" median, ", timing.best);
    printf(" best, over %" PRId64 " runs\n", timing.runs);
    printf("speed    %.2f GB/s, for %" PRId64 " bytes of inputs and outputs\n",
           (double)bytes / timing.median * 1e-9, bytes);
}
