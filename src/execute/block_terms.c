/* Computes a stage's terms over a block. A routine takes only whole vectors that lie side by side, so most of
 * this file brings operands into that shape. */
#include "execute/block.h"

#include "runtime/pattern.h"

/* One call of an operation or a cast. */
typedef struct map_call {
    kn_evaluation *e;
    const kn_callable *routine;
    kn_grid *operands;
    int count;
    kn_grid result;
    kn_block_size size; /* of the result's distinct values */
} map_call;

static bool is_uniform(kn_grid grid) {
    return !grid.line_stride && !grid.step;
}

static bool lines_are_adjacent(const map_call *c) {
    for (int i = 0; i < c->count; i++) {
        if (!is_uniform(c->operands[i]) && !kn_is_dense_grid(c->operands[i], c->size)) return false;
    }
    return kn_is_dense_grid(c->result, c->size);
}

/* Makes the block one line of at least a vector. Lanes past its end hold anything, unless the routine can
 * fault: then they repeat the first point. */
static void join_lines(map_call *c) {
    int64_t points = kn_block_points(c->size), missing = c->routine->lanes - points;
    for (int i = 0; i < c->count; i++) {
        kn_grid *operand = &c->operands[i];
        if (is_uniform(*operand)) continue;
        int64_t bytes = kn_size(operand->dtype);
        bool needs_padding = missing > 0 && (c->routine->can_fault || !kn_is_padded(c->e, *operand));
        if (needs_padding || !kn_is_dense_grid(*operand, c->size))
            *operand = kn_pack_grid(kn_spare(c->e, KN_SPARE_OPERANDS + i), *operand, c->size);
        if (needs_padding)
            kn_pack_grid(operand->data + points * bytes, (kn_grid){operand->data, .dtype = operand->dtype},
                         (kn_block_size){1, missing});
        *operand = (kn_grid){operand->data, 0, bytes, operand->dtype};
    }
    c->size = (kn_block_size){1, KN_MAX(points, c->routine->lanes)};
}

/* An operand that is the same all along a line becomes one vector for that line. */
static kn_grid as_vectors(const map_call *c, int index) {
    kn_grid operand = c->operands[index];
    if (operand.step == kn_size(operand.dtype)) return operand;
    kn_block_size size = {operand.line_stride ? c->size.height : 1,
                          operand.step ? c->size.width : c->routine->lanes};
    kn_grid vectors = kn_pack_grid(kn_spare(c->e, KN_SPARE_OPERANDS + index), operand, size);
    if (!operand.step) vectors.step = 0;
    return vectors;
}

static void call_routine(const map_call *c, const kn_map_parameters *parameters, char *const *buffers) {
    int32_t fault =
        c->routine->entry(&parameters->width, buffers, NULL, 0, c->size.height, c->e->step->functions);
    c->e->fault = KN_MAX(c->e->fault, fault);
}

/* Where the lines are no multiple of a vector, a second call does their last vectors, which repeat points. */
static void run_lines(const map_call *c) {
    int lanes = c->routine->lanes;
    int64_t rest = c->size.width & (lanes - 1);
    kn_map_parameters parameters = {
        c->size.width - rest, {c->result.line_stride}, {kn_size(c->result.dtype)}};
    char *buffers[4] = {c->result.data};
    for (int i = 0; i < c->count; i++) {
        kn_grid operand = as_vectors(c, i);
        buffers[1 + i] = operand.data;
        parameters.line_strides[1 + i] = operand.line_stride;
        parameters.steps[1 + i] = operand.step;
    }
    call_routine(c, &parameters, buffers);
    if (!rest) return;
    for (int i = 0; i <= c->count; i++) buffers[i] += (c->size.width - lanes) * parameters.steps[i];
    parameters.width = lanes;
    call_routine(c, &parameters, buffers);
}

static bool can_write_to(const map_call *c, kn_grid wanted, kn_block_size block) {
    int64_t points = kn_block_points(c->size);
    if (!wanted.data || points != kn_block_points(block)) return false;
    return c->size.width >= c->routine->lanes
               ? wanted.step == kn_size(wanted.dtype)
               : points >= c->routine->lanes && kn_is_dense_grid(wanted, c->size);
}

kn_grid kn_call_map(kn_evaluation *e, const kn_callable *routine, kn_grid *operands, int count,
                    kn_block_size size, char *room, kn_grid wanted) {
    map_call c = {e, routine, operands, count, .size = {1, 1}};
    for (int i = 0; i < count; i++) {
        if (operands[i].line_stride) c.size.height = size.height;
        if (operands[i].step) c.size.width = size.width;
    }
    c.result = can_write_to(&c, wanted, size) ? wanted : kn_dense_grid(room, routine->result_dtype, c.size);
    if (c.size.width < routine->lanes || (c.size.height > 1 && lines_are_adjacent(&c))) join_lines(&c);
    run_lines(&c);
    return c.result;
}

kn_grid kn_cast_grid(kn_evaluation *e, const kn_callable *routine, kn_grid values, kn_block_size size) {
    if (!routine->entry) return values;
    return kn_call_map(e, routine, &values, 1, size, kn_spare(e, KN_SPARE_CAST), (kn_grid){0});
}

static kn_grid find_entries(kn_evaluation *e, const kn_term *term, char *room) {
    kn_block_size size = e->block.size;
    kn_grid entries = kn_pack_grid(room, e->stage->terms[term->args[0]].grid, size);
    kn_grid columns = kn_pack_grid(kn_spare(e, KN_SPARE_OPERANDS), e->stage->terms[term->args[1]].grid, size);
    kn_find_entries((int64_t *)entries.data, (const int64_t *)columns.data, kn_block_points(size),
                    (const kn_pattern *)kn_access_grid(e, term->access, e->block).data);
    return entries;
}

static kn_grid operate(kn_evaluation *e, const kn_term *term, const kn_ready_term *ready, kn_grid wanted) {
    kn_grid operands[KN_COUNT(term->args)] = {0};
    int count = kn_ops[term->op].arity;
    for (int i = 0; i < count; i++) operands[i] = e->stage->terms[term->args[i]].grid;
    if (term->op != KN_OP_BITCAST)
        return kn_call_map(e, &ready->routine, operands, count, e->block.size, ready->own_register, wanted);
    operands[0].dtype = term->dtype;
    return kn_pack_grid(ready->own_register, operands[0], kn_distinct_size(operands[0], e->block.size));
}

static kn_grid compute_term(kn_evaluation *e, const kn_term *term, const kn_ready_term *ready) {
    kn_grid wanted =
        ready->direct_store == KN_NONE ? (kn_grid){0} : kn_access_grid(e, ready->direct_store, e->block);
    switch (term->kind) {
    case KN_TERM_LOAD: return kn_load_block(e, term->access, term->args, ready->own_register, wanted);
    case KN_TERM_POSITION: return kn_block_positions(e, term->access, ready->own_register);
    case KN_TERM_CONSTANT: return (kn_grid){(char *)&term->bits, .dtype = term->dtype};
    case KN_TERM_FIND: return find_entries(e, term, ready->own_register);
    case KN_TERM_OPERATION: break;
    }
    return operate(e, term, ready, wanted);
}

void kn_compute_terms(kn_evaluation *e) {
    const kn_ready_stage *stage = e->stage;
    for (int i = 0; i < stage->form->term_count; i++)
        stage->terms[i].grid = compute_term(e, &stage->form->terms[i], &stage->terms[i]);
}
