/* Writes the routines. routines.h says what each takes, and kernel/reduction.h does their reductions'
 * arithmetic, as it does for specialized kernels. */
#include "execute/routines.h"

#include "kernel/indexed.h"
#include "kernel/lanes.h"

/* A reduction joins at most this many vectors in the values' own precision before it adds them to the totals.
 * The bound on a sum's error rests on it. */
enum { CHAIN = 32 };

static kn_ref parameter_at(kn_writer *w, size_t byte_offset, int index) {
    return kn_quantity_value(w, (kn_quantity){(int64_t)(byte_offset / sizeof(int64_t)) + index, true});
}

static kn_ref buffer_at(kn_writer *w, int index) {
    return kn_pure(w, (kn_node){KN_NODE_BUFFER, .lanes = 1, .number = index});
}

static kn_ref moved(kn_writer *w, kn_ref address, kn_ref count, kn_ref stride) {
    return kn_address(w, address, kn_int64_multiply(w, count, stride));
}

static kn_ref element_address(kn_writer *w, int buffer, kn_ref index, kerna_dtype dtype) {
    return moved(w, buffer_at(w, buffer), index, kn_int64(w, kn_size(dtype)));
}

static kn_ref load(kn_writer *w, kn_ref address, kerna_dtype dtype, int lanes) {
    return kn_effect(w, (kn_node){KN_NODE_LOAD, dtype, lanes, .args = {address}});
}

static kn_ref load_element(kn_writer *w, int buffer, kn_ref index, kerna_dtype dtype, int lanes) {
    return load(w, element_address(w, buffer, index, dtype), dtype, lanes);
}

static void store(kn_writer *w, kn_ref address, kn_ref value) {
    kn_effect(
        w, (kn_node){KN_NODE_STORE, kn_dtype_at(w, value), kn_lanes_at(w, value), .args = {address, value}});
}

static kn_ref open_tasks(kn_writer *w, const char *name) {
    kn_ref begin = kn_pure(w, (kn_node){KN_NODE_FIRST_TASK, KERNA_INT64, 1});
    kn_ref end = kn_pure(w, (kn_node){KN_NODE_END_TASK, KERNA_INT64, 1});
    return kn_open_loop(w, begin, end, kn_int64(w, 1), true, name);
}

static kn_ref line_address(kn_writer *w, int buffer, kn_ref line) {
    return moved(w, buffer_at(w, buffer), line,
                 parameter_at(w, offsetof(kn_map_parameters, line_strides), buffer));
}

static void write_map(kn_writer *w, kn_routine routine, int lanes) {
    kn_op op = routine.kind == KN_ROUTINE_CAST ? KN_OP_CAST : (kn_op)routine.variant;
    kn_node operation = {KN_NODE_OPERATION, kn_routine_result_dtype(routine), lanes, op};
    kn_ref line = open_tasks(w, "line");
    kn_ref width = parameter_at(w, offsetof(kn_map_parameters, width), 0);
    kn_ref point = kn_open_loop(w, kn_int64(w, 0), width, kn_int64(w, lanes), true, "i");
    for (int i = 0; i < kn_ops[op].arity; i++) {
        kn_ref step = parameter_at(w, offsetof(kn_map_parameters, steps), 1 + i);
        kerna_dtype dtype = op == KN_OP_WHERE && i == 0 ? KERNA_BOOL : routine.dtype;
        operation.args[i] = load(w, moved(w, line_address(w, 1 + i, line), point, step), dtype, lanes);
    }
    store(w, moved(w, line_address(w, 0, line), point, kn_int64(w, kn_size(operation.dtype))),
          kn_pure(w, operation));
    kn_close_loop(w);
    kn_close_loop(w);
}

typedef struct reducer {
    kn_writer *w;
    kn_accumulator a;
    kerna_dtype dtype; /* of the values */
    int lanes;
    kn_ref width; /* of a line, if it reduces across lines; else 0 */
} reducer;

/* The state of the vector of values that starts at an index. */
static kn_state load_points(const reducer *r, kn_ref index) {
    kerna_dtype companion_dtype = r->a.has_exponent ? r->dtype : r->a.position_dtype;
    kn_ref companion =
        companion_dtype ? load_element(r->w, KN_REDUCER_COMPANIONS, index, companion_dtype, r->lanes) : 0;
    return kn_enter_point(r->w, &r->a, load_element(r->w, KN_REDUCER_VALUES, index, r->dtype, r->lanes),
                          companion);
}

/* Empties every lane from `count` on. */
static kn_state keep_first(const reducer *r, kn_state points, kn_ref count) {
    kn_writer *w = r->w;
    kn_ref lane = kn_pure(w, (kn_node){KN_NODE_RAMP, KERNA_INT32, r->lanes});
    kn_ref is_kept = kn_operate(w, KN_OP_LESS, lane, kn_splat(w, kn_cast(w, count, KERNA_INT32), r->lanes));
    kn_state empty = kn_empty_block(w, &r->a, r->lanes);
    for (int part = 0; part < 2 && empty.parts[part]; part++)
        points.parts[part] = kn_where(w, is_kept, points.parts[part], empty.parts[part]);
    return points;
}

