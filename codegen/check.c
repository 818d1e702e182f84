/* The verifier of kn_code: it checks the types and scopes that code.h lays down. LLVM crashes on operands
 * of the wrong type, so a malformed kernel must be refused before it is emitted. */
#include "codegen/emit.h"

enum visibility {
    UNSEEN,        /* not reached yet; a node that is reached twice is an error */
    VISIBLE,       /* may be an operand */
    HIDDEN,        /* has no value, or is out of scope */
    FINISHED_CARRY /* an accumulator whose loop has ended, which only a KN_NODE_RESULT may name */
};

typedef struct checker {
    const kn_code *code;
    enum visibility *states; /* one for each node */
    kn_ref at;               /* the node being checked */
} checker;

static void require(const checker *check, bool holds, const char *rule) {
    if (!holds)
        kn_raise(KERNA_ERROR_COMPILE, "kernel %s is malformed at node %u: %s", check->code->name, check->at,
                 rule);
}

static const kn_node *node_in_state(const checker *check, kn_ref ref, enum visibility state) {
    require(check, ref > 0 && ref < check->code->node_count && check->states[ref] == state,
            "it names a node that is absent or out of scope");
    return &check->code->nodes[ref];
}

static const kn_node *operand(const checker *check, int position) {
    return node_in_state(check, check->code->nodes[check->at].args[position], VISIBLE);
}

static void require_type(const checker *check, const kn_node *node, kerna_dtype dtype, int lanes) {
    require(check, node->dtype == dtype && node->lanes == lanes, "a dtype or a lane count does not fit");
}

static void require_pointer(const checker *check, const kn_node *node) {
    require_type(check, node, KERNA_DTYPE_NONE, 1);
}

static void require_index(const checker *check, const kn_node *node) {
    require_type(check, node, KERNA_INT64, 1);
}

static void require_flag(const checker *check, const kn_node *node) {
    require_type(check, node, KERNA_BOOL, 1);
}

static void require_data(const checker *check, const kn_node *node) {
    int lanes = node->lanes;
    require(check, node->dtype > KERNA_DTYPE_NONE && node->dtype <= KERNA_FLOAT64, "a value has no dtype");
    require(check, lanes >= 1 && lanes <= KN_MAX_LANES && !(lanes & (lanes - 1)),
            "a lane count is not allowed");
}

static bool op_takes(kn_op op, kerna_dtype dtype) {
    if (kn_is_float(dtype) && kn_size(dtype) == 2)
        return op == KN_OP_CAST || op == KN_OP_BITCAST || op == KN_OP_WHERE;
    if (dtype == KERNA_BOOL) return kn_ops[op].flags & KN_ON_BOOL;
    return kn_ops[op].flags & (kn_is_float(dtype) ? KN_ON_FLOAT : KN_ON_INT);
}

static void check_operation(const checker *check, const kn_node *node) {
    kn_op op = node->op;
    require(check, (unsigned)op < KN_OP_COUNT, "the op is unknown");
    const kn_node *last = operand(check, kn_ops[op].arity - 1);
    bool chooses_pointer = op == KN_OP_WHERE && node->dtype == KERNA_DTYPE_NONE && node->lanes == 1;
    if (!chooses_pointer) {
        require_data(check, node);
        require_data(check, last);
        require(check, op_takes(op, last->dtype), "the op does not take this dtype");
    }
    for (int i = 0; i < kn_ops[op].arity; i++)
        require_type(check, operand(check, i), op == KN_OP_WHERE && i == 0 ? KERNA_BOOL : last->dtype,
                     node->lanes);
    if (op == KN_OP_BITCAST)
        require(check, op_takes(op, node->dtype) && kn_size(node->dtype) == kn_size(last->dtype),
                "a bitcast changes the size or gives bools");
    else if (op != KN_OP_CAST)
        require_type(check, node, kn_ops[op].flags & KN_GIVES_BOOL ? KERNA_BOOL : last->dtype, node->lanes);
}

static void check_shuffle(const checker *check, const kn_node *node) {
    const kn_node *source = operand(check, 0);
    require_data(check, node);
    require_type(check, source, node->dtype, source->lanes);
    if (node->args[1]) require_type(check, operand(check, 1), source->dtype, source->lanes);
    int available = node->args[1] ? 2 * source->lanes : source->lanes;
    for (int i = 0; i < node->lanes; i++)
        require(check, node->table && node->table[i] < available, "a shuffle names a lane that is not there");
}

static void check_access(const checker *check, const kn_node *node) {
    require_pointer(check, operand(check, 0));
    bool reads = node->kind == KN_NODE_LOAD || node->kind == KN_NODE_GATHER || node->kind == KN_NODE_INDEXED;
    require_data(check, reads ? node : operand(check, 1));
    if (node->kind == KN_NODE_GATHER) require_index(check, operand(check, 1));
    if (node->kind == KN_NODE_STORE && node->args[2]) require_flag(check, operand(check, 2));
    if (node->kind == KN_NODE_SCATTER) require_index(check, operand(check, 2));
}

static void check_block(checker *check, kn_ref first);

