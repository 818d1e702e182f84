/* One valid program has a tensor of every kind. Each case breaks it in one way, and the verifier must name
 * the tensor and the rule. */
#include "ir/verify.h"
#include "ir/view.h"
#include "support/suite.h"

#include <stdlib.h>

enum { ROWS = 6, COLUMNS = 4, ENTRIES = 9, TASKS = 2 };

typedef struct program {
    kn_arena arena;
    kn_builder builder;
    kn_segments segments;
    KN_LIST(const kn_tensor *) outputs;
    kn_pass pass;
    /* x[1:] */
    kn_tensor *x, *slice;
    /* x[index(i, ROWS)] */
    kn_tensor *i, *bound, *index, *gather;
    kn_tensor *zero, *range, *less, *choice, *bits, *sum, *flat, *join, *empty, *pad, *scan;
    kn_tensor *columns, *values, *by_row, *fold, *totals, *update, *find, *selection;
} program;

static kn_tensor *keep(program *p, const kn_tensor *tensor) {
    KN_PUSH(&p->arena, p->outputs, tensor);
    return p->builder.tensors.items[tensor->id];
}

static kn_tensor *add(program *p, const kn_tensor *draft, const kn_tensor *a, const kn_tensor *b,
                      const kn_tensor *c) {
    return keep(p, kn_tensor_new(&p->builder, draft, (const kn_tensor *[]){a, b, c}));
}

static kn_subscript subscript(program *p, int64_t start, int64_t step, kn_coordinate coordinate) {
    kn_subscript made = {start};
    kn_subscript_add(&p->arena, &made, step, coordinate);
    return made;
}

static void build_dense(program *p) {
    kn_builder *b = &p->builder;
    p->x =
        add(p, &(kn_tensor){KN_TENSOR_INPUT, KERNA_FLOAT32, 2, .shape = (int64_t[]){ROWS, COLUMNS}}, 0, 0, 0);
    kn_view view = kn_view_open(b, p->x);
    view.map.subscripts[0].start = 1;
    view.shape[0]--;
    p->slice = keep(p, kn_view_finish(&view));

    p->i =
        add(p, &(kn_tensor){KN_TENSOR_INPUT, KERNA_INT64, 1, .shape = (int64_t[]){3}, .index = 1}, 0, 0, 0);
    p->bound = keep(p, kn_tensor_integer(b, KERNA_INT64, ROWS));
    p->index = keep(p, kn_tensor_binary(b, KN_OP_INDEX, p->i, p->bound));
    kn_index_map picks = {(kn_subscript[]){subscript(p, 0, 1, kn_index_coordinate(0, ROWS)), {0}}, 2};
    p->gather = add(p, &(kn_tensor){KN_TENSOR_READ, KERNA_FLOAT32, 1, 2, .shape = p->i->shape, .map = &picks},
                    p->x, p->index, 0);

    p->zero = keep(p, kn_tensor_constant(b, KERNA_FLOAT32, 0));
    p->range = keep(p, kn_tensor_range(b, 3));
    p->less = keep(p, kn_tensor_binary(b, KN_OP_LESS, p->x, p->zero));
    p->choice = keep(p, kn_tensor_where(b, p->less, p->zero, p->x));
    p->bits = keep(p, kn_tensor_map(b, KN_OP_BITCAST, KERNA_UINT32, (const kn_tensor *[]){p->x}));
    p->sum = keep(p, kn_tensor_reduce(b, KN_REDUCE_SUM, KERNA_FLOAT32, p->x, kn_axis_bit(1)));
    p->flat = keep(p, kn_tensor_reshape(b, p->x, (int64_t[]){(int64_t)ROWS * COLUMNS}, 1));
    p->join = keep(p, kn_tensor_join(b, (const kn_tensor *[]){p->x, p->slice, p->x}, 3, 0));
    p->empty = keep(p, kn_tensor_empty(b, KERNA_FLOAT32, (int64_t[]){0, COLUMNS}, 2));
    p->pad = keep(p, kn_tensor_pad(b, p->x, 0, (kn_padding){-1, ROWS + 2, KN_EDGE_WRAP}));
    p->scan = keep(p, kn_tensor_scan(b, KN_REDUCE_SUM, p->x, 1));
}

