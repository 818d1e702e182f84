/* An application to record, precompile and ship. It runs dense, sparse and gather programs, one of them from
 * the builder, and checks them against plain loops. Its argument, if any, is another count of rows. */
#include <kerna/kerna.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 4096, COLUMNS = 100, PER_ROW = 5, PICKS = 50 };

static kerna_context *context;
static int64_t rows = 300;
static float x[MOST_ROWS][COLUMNS], v[COLUMNS], stored[MOST_ROWS * PER_ROW];
static int32_t pointers[MOST_ROWS + 1], indices[MOST_ROWS * PER_ROW], picks[PICKS];
static uint64_t bits = 0xCBF29CE484222325;

static void check(kerna_status status) {
    if (status == KERNA_OK) return;
    fprintf(stderr, "%s\n", kerna_last_error());
    exit(1);
}

static void fill_operands(void) {
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < COLUMNS; column++)
            x[row][column] = (float)((row * 37 + column * 11) % 97) / 31;
        for (int i = 0; i < PER_ROW; i++) {
            indices[row * PER_ROW + i] = row % 20 + 20 * i;
            stored[row * PER_ROW + i] = (float)(row % 13 + i + 1) / 7;
        }
        pointers[row + 1] = (row + 1) * PER_ROW;
    }
    for (int column = 0; column < COLUMNS; column++) v[column] = (float)(column + 1) / 9;
    for (int i = 0; i < PICKS; i++) picks[i] = (int32_t)(i * 41L % rows);
}

static double softmax(int64_t at) {
    double total = 0;
    for (int column = 0; column < COLUMNS; column++) total += exp((double)x[at / COLUMNS][column]);
    return exp((double)x[at / COLUMNS][at % COLUMNS]) / total;
}

static double sines_down_column(int64_t column) {
    double total = 0;
    for (int row = 0; row < rows; row++) total += sin(x[row][column] * 0.5);
    return total;
}

static double sparse_product(int64_t row) {
    double total = 0;
    for (int i = pointers[row]; i < pointers[row + 1]; i++) total += (double)stored[i] * v[indices[i]];
    return total;
}

static double picked_sparse_product(int64_t at) {
    return sparse_product(picks[at]);
}

static double picked_rows(int64_t at) {
    return x[picks[at / COLUMNS]][at % COLUMNS] + 1;
}

/* Frees the program. */
static void expect(kerna_program *program, const kerna_array *inputs, int64_t count,
                   double (*right)(int64_t)) {
    kerna_array result = {0};
    check(kerna_run(program, inputs, kerna_program_input_count(program), &result, 1));
    for (int64_t at = 0; at < count; at++) {
        float value = ((const float *)result.data)[at];
        if (!(fabs(value - right(at)) <= 1e-5 * fabs(right(at)))) {
            fprintf(stderr, "element %" PRId64 " is %g, not %g\n", at, value, right(at));
            exit(1);
        }
        uint32_t own;
        memcpy(&own, &value, sizeof own);
        bits = (bits ^ own) * 0x100000001B3;
    }
    kerna_array_free(&result);
    kerna_program_free(program);
}

static kerna_program *parsed(const char *text) {
    kerna_program *program = NULL;
    check(kerna_parse(context, text, &program));
    return program;
}

static kerna_program *built(void) {
    kerna_builder *b = NULL;
    check(kerna_builder_new(context, &b));
    kerna_value factors[] = {kerna_build_input(b, "layer 1/x"), kerna_build_float(b, 0.5)};
    kerna_value angles = kerna_build_call(b, "multiply", factors, NULL, 2);
    kerna_value arguments[] = {kerna_build_call(b, "sin", &angles, NULL, 1), kerna_build_int(b, 0)};
    kerna_build_output(b, NULL, kerna_build_call(b, "sum", arguments, NULL, 2));
    kerna_program *program = NULL;
    check(kerna_builder_finish(b, &program));
    kerna_builder_free(b);
    return program;
}

static bool maps_llvm(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps) exit(1);
    bool found = false;
    for (char line[4096]; !found && fgets(line, sizeof line, maps);)
        found = strstr(line, "libLLVM") || strstr(line, "libkerna-codegen");
    fclose(maps);
    return found;
}

int main(int argc, char **argv) {
    if (argc > 1) rows = strtol(argv[1], NULL, 10);
    if (rows < 1 || rows > MOST_ROWS) return 2;
    fill_operands();
    check(kerna_context_new(NULL, &context));
    const int64_t shape[] = {rows, COLUMNS}, pick_count = PICKS;
    kerna_pattern pattern = {KERNA_CSR, KERNA_INT32, rows * PER_ROW, pointers, indices};
    kerna_array dense = {x, KERNA_FLOAT32, 2, shape},
                sparse = {stored, KERNA_FLOAT32, 2, shape, .pattern = &pattern};
    kerna_array vector = {v, KERNA_FLOAT32, 1, &shape[1]}, list = {picks, KERNA_INT32, 1, &pick_count};

    expect(parsed("e = exp(x - max(x, axis=-1, keepdims=True))\ne / sum(e, axis=-1, keepdims=True)"), &dense,
           rows * COLUMNS, softmax);
    expect(built(), &dense, COLUMNS, sines_down_column);
    expect(parsed("s @ v"), (kerna_array[]){sparse, vector}, rows, sparse_product);
    expect(parsed("s[i] @ v"), (kerna_array[]){sparse, list, vector}, PICKS, picked_sparse_product);
    expect(parsed("x[i] + 1"), (kerna_array[]){dense, list}, (int64_t)PICKS * COLUMNS, picked_rows);

    kerna_stats stats = {sizeof stats};
    kerna_context_stats(context, &stats);
    printf("bits %016" PRIx64 "\ncompiles %" PRIu64 "\nbundle_hits %" PRIu64 "\ndisk_hits %" PRIu64
           "\nllvm %s\n",
           bits, stats.compiles, stats.bundle_hits, stats.disk_hits, maps_llvm() ? "mapped" : "absent");
    kerna_context_free(context);
    return 0;
}