/* Joins the values in [from, to), or else one vector from `column` on in each of those lines. */
static kn_state write_chain(const reducer *r, kn_ref from, kn_ref to, kn_ref column) {
    kn_writer *w = r->w;
    kn_state carried = kn_empty_block(w, &r->a, r->lanes);
    kn_ref at = kn_open_loop(w, from, to, kn_int64(w, r->width ? 1 : r->lanes), true, "i");
    for (int part = 0; part < 2 && carried.parts[part]; part++)
        carried.parts[part] = kn_carry(w, carried.parts[part]);
    kn_state points = r->width ? load_points(r, kn_int64_add(w, kn_int64_multiply(w, at, r->width), column))
                               : keep_first(r, load_points(r, at), kn_int64_subtract(w, to, at));
    kn_state joined = kn_combine(w, &r->a, carried, points, false);
    kn_close_loop(w);
    for (int part = 0; part < 2 && carried.parts[part]; part++)
        joined.parts[part] = kn_carry_out(w, carried.parts[part], joined.parts[part]);
    return joined;
}

static void add_to_totals(const reducer *r, kn_ref index, kn_state chain) {
    kn_writer *w = r->w;
    int lanes = kn_lanes_at(w, chain.parts[0]);
    kn_state total = kn_empty_total(w, &r->a, lanes);
    kn_ref addresses[2] = {0};
    for (int part = 0; part < 2 && total.parts[part]; part++) {
        kerna_dtype dtype = kn_dtype_at(w, total.parts[part]);
        addresses[part] = element_address(w, KN_REDUCER_TOTALS + part, index, dtype);
        total.parts[part] = load(w, addresses[part], dtype, lanes);
    }
    total = kn_add_block(w, &r->a, total, chain);
    for (int part = 0; part < 2 && addresses[part]; part++) store(w, addresses[part], total.parts[part]);
}

static void write_reduction(kn_writer *w, kn_routine routine, int lanes) {
    reducer r = {w, kn_routine_accumulator(routine), routine.dtype, lanes};
    if (routine.kind == KN_ROUTINE_REDUCE_ACROSS)
        r.width = parameter_at(w, offsetof(kn_across_parameters, width), 0);
    kn_ref run = open_tasks(w, "run");
    kn_ref low = load_element(w, KN_REDUCER_PLACES, run, KERNA_INT64, 1);
    kn_ref high = load_element(w, KN_REDUCER_PLACES, kn_int64_add(w, run, kn_int64(w, 1)), KERNA_INT64, 1);
    kn_ref length = kn_int64(w, r.width ? CHAIN : CHAIN * lanes);
    kn_ref from = kn_open_loop(w, low, high, length, false, "chain");
    kn_ref to = kn_int64_minimum(w, kn_int64_add(w, from, length), high);
    if (r.width) {
        kn_ref totals_width = parameter_at(w, offsetof(kn_across_parameters, totals_width), 0);
        kn_ref column = kn_open_loop(w, kn_int64(w, 0), r.width, kn_int64(w, lanes), true, "column");
        kn_state chain = write_chain(&r, from, to, column);
        add_to_totals(&r, kn_int64_add(w, kn_int64_multiply(w, run, totals_width), column), chain);
        kn_close_loop(w);
    } else {
        add_to_totals(&r, run, kn_fold(w, &r.a, write_chain(&r, from, to, 0), 1));
    }
    kn_close_loop(w);
    kn_close_loop(w);
}

static void write_accumulation(kn_writer *w, kn_routine routine) {
    kn_accumulator a = kn_routine_accumulator(routine);
    kn_ref point = open_tasks(w, "i");
    kn_ref place = load_element(w, KN_REDUCER_PLACES, point, KERNA_INT64, 1);
    kn_ref value = load_element(w, KN_REDUCER_VALUES, point, routine.dtype, 1);
    bool keeps_errors = kn_empty_total(w, &a, 1).parts[1];
    kn_accumulate_at(w, &a, kn_address(w, buffer_at(w, KN_REDUCER_TOTALS), place),
                     keeps_errors ? kn_address(w, buffer_at(w, KN_REDUCER_SECOND_TOTALS), place) : 0, value);
    kn_close_loop(w);
}

/* Such as "add_float32", "cast_int8_to_float32" or "sum_along_float64". */
static const char *name_of(kn_arena *arena, kn_routine routine) {
    static const char *const ways[] = {[KN_ROUTINE_REDUCE_ALONG] = "along",
                                       [KN_ROUTINE_REDUCE_ACROSS] = "across",
                                       [KN_ROUTINE_ACCUMULATE] = "into"};
    const char *dtype = kn_dtypes[routine.dtype].name;
    if (routine.kind == KN_ROUTINE_OPERATION)
        return kn_arena_format(arena, "%s_%s", kn_ops[routine.variant].name, dtype);
    if (routine.kind == KN_ROUTINE_CAST)
        return kn_arena_format(arena, "cast_%s_to_%s", dtype, kn_dtypes[routine.variant].name);
    char *name =
        kn_arena_format(arena, "%s_%s_%s", kn_reduction_names[routine.variant], ways[routine.kind], dtype);
    for (char *space; (space = strchr(name, ' '));) *space = '_';
    return name;
}

kn_code kn_routine_code(kn_arena *arena, kn_target target, kn_routine routine) {
    kn_writer w = kn_writer_new(arena);
    int lanes = kn_routine_lanes(target, routine);
    if (routine.kind == KN_ROUTINE_OPERATION || routine.kind == KN_ROUTINE_CAST)
        write_map(&w, routine, lanes);
    else if (routine.kind == KN_ROUTINE_ACCUMULATE)
        write_accumulation(&w, routine);
    else
        write_reduction(&w, routine, lanes);
    return kn_writer_finish(&w, name_of(arena, routine));
}
