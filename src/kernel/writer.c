#include "kernel/writer.h"

kn_writer kn_writer_new(kn_arena *arena) {
    kn_writer w = {.arena = arena};
    KN_PUSH(arena, w.nodes, (kn_node){0}); /* the reference 0 stands for no node */
    KN_PUSH(arena, w.depths, 0);
    KN_PUSH(arena, w.blocks, (kn_open_block){0});
    return w;
}

static int open_depth(const kn_writer *w) {
    return (int)w->blocks.count - 1;
}

static kn_ref add_node(kn_writer *w, kn_node node, int depth) {
    KN_PUSH(w->arena, w->nodes, node);
    KN_PUSH(w->arena, w->depths, depth);
    return (kn_ref)w->nodes.count - 1;
}

static kn_ref append(kn_writer *w, kn_ref node, int depth) {
    kn_open_block *block = &w->blocks.items[depth];
    if (block->last)
        w->nodes.items[block->last].next = node;
    else
        block->first = node;
    block->last = node;
    return node;
}

kn_ref kn_effect(kn_writer *w, kn_node node) {
    return append(w, add_node(w, node, open_depth(w)), open_depth(w));
}

kn_ref kn_pure(kn_writer *w, kn_node node) {
    bool loads = node.kind == KN_NODE_LOAD || node.kind == KN_NODE_GATHER || node.kind == KN_NODE_INDEXED;
    struct {
        int64_t fields[10];
        uint8_t table[KN_MAX_LANES];
    } key = {{node.kind, node.dtype, node.lanes, node.op, node.args[0], node.args[1], node.args[2],
              node.args[3], node.number, loads ? w->load_epoch : 0}};
    if (node.table) memcpy(key.table, node.table, (size_t)node.lanes);
    size_t *known = kn_map_at(w->arena, &w->known, &key, sizeof key);
    if (*known) return (kn_ref)*known;

    int depth = loads ? w->load_depth : 0;
    for (size_t i = 0; i < KN_COUNT(node.args); i++) depth = KN_MAX(depth, w->depths.items[node.args[i]]);
    if (node.table) node.table = KN_COPY(w->arena, node.table, node.lanes);
    *known = append(w, add_node(w, node, depth), depth);
    return (kn_ref)*known;
}

void kn_store_at(kn_writer *w, kn_ref address, kn_ref value) {
    kn_effect(
        w, (kn_node){KN_NODE_STORE, kn_dtype_at(w, value), kn_lanes_at(w, value), .args = {address, value}});
}

/* As pure nodes, they move out of the loops that their addresses do not follow, and equal ones are made once.
 */
void kn_prefetch_at(kn_writer *w, kn_refs addresses, kn_tactic tactic) {
    KN_EACH(address, addresses)
        kn_pure(w, (kn_node){KN_NODE_PREFETCH, .lanes = 1, .args = {*address, w->tactics[tactic]}});
}

kn_ref kn_read_back(kn_writer *w, kn_ref address, kerna_dtype dtype, int lanes, const char *name) {
    return kn_effect(w, (kn_node){KN_NODE_LOAD, dtype, lanes, .args = {address}, .name = name});
}

void kn_order_loads(kn_writer *w) {
    w->load_depth = open_depth(w);
    w->load_epoch++;
}

kn_ref kn_named(kn_writer *w, kn_ref value, const char *name) {
    if (!w->nodes.items[value].name) w->nodes.items[value].name = name;
    return value;
}

/* A loop joins its block when it closes, so that what is hoisted out of it comes first. */
kn_ref kn_open_loop(kn_writer *w, kn_ref from, kn_ref to, kn_ref step, bool takes_a_step, const char *name) {
    kn_node loop = {KN_NODE_LOOP,           KERNA_INT64, 1, .args = {from, to, step},
                    .number = takes_a_step, .name = name};
    kn_ref variable = add_node(w, loop, open_depth(w) + 1);
    KN_PUSH(w->arena, w->blocks, (kn_open_block){.loop = variable});
    return variable;
}

