#include "tests/host/work.h"

#include <stdio.h>

enum { COLUMNS = 256, PER_ROW = 64, ENTRIES = WORK_ROWS * PER_ROW };

/* Small whole numbers, whose sums are exact in any order. */
static float x[WORK_ROWS][COLUMNS], stored[ENTRIES];
static int32_t pointers[WORK_ROWS + 1], indices[ENTRIES], picks[WORK_ROWS];
static uint32_t a[CHAIN_LENGTH], b[CHAIN_LENGTH];

static const int64_t table[] = {WORK_ROWS, COLUMNS}, square[] = {WORK_ROWS, WORK_ROWS}, line = CHAIN_LENGTH;
static const kerna_pattern pattern = {KERNA_CSR, KERNA_INT32, ENTRIES, pointers, indices};

work works[WORK_COUNT] = {
    [DENSE] = {"sum(x - max(x, axis=0), axis=1)", {{x, KERNA_FLOAT32, 2, table}}, 1},
    [SPARSE] = {"sum(abs(s + s.T), axis=1)", {{stored, KERNA_FLOAT32, 2, square, .pattern = &pattern}}, 1},
    [GATHER] = {"sum(x[picks], axis=1)", {{x, KERNA_FLOAT32, 2, table}, {picks, KERNA_INT32, 1, table}}, 2},
};

const kerna_array chain_inputs[2] = {{a, KERNA_UINT32, 1, &line}, {b, KERNA_UINT32, 1, &line}};

static int element(int row, int column) {
    return (row * 37 + column * 11) % 97 + column % 5;
}

static void fill_row(int row) {
    picks[row] = row * 41 % WORK_ROWS;
    for (int column = 0; column < COLUMNS; column++) {
        x[row][column] = (float)element(row, column);
        works[DENSE].expected[row] += (float)(element(row, column) - 96 - column % 5);
        works[GATHER].expected[row] += (float)element(picks[row], column);
    }
    /* The columns are out of order, so that Kerna sorts them. */
    pointers[row + 1] = (row + 1) * PER_ROW;
    for (int at = pointers[row]; at < pointers[row + 1]; at++) {
        indices[at] = (row + at * 101) % WORK_ROWS;
        stored[at] = (float)(at % 7 + 1);
        works[SPARSE].expected[row] += stored[at];
        works[SPARSE].expected[indices[at]] += stored[at];
    }
}

__attribute__((constructor)) static void fill_operands(void) {
    for (int row = 0; row < WORK_ROWS; row++) fill_row(row);
    for (uint32_t i = 0; i < CHAIN_LENGTH; i++) {
        a[i] = i * 2654435761U + 1;
        b[i] = i * 40503U + 7;
    }
}

bool is_result_of(const work *work, const kerna_array *result) {
    bool is_right = result->dtype == KERNA_FLOAT32 && result->rank == 1 && result->shape[0] == WORK_ROWS;
    for (int i = 0; is_right && i < WORK_ROWS; i++)
        is_right = ((float *)result->data)[i] == work->expected[i];
    return is_right;
}

static bool succeeded(kerna_status status) {
    if (status != KERNA_OK) fprintf(stderr, "%s\n", kerna_last_error());
    return status == KERNA_OK;
}

bool program_does_work(kerna_program *program, const work *work) {
    kerna_array result = {0};
    bool is_right = succeeded(kerna_run(program, work->inputs, work->input_count, &result, 1)) &&
                    is_result_of(work, &result);
    kerna_array_free(&result);
    return is_right;
}

bool context_does_work(kerna_context *context, const work *work) {
    kerna_program *program = NULL;
    bool is_right = succeeded(kerna_parse(context, work->text, &program)) && program_does_work(program, work);
    kerna_program_free(program);
    return is_right;
}

bool context_does_all_work(kerna_context *context) {
    for (int i = 0; i < WORK_COUNT; i++) {
        if (!context_does_work(context, &works[i])) return false;
    }
    return true;
}

static char operator_of(int number, int link) {
    return "+-*^"[number >> 2 * link & 3];
}

kerna_status parse_chain(kerna_context *context, int number, kerna_program **program) {
    char text[16 * CHAIN_LINKS], *end = text + sprintf(text, "y = a; ");
    for (int link = 0; link < CHAIN_LINKS; link++)
        end += sprintf(end, "y = y %c %c; ", operator_of(number, link), "ba"[link % 2]);
    sprintf(end, "y");
    return kerna_parse(context, text, program);
}

bool is_result_of_chain(int number, const uint32_t *result) {
    for (int i = 0; i < CHAIN_LENGTH; i++) {
        uint32_t y = a[i];
        for (int link = 0; link < CHAIN_LINKS; link++) {
            uint32_t other = link % 2 ? a[i] : b[i];
            char sign = operator_of(number, link);
            y = sign == '+' ? y + other : sign == '-' ? y - other : sign == '*' ? y * other : y ^ other;
        }
        if (result[i] != y) return false;
    }
    return true;
}

bool program_runs_chain(kerna_program *program, int number) {
    uint32_t result[CHAIN_LENGTH] = {0};
    return succeeded(
               kerna_run(program, chain_inputs, 2, &(kerna_array){result, KERNA_UINT32, 1, &line}, 1)) &&
           is_result_of_chain(number, result);
}

bool context_runs_chain(kerna_context *context, int number) {
    kerna_program *program = NULL;
    bool is_right = succeeded(parse_chain(context, number, &program)) && program_runs_chain(program, number);
    kerna_program_free(program);
    return is_right;
}

void run_pieces_in_turn(void *user, int count, void (*piece)(void *, int), void *argument) {
    if (user) ++*(size_t *)user;
    while (count) piece(argument, --count);
}