static void build_sparse(program *p) {
    kn_builder *b = &p->builder;
    const kn_segments *segments = &p->segments;
    const int64_t entries[] = {ENTRIES};
    p->columns = add(p,
                     &(kn_tensor){KN_TENSOR_TABLE, KERNA_INT64, 1, .shape = entries, .segments = segments,
                                  .table = &(kn_host_table){0, true, 0, COLUMNS - 1, ROWS}},
                     0, 0, 0);
    p->values = add(
        p, &(kn_tensor){KN_TENSOR_INPUT, KERNA_FLOAT64, 1, .shape = entries, .segments = segments}, 0, 0, 0);
    kn_index_map row = {(kn_subscript[]){subscript(p, 0, 1, (kn_coordinate){KN_COORDINATE_SEGMENT}), {0}}, 2};
    p->by_row = add(p,
                    &(kn_tensor){KN_TENSOR_READ, KERNA_FLOAT32, 1, 1, .shape = entries, .segments = segments,
                                 .map = &row},
                    p->x, 0, 0);
    p->fold = add(p,
                  &(kn_tensor){KN_TENSOR_FOLD, KERNA_FLOAT64, 1, 1, KN_REDUCE_SUM, .shape = (int64_t[]){ROWS},
                               .segments = segments, .reduced = kn_axis_bit(0)},
                  p->values, 0, 0);
    const kn_tensor *zero = kn_tensor_constant(b, KERNA_FLOAT64, 0);
    p->totals = keep(p, kn_tensor_broadcast(b, zero, (int64_t[]){(int64_t)2 * TASKS, COLUMNS}, 2));
    kn_index_map places = {(kn_subscript[]){subscript(p, 0, 2, (kn_coordinate){KN_COORDINATE_TASK}),
                                            subscript(p, 0, 1, kn_index_coordinate(0, COLUMNS))},
                           2};
    p->update = add(p,
                    &(kn_tensor){KN_TENSOR_UPDATE, KERNA_FLOAT64, 2, 3, KN_REDUCE_SUM, .accumulates = true,
                                 .shape = p->totals->shape, .segments = segments, .map = &places},
                    p->totals, p->values, p->columns);
    p->find = add(p, &(kn_tensor){KN_TENSOR_FIND, KERNA_INT64, 1, 3, .shape = p->i->shape}, p->columns,
                  p->range, p->i);
    p->selection =
        add(p, &(kn_tensor){KN_TENSOR_SELECT, KERNA_FLOAT32, 2, 2, .shape = (int64_t[]){3, COLUMNS}}, p->x,
            p->index, 0);
}

static void build(program *p) {
    *p = (program){.builder = {&p->arena, &p->arena},
                   .segments = {.count = ROWS, .entries = ENTRIES, .task_count = TASKS},
                   .pass = {"the test", .leaves_selections = true}};
    build_dense(p);
    build_sparse(p);
}

static void verify(void *argument) {
    program *p = argument;
    kn_lowered lowered = kn_builder_program(&p->builder, p->outputs.items, p->outputs.count);
    kn_verify_tensors(&p->arena, &lowered, p->pass);
}

START_TEST(the_program_is_valid) {
    program p;
    build(&p);
    ck_assert_msg(kn_try(verify, &p) == KERNA_OK, "%s", kerna_last_error());
    kn_arena_free(&p.arena);
}

typedef struct breach {
    const kn_tensor *tensor;
    const char *rule; /* a part of it */
} breach;

static void set_shape(program *p, kn_tensor *tensor, int64_t first, int64_t second) {
    tensor->shape = KN_COPY(&p->arena, ((int64_t[]){first, second}), 2);
}

static kn_summand *summand_of(const kn_tensor *tensor, int axis) {
    return (kn_summand *)tensor->map->subscripts[axis].summands;
}

/* Makes a change, and returns the tensor that is then at fault. */
#define CASE(change, tensor, rule)                                                                           \
    if (number-- == 0) {                                                                                     \
        change;                                                                                              \
        return (breach){p->tensor, rule};                                                                    \
    }

static breach break_structure(program *p, int number) {
    CASE(p->less->args[1] = p->choice, less, "its arguments come before it")
    CASE(p->less->args[1] = p->less, less, "its arguments come before it")
    CASE(p->less->args[1] = KN_COPY(&p->arena, p->zero, 1), less, "its arguments come before it")
    CASE(p->outputs.items[0] = KN_COPY(&p->arena, p->x, 1), x, "each output is among the tensors")
    CASE(p->less->arg_count = 1, less, "the arguments that its kind takes")
    CASE(p->bound->index = 1, bound, "a scalar is one of the slots")
    CASE(p->zero->rank = 1, zero, "a constant has rank 0")
    CASE(p->range->dtype = KERNA_INT32, range, "a range is a vector of int64")
    CASE(p->columns->rank = 0, columns, "a table is a vector")
    CASE(set_shape(p, p->flat, 23, 0), flat, "a reshape keeps its elements")
    CASE(p->flat->dtype = KERNA_INT32, flat, "keeps its source's dtype")
    CASE(p->flat->is_view = true, flat, "views, and only they")
    CASE(p->segments.entries++, columns, "has their entries along its first axis")
    CASE(p->find->args[1] = p->zero, find, "a search takes a pattern")
    CASE(p->find->args[2] = p->columns, find, "its operands have its shape or rank 0")
    CASE(p->selection->args[0] = p->flat, selection, "a selection takes a list")
    CASE(p->pass.leaves_selections = false, selection, "no selection is left")
    CASE(set_shape(p, p->selection, 2, COLUMNS), selection, "a selection takes a list")
    CASE(p->selection->args[1] = p->i, selection, "each index lies within its count")
    return (breach){0};
}

