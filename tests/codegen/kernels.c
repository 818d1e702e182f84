#include "tests/codegen/kernels.h"

#include "runtime/functions.h"

#include <stdlib.h>

draft *new_draft(void) {
    static draft d;
    d.code = (kn_code){"kernel", d.nodes, 1};
    d.tail = &d.code.first;
    return &d;
}

kn_ref add_node(draft *d, kn_node node) {
    if (d->code.node_count == DRAFT_NODES) ck_abort_msg("the draft is full");
    kn_ref ref = *d->tail = d->code.node_count++;
    d->nodes[ref] = node;
    d->tail = &d->nodes[ref].next;
    return ref;
}

kn_ref add_constant(draft *d, kerna_dtype dtype, int lanes, int64_t bits) {
    return add_node(d, (kn_node){KN_NODE_CONSTANT, dtype, lanes, .number = bits});
}

kn_ref add_index(draft *d, int64_t number) {
    return add_constant(d, KERNA_INT64, 1, number);
}

kn_ref add_parameter(draft *d, int number) {
    return add_node(d, (kn_node){KN_NODE_PARAMETER, KERNA_INT64, 1, .number = number});
}

kn_ref add_buffer(draft *d, int number) {
    return add_node(d, (kn_node){KN_NODE_BUFFER, .lanes = 1, .number = number});
}

kn_ref add_element(draft *d, int buffer, kn_ref index, int64_t size) {
    kn_ref offset = add_binary(d, KN_OP_MULTIPLY, index, add_index(d, size));
    return add_node(d, (kn_node){KN_NODE_ADDRESS, .lanes = 1, .args = {add_buffer(d, buffer), offset}});
}

kn_ref add_binary(draft *d, kn_op op, kn_ref a, kn_ref b) {
    kerna_dtype dtype = kn_ops[op].flags & KN_GIVES_BOOL ? KERNA_BOOL : d->nodes[a].dtype;
    return add_node(d, (kn_node){KN_NODE_OPERATION, dtype, d->nodes[a].lanes, op, {a, b}});
}

kn_ref add_load(draft *d, kerna_dtype dtype, int lanes, kn_ref pointer) {
    return add_node(d, (kn_node){KN_NODE_LOAD, dtype, lanes, .args = {pointer}});
}

void add_store(draft *d, kn_ref pointer, kn_ref value) {
    add_node(d, (kn_node){KN_NODE_STORE, .args = {pointer, value}});
}

kn_ref begin_loop(draft *d, kn_ref start, kn_ref end, int64_t step) {
    kn_ref loop =
        add_node(d, (kn_node){KN_NODE_LOOP, KERNA_INT64, 1, .args = {start, end, add_index(d, step)}});
    d->tail = &d->nodes[loop].body;
    return loop;
}

kn_ref begin_task_loop(draft *d, int64_t step) {
    kn_ref first = add_node(d, (kn_node){KN_NODE_FIRST_TASK, KERNA_INT64, 1});
    kn_ref loop = begin_loop(d, first, add_node(d, (kn_node){KN_NODE_END_TASK, KERNA_INT64, 1}), step);
    d->nodes[loop].number = 1;
    return loop;
}

void end_loop(draft *d, kn_ref loop) {
    d->tail = &d->nodes[loop].next;
}

kn_ref add_carry(draft *d, kn_ref first) {
    return add_node(d,
                    (kn_node){KN_NODE_CARRY, d->nodes[first].dtype, d->nodes[first].lanes, .args = {first}});
}

kn_ref add_result(draft *d, kn_ref carry) {
    return add_node(d,
                    (kn_node){KN_NODE_RESULT, d->nodes[carry].dtype, d->nodes[carry].lanes, .args = {carry}});
}

int run_draft(const draft *d, kn_target target, launch with) {
    kn_image image;
    kn_loaded loaded;
    ck_assert_msg(kn_compile(&d->code, target, &image) == KERNA_OK, "%s", kerna_last_error());
    ck_assert_int_eq(kn_image_load(&image, &loaded), KERNA_OK);
    free(image.bytes);
    _Alignas(64) char scratch[1024];
    int fault = NOT_RUN;
    if (kn_cpu_runs(target))
        fault = loaded.entry(with.parameters, (char *const *)with.buffers, scratch, with.begin, with.end,
                             kn_functions(target));
    kn_image_unload(&loaded);
    return fault;
}

uint64_t get_bits(const void *items, kerna_dtype dtype, size_t index) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)items + index * kn_size(dtype), kn_size(dtype));
    return bits;
}

void set_bits(void *items, kerna_dtype dtype, size_t index, uint64_t bits) {
    memcpy((char *)items + index * kn_size(dtype), &bits, kn_size(dtype));
}
