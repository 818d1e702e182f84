/* Computes a stage's terms over a block. A routine takes only whole vectors that lie side by side, so most of
 * this file brings operands into that shape. */
#include "execute/block.h"

#include "runtime/functions.h"
#include "runtime/pattern.h"
#include "runtime/sort.h"

/* One call of an operation or a cast. */
typedef struct map_call {
    kn_evaluation *e;
    const kn_callable *routine;
    const kn_grid *const *operands;
    int count;
    kn_block_size size; /* of the result's distinct values */
    char *buffers[4];
    kn_map_parameters parameters;
} map_call;

static void pass_operand(map_call *c, int index, char *data, int64_t line_stride, int64_t step) {
    c->buffers[1 + index] = data;
    c->parameters.line_strides[1 + index] = line_stride;
    c->parameters.steps[1 + index] = step;
}

/* An operand that is the same all along a line becomes one vector for that line. */
static void pass_by_lines(map_call *c, int index) {
    const kn_grid *operand = c->operands[index];
    if (operand->step == kn_size(operand->dtype)) {
        pass_operand(c, index, operand->data, operand->line_stride, operand->step);
        return;
    }
    kn_block_size size = {operand->line_stride ? c->size.height : 1,
                          operand->step ? c->size.width : c->routine->lanes};
    kn_grid vectors = kn_pack_grid(kn_spare(c->e, KN_SPARE_OPERANDS + index), operand, size);
    pass_operand(c, index, vectors.data, vectors.line_stride, operand->step ? vectors.step : 0);
}

/* Passes the whole block as one line of at least a vector. Lanes past its end hold anything, unless the
 * routine can fault: then they repeat the first point. */
static void pass_as_one_line(map_call *c, int index) {
    const kn_grid *operand = c->operands[index];
    int64_t points = kn_block_points(c->size), missing = c->routine->lanes - points;
    int64_t bytes = kn_size(operand->dtype);
    bool needs_padding = missing > 0 && (c->routine->can_fault || !kn_is_padded(c->e, operand->data));
    char *data = operand->data;
    if (needs_padding || !kn_is_dense_grid(operand, c->size))
        data = kn_pack_grid(kn_spare(c->e, KN_SPARE_OPERANDS + index), operand, c->size).data;
    if (needs_padding)
        kn_pack_grid(data + points * bytes, &(kn_grid){data, .dtype = operand->dtype},
                     (kn_block_size){1, missing});
    pass_operand(c, index, data, 0, bytes);
}

static bool is_uniform(const kn_grid *grid) {
    return !grid->line_stride && !grid->step;
}

static bool lines_are_adjacent(const map_call *c, const kn_grid *result) {
    for (int i = 0; i < c->count; i++) {
        if (!is_uniform(c->operands[i]) && !kn_is_dense_grid(c->operands[i], c->size)) return false;
    }
    return kn_is_dense_grid(result, c->size);
}

static void call_routine(map_call *c, int64_t width) {
    c->parameters.width = width;
    int32_t fault =
        c->routine->entry(&c->parameters.width, c->buffers, NULL, 0, c->size.height, c->e->step->functions);
    if (fault > c->e->fault) c->e->fault = fault;
}

/* Where the lines are no multiple of a vector, a second call does their last vectors, which repeat points. */
static void run_lines(map_call *c) {
    int lanes = c->routine->lanes;
    int64_t rest = c->size.width & (lanes - 1);
    call_routine(c, c->size.width - rest);
    if (!rest) return;
    for (int i = 0; i <= c->count; i++) c->buffers[i] += (c->size.width - lanes) * c->parameters.steps[i];
    call_routine(c, lanes);
}

/* The result must cover the block, and be whole vectors with no gaps. */
static bool can_write_to(const map_call *c, const kn_grid *wanted, kn_block_size block) {
    int64_t points = kn_block_points(c->size);
    if (!wanted || points != kn_block_points(block)) return false;
    if (c->size.width >= c->routine->lanes) return wanted->step == kn_size(wanted->dtype);
    return points >= c->routine->lanes && kn_is_dense_grid(wanted, c->size);
}