static breach break_operation(program *p, int number) {
    CASE(p->less->op = KN_OP_XOR, less, "its operation takes its operands' dtype")
    CASE(p->zero->dtype = KERNA_FLOAT16, less, "its operation takes its operands' dtype")
    CASE(p->less->args[0] = p->i, less, "its operands have one dtype")
    CASE(p->choice->args[0] = p->x, choice, "its operands have one dtype")
    CASE(p->less->op = KN_OP_ADD, less, "its operation gives its dtype")
    CASE(p->bits->dtype = KERNA_UINT64, bits, "its operation gives its dtype")
    CASE(p->less->args[1] = p->slice, less, "its operands have its shape or rank 0")
    CASE(p->sum->reduction = KN_REDUCE_ANY, sum, "its reduction goes between its dtypes")
    CASE(p->sum->reduction = KN_REDUCE_ARGMAX, sum, "its reduction goes between its dtypes")
    CASE(p->sum->reduced = kn_axis_bit(0), sum, "reduced axes are not empty and become 1")
    CASE(p->sum->reduced |= kn_axis_bit(2), sum, "reduced axes are not empty and become 1")
    CASE(set_shape(p, p->sum, ROWS - 1, 1), sum, "and the others stay")
    CASE(set_shape(p, p->sum, ROWS, 2), sum, "reduced axes are not empty and become 1")
    CASE(set_shape(p, p->fold, ROWS + 1, 0), fold, "a fold has a result for each segment")
    CASE(p->update->args[0] = p->x, update, "an update keeps its base's dtype and shape")
    CASE((p->update->accumulates = false, p->update->args[1] = p->by_row), update, "keeps its source's dtype")
    CASE(p->update->reduction = KN_REDUCE_ALL, update, "its reduction goes between its dtypes")
    return (breach){0};
}

static breach break_map(program *p, int number) {
    CASE(p->slice->map->subscripts[0].start = 2, slice, "a map stays inside its source")
    CASE(p->slice->map->subscripts[1].start = -1, slice, "a map stays inside its source")
    CASE(kn_subscript_add(&p->arena, p->slice->map->subscripts, 1, kn_axis_coordinate(1)), slice,
         "stays inside")
    CASE(p->slice->map->subscripts[0] = subscript(p, 3, -1, kn_axis_coordinate(0)), slice, "stays inside")
    CASE(p->slice->map->subscripts[0] = kn_subscript_along(2), slice, "a map's coordinates exist")
    CASE(((kn_index_map *)p->slice->map)->rank = 1, slice, "a map has a subscript for each axis")
    CASE(p->slice->dtype = KERNA_FLOAT64, slice, "keeps its source's dtype")
    CASE(p->slice->is_view = false, slice, "views, and only they")
    CASE((p->totals->args[0] = p->slice, p->totals->dtype = KERNA_FLOAT32,
          *(kn_index_map *)p->totals->map = kn_index_map_identity(&p->arena, 2)),
         totals, "no view has a view as its source")
    CASE(summand_of(p->gather, 0)->coordinate.count++, gather, "a map stays inside its source")
    CASE(summand_of(p->gather, 0)->coordinate.number++, gather, "a map's coordinates exist")
    CASE(p->gather->args[1] = p->bound, gather, "indices are integers, in the shape of their reader")
    CASE(p->segments.count++, by_row, "a map stays inside its source")
    CASE(p->by_row->segments = NULL, by_row, "a map's coordinates exist")
    CASE(p->by_row->map->subscripts[0].edge = KN_EDGE_WRAP, by_row, "only a pad has edge rules")
    CASE(p->segments.task_count++, update, "a map stays inside its source")
    /* The totals fit, but not their rounding errors. */
    CASE(p->update->map->subscripts[0].start = 1, update, "a map stays inside its source")
    return (breach){0};
}

