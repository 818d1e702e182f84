#include "run.h"
#include "syntax/node.h"

static void repeat(kn_arena *arena, kn_text *text, const char *piece, size_t times) {
    size_t length = strlen(piece);
    text->items = kn_arena_reserve(arena, text->items, &text->capacity, text->count + times * length + 1, 1);
    for (size_t i = 0; i < times; i++, text->count += length)
        memcpy(text->items + text->count, piece, length + 1);
}

static const char *nest(kn_arena *arena, const char *before, const char *after, size_t depth) {
    kn_text text = {0};
    repeat(arena, &text, before, depth);
    repeat(arena, &text, "a", 1);
    repeat(arena, &text, after, depth);
    return text.items;
}

static kerna_status parse_only(const char *program) {
    kn_graph *graph;
    kerna_status status = kn_parse(program, strlen(program), &graph);
    kn_graph_free(graph);
    return status;
}

static const char *const nestings[][2] = {
    {"(", ")"},    {"-abs(", ")"}, {"a.clip(max=", ")"},
    {"a[::", "]"}, {"[", "]"},     {"a < a | a ^ a & a << a + a * -a ** (", ")"},
    {"-", ""},     {"a ** ", ""},
};

START_TEST(nesting_stops_at_its_limit) {
    kn_arena arena = {0};
    ck_assert_int_eq(parse_only(nest(&arena, nestings[_i][0], nestings[_i][1], 1000)), KERNA_OK);
    ck_assert_int_eq(parse_only(nest(&arena, nestings[_i][0], nestings[_i][1], 1001)), KERNA_ERROR_LIMIT);
    kn_arena_free(&arena);
}

static const struct {
    const char *link, *result;
} chains[] = {{" + a", "int32[2] 0 100001"}, {"[::-1].T", "int32[2] 0 1"}};

START_TEST(a_chain_is_not_nesting) {
    kn_arena arena = {0};
    const char *program = nest(&arena, "", chains[_i].link, 100000);
    test_check(&(test_case){program, {"int32[2]"}, chains[_i].result});
    kn_arena_free(&arena);
}

/* The memory that parsing and lowering take for as many inputs as outputs. */
static size_t group_bytes(int count) {
    kn_arena arena = {0};
    kn_text text = {0};
    for (int i = 0; i < count; i++) kn_print(&arena, &text, "a%d * %d,", i, i);
    test_call call;
    ck_assert_int_eq(test_start(&call, text.items, TEST_INPUTS("float32[2,3]")), KERNA_OK);
    kerna_array *inputs = KN_NEW(&arena, kerna_array, count);
    for (int i = 0; i < count; i++) inputs[i] = call.inputs[0];
    call.request.inputs = inputs;
    ck_assert_int_eq(test_lower(&call), KERNA_OK);
    ck_assert_int_eq(kn_graph_input_index(call.graph, kn_arena_format(&arena, "a%d", count - 1)), count - 1);
    ck_assert_uint_eq(call.lowered.outputs[count - 1]->args[0]->index, count - 1);
    size_t bytes = call.graph->arena.bytes + call.arena.bytes;
    test_end(&call);
    kn_arena_free(&arena);
    return bytes;
}

START_TEST(groups_take_linear_memory) {
    ck_assert_uint_lt(group_bytes(100000), 15 * group_bytes(10000));
}

/* An operation and its number are two nodes of 32 bytes, and the rest is its text and its name. */
START_TEST(a_graph_takes_little_memory_for_each_operation) {
    enum { OPERATIONS = 3000000, MOST_BYTES_EACH = 90 };
    kn_arena arena = {0};
    kn_text text = {0};
    for (int i = 0; i < OPERATIONS; i++) kn_print(&arena, &text, "x = x + 1\n");
    kn_graph *graph = NULL;
    ck_assert_int_eq(kn_parse(text.items, text.count, &graph), KERNA_OK);
    ck_assert_uint_lt(graph->arena.bytes, (size_t)OPERATIONS * MOST_BYTES_EACH);
    kn_graph_free(graph);
    kn_arena_free(&arena);
}

START_TEST(operations_stop_at_their_limit) {
    kn_arena arena = {0};
    test_check(&(test_case){nest(&arena, "", "+a", 3999999), {0}, "limit of 4,000,000", KERNA_ERROR_LIMIT});
    kn_arena_free(&arena);
}

START_TEST(text_stops_at_its_limit) {
    kn_arena arena = {0};
    char *text = KN_NEW(&arena, char, KERNA_MAX_TEXT_BYTES + 2);
    memset(text, ' ', KERNA_MAX_TEXT_BYTES);
    text[0] = '7';
    ck_assert_int_eq(parse_only(text), KERNA_OK);
    text[KERNA_MAX_TEXT_BYTES] = ' ';
    test_check(&(test_case){text, {0}, "limit of 64 MiB", KERNA_ERROR_LIMIT});
    kn_arena_free(&arena);
}

#define RANK_32 "t = (1, 1, 1, 1); t += t; t += t; t += t; x = a.reshape(t); "

static const test_case sizes[] = {
    {RANK_32 "sum(x @ x)", {"int8[] 3"}, "int64[] 9"},
    {RANK_32 "x[None]", {"int8[]"}, "limit of 32 axes", KERNA_ERROR_LIMIT},
    {RANK_32 "expand_dims(x, (0, 1))", {"int8[]"}, "limit of 32 axes", KERNA_ERROR_LIMIT},
    {RANK_32 "a.reshape(t + (1,))", {"int8[]"}, "limit of 32", KERNA_ERROR_LIMIT},
    {RANK_32 "t + t + t", {"int8[]"}, "limit of 64 items", KERNA_ERROR_LIMIT},
    {"x = broadcast_to(a, 2**31); x * x[:, None]",
     {"int8[]"},
     "(2147483648, 2147483648) is too big",
     KERNA_ERROR_LIMIT},
    {"a.reshape(0, 2**40, 2**40)", {"int8[0]"}, "too big", KERNA_ERROR_LIMIT},
    {"arange(2**100)", {0}, "too big", KERNA_ERROR_LIMIT},
};

START_TEST(shapes_stop_at_their_limits) {
    test_check(&sizes[_i]);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("limits");
    TCase *tests = tcase_create("limits");
    tcase_add_loop_test(tests, nesting_stops_at_its_limit, 0, KN_COUNT(nestings));
    tcase_add_loop_test(tests, a_chain_is_not_nesting, 0, KN_COUNT(chains));
    tcase_add_test(tests, groups_take_linear_memory);
    tcase_add_test(tests, a_graph_takes_little_memory_for_each_operation);
    tcase_add_test(tests, operations_stop_at_their_limit);
    tcase_add_test(tests, text_stops_at_its_limit);
    tcase_add_loop_test(tests, shapes_stop_at_their_limits, 0, KN_COUNT(sizes));
    suite_add_tcase(suite, tests);
    return suite;
}
