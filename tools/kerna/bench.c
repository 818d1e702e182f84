#include "commands.h"
#include "recorded.h"
#include "sparse.h"
#include "summary.h"

#include <inttypes.h>
#include <stdio.h>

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

/* With a `width`, it fills that many columns, and three more for the unit. */
static void print_duration(const char *before, int width, double seconds) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int unit = 0;
    for (; seconds < 1 && unit < 3; unit++) seconds *= 1000;
    printf("%s%*.2f %s", before, width + (width && unit == 0), seconds, units[unit]);
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void print_call(const session *session, timing timing) {
    kerna_stats stats = {.size = sizeof stats};
    kerna_context_stats(session->context, &stats);
    int threads = kerna_context_threads(session->context);
    int64_t bytes = total_bytes(session);

    recorded_print_ranges(session, "ranges   ");
    for (size_t i = 0; i < session->output_count; i++) {
        fputs("output   ", stdout);
        print_heading(kerna_program_output_name(session->program, i), &session->outputs[i]);
    }
    printf("target   %s, %d thread%s\n", kerna_context_target(session->context), threads, plural(threads));
    print_duration("compile  ", 0, (double)stats.compile_ns * 1e-9);
    printf(" for %" PRIu64 " kernel%s\n", stats.compiles, plural(stats.compiles));
    print_duration("run      ", 0, timing.median);
    print_duration(" median, ", 0, timing.best);
    printf(" best, over %" PRId64 " runs\n", timing.runs);
    printf("speed    %.2f GB/s, for %" PRId64 " bytes of inputs and outputs\n",
           (double)bytes / timing.median * 1e-9, bytes);
}

/* A step may be over before a coarse clock has moved. */
static double rate(double amount, double seconds) {
    return seconds > 0 ? amount / seconds : 0;
}

static void print_kernels(kernel_timings kernels) {
    double total = 0;
    for (size_t i = 0; i < kernels.count; i++) total += kernels.items[i].median;
    if (kernels.count)
        printf("\n%-9s %-16s %5s %10s %6s %12s %8s %12s %8s\n", "kernel", "key", "steps", "time", "share",
               "bytes", "GB/s", "operations", "Gop/s");
    for (size_t i = 0; i < kernels.count; i++) {
        const kernel_timing *kernel = &kernels.items[i];
        printf("%-9s %016" PRIx64 " %5" PRIu64, kernel->name, kernel->key, kernel->steps);
        print_duration(" ", 7, kernel->median);
        printf(" %5.0f%% %12" PRIu64 " %8.2f %12" PRIu64 " %8.2f%s\n", 100 * rate(kernel->median, total),
               kernel->bytes, rate((double)kernel->bytes, kernel->median) * 1e-9, kernel->operations,
               rate((double)kernel->operations, kernel->median) * 1e-9,
               kernel->is_evaluated ? "  on the evaluator" : "");
    }
}

void command_bench(session *session, const arguments *arguments) {
    const double share_for_kernels = 0.25;
    session_prepare(session, arguments);
    session_bind(session);
    timing timing = time_call(session, arguments->seconds);
    kernel_timings kernels = time_kernels(session, share_for_kernels * arguments->seconds);
    print_call(session, timing);
    print_kernels(kernels);
    recorded_compare(session, kernels);
    kernel_timings_free(&kernels);
}
