#include "timing.h"

#include "fail.h"

#include <kerna/inspect.h>
#include <stdlib.h>
#include <time.h>

enum { MIN_SAMPLES = 3, MAX_SAMPLES = 1000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool wants_sample(int count, double deadline) {
    return count < MIN_SAMPLES || (count < MAX_SAMPLES && now() < deadline);
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Leaves the samples sorted. */
static double median_of(double *samples, int count) {
    qsort(samples, (size_t)count, sizeof *samples, compare_doubles);
    return samples[count / 2];
}

/* The whole call */

static double time_batch(const session *session, int64_t runs) {
    session_restore(session);
    double start = now();
    for (int64_t i = 0; i < runs; i++) session_run(session);
    return now() - start;
}

/* A shorter batch would measure the clock. But a run that overwrites an input cannot be repeated: its values
 * would drift, to denormal floats or to indices that are out of range. */
static int64_t choose_batch(const session *session, double seconds) {
    const double least_seconds = 1e-4;
    int64_t batch = 1;
    while (!session->snapshot_count && time_batch(session, batch) < least_seconds + seconds / MAX_SAMPLES)
        batch *= 2;
    return batch;
}

timing time_call(const session *session, double seconds) {
    time_batch(session, 1); /* starts the threads, and faults the outputs in */
    int64_t batch = choose_batch(session, seconds);
    double samples[MAX_SAMPLES];
    int count = 0;
    for (double deadline = now() + seconds; wants_sample(count, deadline); count++)
        samples[count] = time_batch(session, batch) / (double)batch;
    double median = median_of(samples, count);
    return (timing){median, .best = samples[0], .runs = count * batch};
}

/* Its kernels */

typedef struct profiler {
    kernel_timings kernels;
    double (*samples)[MAX_SAMPLES]; /* for each kernel */
    size_t capacity, latest;
    int run;
} profiler;

static void add_kernel(profiler *p, const kerna_step *step) {
    if (p->kernels.count == p->capacity) {
        p->capacity = 2 * p->capacity + 1;
        p->kernels.items = reallocate(p->kernels.items, p->capacity, sizeof *p->kernels.items);
        p->samples = reallocate(p->samples, p->capacity, sizeof *p->samples);
    }
    p->latest = p->kernels.count++;
    p->kernels.items[p->latest] =
        (kernel_timing){format_text("%s", step->kernel), step->key, step->is_evaluated};
    for (int i = 0; i < MAX_SAMPLES; i++) p->samples[p->latest][i] = 0;
}

/* The search starts where the last one ended, since each run meets the kernels in the same order. */
static void turn_to_kernel(profiler *p, const kerna_step *step) {
    for (size_t tried = 0; tried < p->kernels.count; tried++) {
        if (p->kernels.items[p->latest].key == step->key) return;
        p->latest = (p->latest + 1) % p->kernels.count;
    }
    add_kernel(p, step);
}

static void note_step(void *user, const kerna_step *step) {
    profiler *p = user;
    turn_to_kernel(p, step);
    p->samples[p->latest][p->run] += (double)step->nanoseconds * 1e-9;
    if (p->run > 0) return;
    kernel_timing *kernel = &p->kernels.items[p->latest];
    kernel->steps++;
    kernel->bytes += step->bytes;
    kernel->operations += step->operations;
}

kernel_timings time_kernels(const session *session, double seconds) {
    profiler p = {0};
    for (double deadline = now() + seconds; wants_sample(p.run, deadline); p.run++) {
        session_restore(session);
        check(kerna_call_profile(session->call, session->input_data, session->output_data, note_step, &p));
    }
    for (size_t i = 0; i < p.kernels.count; i++) p.kernels.items[i].median = median_of(p.samples[i], p.run);
    free(p.samples);
    return p.kernels;
}

void kernel_timings_free(kernel_timings *timings) {
    for (size_t i = 0; i < timings->count; i++) free(timings->items[i].name);
    free(timings->items);
}
