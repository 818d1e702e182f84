/* Indices are checked before they are used. Tables and indices lie against pages that fault. */
#include "tests/api/fixture.h"
#include "tests/api/operand.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 101, FAR_ROWS = 70001 };

/* Each has the inputs t, of the shape (rows, width), and i, a vector. */
static const struct {
    const char *text;
    int64_t rows, width;
} programs[] = {
    {"t[i]", ROWS, 1},
    {"t[i]", ROWS, 3},
    {"t[i] * 2", ROWS, 26},
    {"t[i]", FAR_ROWS, 16},
    {"ascontiguousarray(float64(t[i]).T)", ROWS, 26},
    {"t.T[:, i]", ROWS, 5},
    {"t[i, i % 2]", ROWS, 2},
    {"sum(t[i], axis=0)", FAR_ROWS, 16},
    {"sum(t[i], axis=1)", ROWS, 40},
    {"sum(t[i.reshape(-1, 3)], axis=1)", FAR_ROWS, 16},
};

typedef struct lookup {
    kerna_program *program;
    guarded_memory table, indices;
    kerna_dtype dtype;
    int64_t rows, width, count;
} lookup;

static void set_index(const lookup *l, int64_t at, int64_t value) {
    size_t size = kerna_dtype_size(l->dtype);
    memcpy(l->indices.bytes + at * size, &value, size);
}

static kerna_status run(const lookup *l) {
    kerna_array result = {0};
    kerna_status status = kerna_run(l->program,
                                    LIST(ARRAY(l->table.bytes, KERNA_FLOAT32, l->rows, l->width),
                                         ARRAY(l->indices.bytes, l->dtype, l->count)),
                                    &result, 1);
    kerna_array_free(&result);
    return status;
}

static void check_position(const lookup *l, int64_t at, int turn) {
    int64_t most = l->dtype == KERNA_INT32 ? INT32_MAX : INT64_MAX;
    const int64_t bad[] = {l->rows, -l->rows - 1, most, -most - 1, l->rows + 1000};
    int64_t value = bad[turn % COUNT_OF(bad)];
    char message[100];
    snprintf(message, sizeof message, "index %" PRId64 " is out of bounds for an axis of size %" PRId64,
             value, l->rows);
    set_index(l, at, value);
    assert_fails(run(l), KERNA_ERROR_INDEX, message);
    set_index(l, at, turn % 2 ? l->rows - 1 : -l->rows);
}

/* Tries every `step`th position from the last back. */
static void check_positions(int program, int64_t count, int64_t step) {
    for (guard_side side = GUARD_BEFORE; side <= GUARD_AFTER; side++) {
        lookup l = {parsed(programs[program].text), .dtype = (side + program) % 2 ? KERNA_INT32 : KERNA_INT64,
                    programs[program].rows, programs[program].width, count};
        l.table = guarded_new(l.rows * l.width * sizeof(float), side);
        l.indices = guarded_new(count * kerna_dtype_size(l.dtype), side);
        for (int64_t at = 0; at < count; at++) set_index(&l, at, at % 2 ? -1 : 0);
        int turn = 0;
        for (int64_t at = count - 1; at >= 0; at -= step) check_position(&l, at, turn++);
        assert_ok(run(&l));
        guarded_free(&l.table);
        guarded_free(&l.indices);
    }
}

START_TEST(a_bad_index_in_each_lane_and_tail) {
    use_mode(_i);
    const int64_t counts[] = {3, 15, 33, 147};
    for (int program = 0; program < (int)COUNT_OF(programs); program++)
        for (size_t i = 0; i < COUNT_OF(counts); i++) check_positions(program, counts[i], 1);
}

START_TEST(a_bad_index_in_each_task) {
    use_mode(_i);
    for (int program = 0; program < (int)COUNT_OF(programs); program++) {
        assert_ok(kerna_context_set_threads(test_context(), 2 + program % 2));
        check_positions(program, 18003, 127);
    }
}

START_TEST(the_builder_takes_an_array_as_an_index) {
    kerna_builder *builder = NULL;
    kerna_program *program = NULL;
    assert_ok(kerna_builder_new(test_context(), &builder));
    kerna_value table = kerna_build_input(builder, "t");
    kerna_build_output(builder, NULL, kerna_build_index(builder, table, kerna_build_input(builder, "i")));
    assert_ok(kerna_builder_finish(builder, &program));
    kerna_array result = ARRAY(float_ramp(2, 0, 0), KERNA_FLOAT32, 2);
    int8_t rows[] = {-1, 1};
    assert_ok(kerna_run(program,
                        LIST(ARRAY(float_ramp(4, 10, 1), KERNA_FLOAT32, 4), ARRAY(rows, KERNA_INT8, 2)),
                        &result, 1));
    assert_values(&result, KERNA_FLOAT32, float, 13, 11);
    kerna_program_free(program);
    kerna_builder_free(builder);
}

/* Planned only, since the wider result has 2**31 entries. */
START_TEST(a_selection_widens_its_indices_for_its_count) {
    kerna_pattern full_row = {KERNA_CSR, KERNA_INT32, 65536};
    kerna_array s = {NULL, KERNA_INT8, 2, EXTENTS(1, 65536), .pattern = &full_row};
    kerna_call *call = NULL;
    assert_ok(kerna_prepare(parsed("s[i]"), LIST(s, ARRAY(NULL, KERNA_INT32, 32767 + _i)), NULL, 1, &call));
    ck_assert_int_eq(kerna_call_output(call, 0)->pattern->index_dtype, _i ? KERNA_INT64 : KERNA_INT32);
    kerna_call_free(call);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("gather");
    TCase *tests = add_case(suite, "gather");
    tcase_add_loop_test(tests, a_bad_index_in_each_lane_and_tail, 0, mode_count());
    tcase_add_loop_test(tests, a_bad_index_in_each_task, 0, mode_count());
    tcase_add_test(tests, the_builder_takes_an_array_as_an_index);
    tcase_add_loop_test(tests, a_selection_widens_its_indices_for_its_count, 0, 2);
    return suite;
}