void kn_close_loop(kn_writer *w) {
    kn_open_block body = w->blocks.items[--w->blocks.count];
    w->nodes.items[body.loop].body = body.first;
    append(w, body.loop, open_depth(w));
}

void kn_leave_loop_if(kn_writer *w, kn_ref condition) {
    kn_effect(w, (kn_node){KN_NODE_LEAVE, .lanes = 1, .args = {condition}});
}

void kn_open_if(kn_writer *w, kn_ref condition, const char *name) {
    kn_open_loop(w, kn_int64(w, 0), kn_cast(w, condition, KERNA_INT64), kn_int64(w, 1), false, name);
}

kn_ref kn_carry(kn_writer *w, kn_ref initial) {
    return kn_effect(w, (kn_node){KN_NODE_CARRY, kn_dtype_at(w, initial), kn_lanes_at(w, initial),
                                  .args = {initial}, .name = "acc"});
}

kn_ref kn_carry_out(kn_writer *w, kn_ref carry, kn_ref next) {
    w->nodes.items[carry].args[1] = next;
    return kn_effect(
        w, (kn_node){KN_NODE_RESULT, kn_dtype_at(w, carry), kn_lanes_at(w, carry), .args = {carry}});
}

static bool is_needed_itself(const kn_node *node) {
    kn_node_kind kind = node->kind;
    /* An INDEX reports a bad index, even if no load uses it, as when it picks along a broadcast axis. */
    return (kind == KN_NODE_OPERATION && kn_checks_index(node->op)) || kind == KN_NODE_STORE ||
           kind == KN_NODE_STREAM || kind == KN_NODE_SCATTER || kind == KN_NODE_PREFETCH ||
           kind == KN_NODE_POLL || kind == KN_NODE_LOOP || kind == KN_NODE_LEAVE || kind == KN_NODE_CARRY;
}

static kn_ref first_used(const kn_node *nodes, const bool *used, kn_ref node) {
    while (node && !used[node]) node = nodes[node].next;
    return node;
}

/* Unlinks the nodes that nothing needs. */
kn_code kn_writer_finish(kn_writer *w, const char *name) {
    kn_node *nodes = w->nodes.items;
    bool *used = KN_NEW(w->arena, bool, w->nodes.count);
    for (size_t i = 1; i < w->nodes.count; i++) {
        if (nodes[i].kind == KN_NODE_CARRY)
            used[nodes[i].args[1]] = true; /* the one argument that comes after its user */
    }
    for (size_t i = w->nodes.count - 1; i > 0; i--) {
        used[i] |= is_needed_itself(&nodes[i]);
        for (size_t k = 0; used[i] && k < KN_COUNT(nodes[i].args); k++) used[nodes[i].args[k]] = true;
    }
    for (size_t i = 1; i < w->nodes.count; i++) {
        if (used[i]) {
            nodes[i].next = first_used(nodes, used, nodes[i].next);
            nodes[i].body = first_used(nodes, used, nodes[i].body);
        }
    }
    return (kn_code){name, nodes, w->nodes.count, first_used(nodes, used, w->blocks.items[0].first)};
}

kn_ref kn_literal(kn_writer *w, kerna_dtype dtype, int lanes, uint64_t bits) {
    return kn_pure(w, (kn_node){KN_NODE_CONSTANT, dtype, lanes, .number = (int64_t)bits});
}

kn_ref kn_operate(kn_writer *w, kn_op op, kn_ref a, kn_ref b) {
    kerna_dtype dtype = kn_ops[op].flags & KN_GIVES_BOOL ? KERNA_BOOL : kn_dtype_at(w, a);
    return kn_pure(w, (kn_node){KN_NODE_OPERATION, dtype, kn_lanes_at(w, a), op, {a, b}});
}