void kn_call_map(kn_evaluation *e, const kn_callable *routine, const kn_grid *const *operands, int count,
                 kn_block_size size, const kn_destination *to) {
    map_call c = {e, routine, operands, count, {1, 1}};
    for (int i = 0; i < count; i++) {
        if (operands[i]->line_stride) c.size.height = size.height;
        if (operands[i]->step) c.size.width = size.width;
    }
    kn_grid *result = to->result;
    if (can_write_to(&c, to->wanted, size))
        *result =
            (kn_grid){to->wanted->data, to->wanted->line_stride, to->wanted->step, routine->result_dtype};
    else
        *result = kn_dense_grid(to->room, routine->result_dtype, c.size);
    c.buffers[0] = result->data;
    c.parameters.line_strides[0] = result->line_stride;
    c.parameters.steps[0] = kn_size(result->dtype);

    bool is_one_line = c.size.width < routine->lanes || (c.size.height > 1 && lines_are_adjacent(&c, result));
    for (int i = 0; i < count; i++) {
        if (is_one_line && !is_uniform(operands[i]))
            pass_as_one_line(&c, i);
        else
            pass_by_lines(&c, i);
    }
    if (is_one_line) c.size = (kn_block_size){1, KN_MAX(kn_block_points(c.size), routine->lanes)};
    run_lines(&c);
}

const kn_grid *kn_cast_grid(kn_evaluation *e, const kn_callable *routine, const kn_grid *values,
                            kn_block_size size, kn_grid *cast) {
    if (!routine->entry) return values;
    kn_call_map(e, routine, &values, 1, size, &(kn_destination){kn_spare(e, KN_SPARE_CAST), .result = cast});
    return cast;
}

static void call_outside(kn_evaluation *e, const kn_term *term, const kn_destination *to) {
    const kn_ready_term *terms = e->stage->terms;
    kn_block_size size = e->block.size;
    *to->result = kn_pack_grid(to->room, &terms[term->args[0]].grid, size);
    int64_t *first = (int64_t *)to->room;
    const int64_t *second =
        (int64_t *)kn_pack_grid(kn_spare(e, KN_SPARE_OPERANDS), &terms[term->args[1]].grid, size).data;
    char *pointer = kn_access_grid(e, term->access, &e->block).data;
    if (term->bits == KN_FUNCTION_FIND)
        kn_find_entries(first, second, kn_block_points(size), (const kn_pattern *)pointer);
    else
        kn_sort_keys(first, second, kn_block_points(size), (kn_sort_workspace *)pointer);
}

/* The bits are copied, since the operand's register may soon be another term's. */
static void reinterpret(const kn_evaluation *e, const kn_term *term, const kn_destination *to) {
    const kn_grid *bits = &e->stage->terms[term->args[0]].grid;
    *to->result = kn_pack_grid(to->room, bits, kn_distinct_size(bits, e->block.size));
    to->result->dtype = term->dtype;
}

static void operate(kn_evaluation *e, const kn_term *term, const kn_callable *routine,
                    const kn_destination *to) {
    const kn_grid *operands[KN_COUNT(term->args)];
    int count = kn_ops[term->op].arity;
    for (int i = 0; i < count; i++) operands[i] = &e->stage->terms[term->args[i]].grid;
    kn_call_map(e, routine, operands, count, e->block.size, to);
}

static void compute_term(kn_evaluation *e, const kn_term *term, kn_ready_term *ready) {
    kn_destination to = {ready->own_register, .result = &ready->grid};
    kn_grid wanted;
    if (ready->direct_store != KN_NONE &&
        kn_has_line_stride(e, &e->stage->accesses[ready->direct_store], &e->block)) {
        wanted = kn_access_grid(e, ready->direct_store, &e->block);
        to.wanted = &wanted;
    }
    switch (term->kind) {
    case KN_TERM_LOAD: kn_load_block(e, term->access, term->args, &to); break;
    case KN_TERM_POSITION: kn_block_positions(e, term->access, &to); break;
    case KN_TERM_CONSTANT: ready->grid = (kn_grid){(char *)&term->bits, .dtype = term->dtype}; break;
    case KN_TERM_CALL: call_outside(e, term, &to); break;
    case KN_TERM_OPERATION:
        if (term->op == KN_OP_BITCAST)
            reinterpret(e, term, &to);
        else
            operate(e, term, &ready->routine, &to);
    }
}

void kn_compute_terms(kn_evaluation *e) {
    const kn_ready_stage *stage = e->stage;
    for (int i = 0; i < stage->form->term_count; i++)
        compute_term(e, &stage->form->terms[i], &stage->terms[i]);
}