static void check_loop(checker *check, const kn_node *loop) {
    const kn_node *nodes = check->code->nodes;
    kn_ref self = check->at, rest = loop->body;
    require_index(check, loop);
    for (int i = 0; i < 3; i++) require_index(check, operand(check, i));
    /* The accumulators' first values are computed before the loop, so they cannot use each other. */
    for (; rest && node_in_state(check, rest, UNSEEN)->kind == KN_NODE_CARRY; rest = nodes[rest].next) {
        check->at = rest;
        require_type(check, operand(check, 0), nodes[rest].dtype, nodes[rest].lanes);
        check->states[rest] = HIDDEN;
    }
    check->states[self] = VISIBLE;
    for (kn_ref ref = loop->body; ref != rest; ref = nodes[ref].next) check->states[ref] = VISIBLE;
    check_block(check, rest);
    /* An accumulator's next value may be any value of the body, so it is checked after the body. */
    for (check->at = loop->body; check->at != rest; check->at = nodes[check->at].next)
        require_type(check, operand(check, 1), nodes[check->at].dtype, nodes[check->at].lanes);
    for (kn_ref ref = loop->body; ref; ref = nodes[ref].next) {
        check->states[ref] = nodes[ref].kind == KN_NODE_CARRY ? FINISHED_CARRY : HIDDEN;
    }
}

/* Returns whether later nodes of the block may use this one. */
static bool check_node(checker *check, const kn_node *node) {
    switch (node->kind) {
    case KN_NODE_CONSTANT:
    case KN_NODE_RAMP: require_data(check, node); return true;
    case KN_NODE_MULTIPLY_ADD:
        require_data(check, node);
        require(check, kn_is_float(node->dtype), "a multiply-add is not of floats");
        for (int i = 0; i < 3; i++) require_type(check, operand(check, i), node->dtype, node->lanes);
        return true;
    case KN_NODE_VNNI:
        require(check,
                kn_multiplies_parts(node->op) && node->dtype == KERNA_INT32 && node->lanes >= KN_VNNI_LANES,
                "VNNI has no such instruction");
        for (int i = 0; i < 3; i++) require_type(check, operand(check, i), node->dtype, node->lanes);
        return true;
    case KN_NODE_QUOTIENT:
        for (int i = 0; i < 2; i++) require_index(check, operand(check, i));
        require_index(check, node);
        return true;
    case KN_NODE_PARAMETER:
    case KN_NODE_FIRST_TASK:
    case KN_NODE_END_TASK: require_index(check, node); return true;
    case KN_NODE_ADDRESS:
        require_pointer(check, operand(check, 0));
        require_index(check, operand(check, 1));
        require_pointer(check, node);
        return true;
    case KN_NODE_PINNED:
        require_pointer(check, operand(check, 0));
        require_pointer(check, node);
        return true;
    case KN_NODE_BUFFER:
    case KN_NODE_SCRATCH: require_pointer(check, node); return true;
    case KN_NODE_MISALIGNMENT:
        require_pointer(check, operand(check, 0));
        require_index(check, node);
        return true;
    case KN_NODE_ANY:
        require_type(check, operand(check, 0), KERNA_BOOL, operand(check, 0)->lanes);
        require_flag(check, node);
        return true;
    case KN_NODE_OPERATION: check_operation(check, node); return true;
    case KN_NODE_SHUFFLE: check_shuffle(check, node); return true;
    case KN_NODE_LOAD:
    case KN_NODE_GATHER: check_access(check, node); return true;
    case KN_NODE_INDEXED:
        check_access(check, node);
        require(check, operand(check, 1)->lanes == node->lanes && !kn_is_float(operand(check, 1)->dtype),
                "the indices do not fit");
        if (node->args[3]) require_flag(check, operand(check, 3));
        require_index(check, operand(check, 2));
        return true;
    case KN_NODE_CALL:
        require(check, node->number == KN_FUNCTION_FIND || node->number == KN_FUNCTION_SORT,
                "no such function can be called");
        require_pointer(check, operand(check, 0));
        require_type(check, operand(check, 1), KERNA_INT64, node->lanes);
        require_type(check, operand(check, 2), KERNA_INT64, node->lanes);
        require_type(check, node, KERNA_INT64, node->lanes);
        return true;
    case KN_NODE_STREAM:
        require_pointer(check, operand(check, 0));
        require_pointer(check, operand(check, 1));
        require_index(check, operand(check, 2));
        return false;
    case KN_NODE_STORE:
    case KN_NODE_SCATTER: check_access(check, node); return false;
    case KN_NODE_PREFETCH:
        require_pointer(check, operand(check, 0));
        require_index(check, operand(check, 1));
        return false;
    case KN_NODE_LEAVE:
        require_flag(check, operand(check, 0));
        require(check, !node->next, "a loop is left before the end of its body");
        return false;
    case KN_NODE_POLL: return false;
    case KN_NODE_LOOP: check_loop(check, node); return false;
    case KN_NODE_RESULT:
        require_type(check, node_in_state(check, node->args[0], FINISHED_CARRY), node->dtype, node->lanes);
        return true;
    default: require(check, false, "this kind of node cannot stand here"); return false;
    }
}

static void check_block(checker *check, kn_ref first) {
    for (kn_ref ref = first; ref; ref = check->code->nodes[ref].next) {
        const kn_node *node = node_in_state(check, ref, UNSEEN);
        check->at = ref;
        check->states[ref] = HIDDEN;
        bool is_value = check_node(check, node);
        check->states[ref] = is_value ? VISIBLE : HIDDEN;
    }
}

void kn_check_code(kn_arena *arena, const kn_code *code) {
    checker check = {code, KN_NEW(arena, enum visibility, code->node_count)};
    check_block(&check, code->first);
}