kn_ref kn_any_lane(kn_writer *w, kn_ref bools) {
    return kn_pure(w, (kn_node){KN_NODE_ANY, KERNA_BOOL, 1, .args = {bools}});
}

kn_ref kn_every_lane(kn_writer *w, kn_ref bools) {
    return kn_operate(w, KN_OP_INVERT, kn_any_lane(w, kn_operate(w, KN_OP_INVERT, bools, 0)), 0);
}

kn_ref kn_cast(kn_writer *w, kn_ref value, kerna_dtype dtype) {
    if (kn_dtype_at(w, value) == dtype) return value;
    return kn_pure(w, (kn_node){KN_NODE_OPERATION, dtype, kn_lanes_at(w, value), KN_OP_CAST, {value}});
}

kn_ref kn_where(kn_writer *w, kn_ref condition, kn_ref yes, kn_ref no) {
    return kn_pure(w, (kn_node){KN_NODE_OPERATION, kn_dtype_at(w, yes), kn_lanes_at(w, yes), KN_OP_WHERE,
                                .args = {condition, yes, no}});
}

kn_ref kn_shuffle_lanes(kn_writer *w, kn_ref a, kn_ref b, const uint8_t *table, int lanes) {
    bool is_identity = lanes == kn_lanes_at(w, a);
    for (int i = 0; i < lanes; i++) is_identity &= table[i] == i;
    if (is_identity) return a;
    return kn_pure(w, (kn_node){KN_NODE_SHUFFLE, kn_dtype_at(w, a), lanes, .args = {a, b}, .table = table});
}

kn_ref kn_int64(kn_writer *w, int64_t value) {
    return kn_literal(w, KERNA_INT64, 1, (uint64_t)value);
}

kn_ref kn_quantity_value(kn_writer *w, kn_quantity quantity) {
    if (!quantity.is_parameter) return kn_int64(w, quantity.value);
    return kn_pure(w, (kn_node){KN_NODE_PARAMETER, KERNA_INT64, 1, .number = quantity.value});
}

static bool equals(const kn_writer *w, kn_ref value, int64_t number) {
    return w->nodes.items[value].kind == KN_NODE_CONSTANT && w->nodes.items[value].number == number;
}

kn_ref kn_int64_add(kn_writer *w, kn_ref a, kn_ref b) {
    return equals(w, a, 0) ? b : equals(w, b, 0) ? a : kn_operate(w, KN_OP_ADD, a, b);
}

kn_ref kn_int64_subtract(kn_writer *w, kn_ref a, kn_ref b) {
    return equals(w, b, 0) ? a : kn_operate(w, KN_OP_SUBTRACT, a, b);
}

kn_ref kn_int64_multiply(kn_writer *w, kn_ref a, kn_ref b) {
    if (equals(w, a, 0) || equals(w, b, 1)) return a;
    return equals(w, b, 0) || equals(w, a, 1) ? b : kn_operate(w, KN_OP_MULTIPLY, a, b);
}

kn_ref kn_int64_divide(kn_writer *w, kn_ref a, kn_ref b) {
    return equals(w, b, 1) ? a : kn_pure(w, (kn_node){KN_NODE_QUOTIENT, KERNA_INT64, 1, .args = {a, b}});
}

kn_ref kn_int64_minimum(kn_writer *w, kn_ref a, kn_ref b) {
    return a == b ? a : kn_operate(w, KN_OP_MINIMUM, a, b);
}

kn_ref kn_address(kn_writer *w, kn_ref pointer, kn_ref offset) {
    if (equals(w, offset, 0)) return pointer;
    return kn_pure(w, (kn_node){KN_NODE_ADDRESS, KERNA_DTYPE_NONE, 1, .args = {pointer, offset}});
}

kn_ref kn_place_in_line(kn_writer *w, kn_ref pointer) {
    return kn_pure(
        w, (kn_node){KN_NODE_MISALIGNMENT, KERNA_INT64, 1, .args = {pointer}, .number = KN_LINE_BYTES});
}
