/* Shows that memory and mappings level off over many distinct programs and shapes, and fails if they do not.
 * Each half of a phase does like work, so the second must not pass the first's peak by more than a little. */
#include "tests/host/work.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PROGRAMS = 10000, SHAPES = 1000000, SIDE = 1000, SAMPLES = 100, KIB = 1024 };
enum { RESIDENT, ADDRESSES, HEAP, MAPPINGS, MEASURE_COUNT };

static const struct {
    const char *name;
    long slack;
} measures[MEASURE_COUNT] = {
    [RESIDENT] = {"resident KiB", 1024},
    [ADDRESSES] = {"mapped KiB", 2048},
    [HEAP] = {"heap KiB", 64},
    [MAPPINGS] = {"mappings", 16},
};

static void give_up(const char *why) {
    fprintf(stderr, "soak: %s\n", why);
    exit(EXIT_FAILURE);
}

static void raise_peaks(long peaks[MEASURE_COUNT]) {
    char line[4096], *rest = NULL;
    FILE *sizes = fopen("/proc/self/statm", "re"), *maps = fopen("/proc/self/maps", "re");
    if (!sizes || !maps || !fgets(line, sizeof line, sizes)) give_up("cannot read /proc");
    struct mallinfo2 heap = mallinfo2();
    long now[MEASURE_COUNT] = {[HEAP] = (long)(heap.uordblks + heap.hblkhd) / KIB};
    now[ADDRESSES] = strtol(line, &rest, 10) * getpagesize() / KIB;
    now[RESIDENT] = strtol(rest, NULL, 10) * getpagesize() / KIB;
    while (fgets(line, sizeof line, maps)) now[MAPPINGS]++;
    fclose(sizes);
    fclose(maps);
    for (int i = 0; i < MEASURE_COUNT; i++) peaks[i] = now[i] > peaks[i] ? now[i] : peaks[i];
}

static bool levels_off(const char *what, int count, bool (*step)(void *, int), void *argument) {
    long peaks[2][MEASURE_COUNT] = {0};
    for (int i = 0; i < count; i++) {
        if (!step(argument, i)) give_up("a result is wrong or missing");
        if ((i + 1) % (count / SAMPLES) == 0) raise_peaks(peaks[i >= count / 2]);
    }
    bool is_level = true;
    printf("%d %s: the peaks of each half\n", count, what);
    for (int i = 0; i < MEASURE_COUNT; i++) {
        bool grew = peaks[1][i] > peaks[0][i] + measures[i].slack;
        printf("  %-12s %9ld %9ld%s\n", measures[i].name, peaks[0][i], peaks[1][i], grew ? "  GREW" : "");
        is_level &= !grew;
    }
    fflush(stdout);
    return is_level;
}

/* An odd step visits every chain once, and mixes the operators evenly. */
static bool run_new_program(void *context, int number) {
    return context_runs_chain(context, number * 6151 % CHAIN_COUNT);
}

/* The step is prime to SHAPES, so each half has small and large shapes alike. */
static bool run_new_shape(void *program, int number) {
    static int8_t ones[SIDE * SIDE];
    for (int i = 0; number == 0 && i < SIDE * SIDE; i++) ones[i] = 1;
    int64_t place = number * INT64_C(618033) % SHAPES, shape[] = {place / SIDE + 1, place % SIDE + 1};
    kerna_array sums = {0};
    bool is_right = kerna_run(program, &(kerna_array){ones, KERNA_INT8, 2, shape}, 1, &sums, 1) == KERNA_OK &&
                    ((int64_t *)sums.data)[shape[0] - 1] == 2 * shape[1];
    kerna_array_free(&sums);
    return is_right;
}

static kerna_stats report(const kerna_context *context) {
    kerna_stats stats = {sizeof stats};
    kerna_context_stats(context, &stats);
    printf("  so far %lu plans and %lu compiles; %lu KiB of code in memory\n", stats.plans, stats.compiles,
           stats.code_bytes / KIB);
    return stats;
}

int main(void) {
    kerna_context *context = NULL;
    kerna_program *program = NULL;
    if (kerna_context_new(OPTIONS(.cache_dir = ""), &context) ||
        kerna_parse(context, "sum(x + x, axis=1)", &program))
        give_up(kerna_last_error());
    bool is_level = levels_off("programs", PROGRAMS, run_new_program, context);
    if (report(context).compiles < PROGRAMS) give_up("the programs share kernels");
    is_level &= levels_off("shapes", SHAPES, run_new_shape, program);
    if (report(context).plans < PROGRAMS + SHAPES) give_up("the shapes share plans");
    kerna_program_free(program);
    kerna_context_free(context);
    return is_level ? EXIT_SUCCESS : EXIT_FAILURE;
}