static breach break_index(program *p, int number) {
    static const char rule[] = "each index lies within its count";
    CASE(p->gather->args[1] = p->i, gather, rule)
    CASE(p->builder.slots.items[p->bound->index]++, gather, rule)
    CASE(p->bound->origin = KN_FROM_INPUTS, gather, rule)
    CASE(summand_of(p->gather, 0)->coordinate.count--, gather, rule)
    CASE(p->index->op = KN_OP_BOUND, gather, rule)   /* it may equal its bound */
    CASE(p->index->op = KN_OP_MINIMUM, gather, rule) /* it may be negative */
    CASE(p->index->op = KN_OP_FMOD, gather, rule)
    CASE(((kn_host_table *)p->columns->table)->is_bounded = false, update, rule)
    CASE(((kn_host_table *)p->columns->table)->lowest = -1, update, rule)
    CASE(p->find->args[1] = p->i, find, rule)
    CASE(((kn_host_table *)p->columns->table)->rows = 2, find, rule)
    return (breach){0};
}

static breach break_join(program *p, int number) {
    static const char rule[] = "a join's parts cover each of its elements once";
    CASE(p->join->part_maps[2].subscripts[0].start++, join, rule)
    CASE(p->join->part_maps[2].subscripts[0].start--, join, rule)
    CASE(p->join->part_maps[1].subscripts[0].start = 0, join, rule)
    CASE(p->join->part_maps[0].subscripts[1].start = 1, join, rule)
    CASE(p->join->part_maps[0].subscripts[1] = (kn_subscript){0}, join, rule)
    CASE(p->join->args[2] = p->slice, join, rule)
    CASE(p->join->args[2] = p->sum, join, rule)
    CASE(p->join->args[2] = p->flat, join, rule)
    CASE(p->join->args[2] = p->bits, join, "keeps its source's dtype")
    CASE(set_shape(p, p->empty, 1, 1), empty, rule)
    return (breach){0};
}

static breach break_pad_or_scan(program *p, int number) {
    static const char own_axis[] = "each subscript of a pad follows its own axis";
    static const char one_axis[] = "a scan keeps its source's shape, and runs along one long axis";
    CASE(p->pad->args[0] = p->bits, pad, "keeps its source's dtype")
    CASE(p->pad->args[0] = p->flat, pad, own_axis)
    CASE(p->pad->map->subscripts[0].summands = kn_subscript_along(1).summands, pad, own_axis)
    CASE(p->pad->map->subscripts[0].edge = KN_EDGE_NONE, pad, "a map stays inside its source")
    CASE(p->pad->map->subscripts[1].start = 1, pad, "a map stays inside its source")
    CASE(p->scan->args[0] = p->bits, scan, "its reduction goes between its dtypes")
    CASE(p->scan->reduction = KN_REDUCE_ARGMAX, scan, "its reduction goes between its dtypes")
    CASE(p->scan->args[0] = p->slice, scan, one_axis)
    CASE(p->scan->reduced = 0, scan, one_axis)
    CASE(p->scan->reduced = kn_all_axes(p->scan), scan, one_axis)
    return (breach){0};
}

static breach (*const breakers[])(program *, int) = {break_structure, break_operation, break_map,
                                                     break_index,     break_join,      break_pad_or_scan};

/* Returns false once the breaker has no more cases. */
static bool check_case(size_t breaker, int number) {
    program p;
    build(&p);
    breach made = breakers[breaker](&p, number);
    if (made.rule) {
        kerna_status status = kn_try(verify, &p);
        const char *message = status == KERNA_OK ? "no error" : kerna_last_error();
        const char *rule = strstr(message, made.rule), *named = rule ? strstr(rule, ": t") : NULL;
        ck_assert_msg(status == KERNA_ERROR_COMPILE && strstr(message, "after the test") && named &&
                          strtoul(named + strlen(": t"), NULL, 10) == made.tensor->id,
                      "case %d should break '%s' in t%u, but gave: %s", number, made.rule, made.tensor->id,
                      message);
    }
    kn_arena_free(&p.arena);
    return made.rule != NULL;
}

START_TEST(each_broken_rule_is_named) {
    int count = 0;
    while (check_case(_i, count)) count++;
    ck_assert_int_gt(count, 8);
}

START_TEST(the_message_shows_the_tensor) {
    program p;
    build(&p);
    p.gather->args[1] = p.i;
    ck_assert_int_eq(kn_try(verify, &p), KERNA_ERROR_COMPILE);
    ck_assert_str_eq(kerna_last_error(),
                     "a bug in Kerna: after the test, a tensor breaks the rule that each index "
                     "lies within its count: t5: float32[3] = t0[(t2 < 6), 0]");
    kn_arena_free(&p.arena);
}

Suite *test_suite(void) {
    TCase *tests = tcase_create("verify");
    tcase_add_test(tests, the_program_is_valid);
    tcase_add_loop_test(tests, each_broken_rule_is_named, 0, KN_COUNT(breakers));
    tcase_add_test(tests, the_message_shows_the_tensor);
    return test_suite_of("verify", tests);
}
