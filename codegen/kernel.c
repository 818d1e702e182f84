/* Emits a kernel's function: its signature, its loops with their accumulators, and one case for each kind
 * of node. The nodes are visited once, in order, and each one's LLVM value is kept for the nodes that use
 * it. */
#include "codegen/backend.h"
#include "codegen/emit.h"

/* The arguments of kn_kernel_entry. */
enum { PARAMETERS, BUFFERS, SCRATCH, BEGIN, END, FUNCTIONS, ARGUMENT_COUNT };
enum { LONGEST_NAME = 48 };

typedef struct emitter {
    kn_ir *ir;
    const kn_node *nodes;
    kn_value *values; /* indexed by kn_ref; once a loop ends, its accumulators hold their last values */
    KN_LIST(kn_value) prefetched; /* pointers whose prefetches are still to be emitted */
} emitter;

/* Makes an IR name from the node's name. LLVM copies names into assembly comments without escaping them,
 * so any unusual character is replaced. */
static const char *label(emitter *e, const kn_node *node, const char *fallback, const char *suffix) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    const char *name = node->name && node->name[0] ? node->name : fallback;
    char *text = kn_arena_format(&e->ir->arena, "%.*s%s", LONGEST_NAME, name, suffix);
    for (char *c = text; *c; c++) {
        if (!strchr(plain, *c)) *c = '_';
    }
    return text;
}

static void set_name(kn_value value, const char *name) {
    LLVMSetValueName2(value, name, strlen(name));
}

static kn_value emit_constant(kn_ir *ir, const kn_node *node) {
    LLVMTypeRef type = kn_llvm_type(ir, node->dtype, node->lanes);
    if (node->dtype == KERNA_BOOL) return kn_integer_of(type, node->number != 0);
    LLVMTypeRef bits = kn_llvm_type(ir, kn_dtype_of(KN_KIND_SIGNED, kn_size(node->dtype)), node->lanes);
    return LLVMConstBitCast(kn_integer_of(bits, (uint64_t)node->number), type);
}

static kn_value emit_ramp(kn_ir *ir, const kn_node *node) {
    kn_value ramp = LLVMConstNull(kn_llvm_type(ir, KERNA_INT32, node->lanes));
    for (int i = 1; i < node->lanes; i++) ramp = kn_with_lane(ir, ramp, i, kn_scalar(ir, KERNA_INT32, i));
    return kn_emit_cast(ir, ramp, KERNA_INT32, node->dtype);
}

static bool divides_integer_by_steady_real(const emitter *e, const kn_node *node) {
    const kn_node *dividend = &e->nodes[node->args[0]];
    return node->op == KN_OP_DIVIDE && node->number && dividend->kind == KN_NODE_OPERATION &&
           dividend->op == KN_OP_CAST && !kn_is_float(e->nodes[dividend->args[0]].dtype);
}

static kn_value emit_operation(emitter *e, const kn_node *node, const kn_value *args) {
    kn_ir *ir = e->ir;
    kerna_dtype dtype = e->nodes[node->args[0]].dtype;
    kn_value b = kn_ops[node->op].arity > 1 ? args[1] : NULL;
    switch (node->op) {
    case KN_OP_CAST: return kn_emit_cast(ir, args[0], dtype, node->dtype);
    case KN_OP_BITCAST:
        return LLVMBuildBitCast(ir->builder, args[0], kn_type_like(ir, node->dtype, args[0]), "bits");
    case KN_OP_WHERE: return kn_select(ir, args[0], args[1], args[2]);
    case KN_OP_ADD: return kn_add(ir, args[0], b);
    case KN_OP_SUBTRACT: return kn_sub(ir, args[0], b);
    case KN_OP_MULTIPLY: return kn_mul(ir, args[0], b);
    case KN_OP_NEGATIVE: return kn_neg(ir, args[0]);
    default:
        if (divides_integer_by_steady_real(e, node)) return kn_divide_integer_by_steady_real(ir, args[0], b);
        if (kn_divides(node->op)) return kn_emit_division(ir, node->op, dtype, args[0], b, node->number);
        if (kn_is_float(dtype)) return kn_emit_real_op(ir, node->op, args[0], b);
        return kn_emit_integer_op(ir, node->op, kn_is_signed(dtype), args[0], b);
    }
}

/* Returns the lane width of the comparison or load that a bool comes from, or 0 if there is none within
 * `depth` operations. */
static int source_bits(const emitter *e, kn_ref ref, int depth) {
    const kn_node *node = &e->nodes[ref];
    if (node->dtype != KERNA_BOOL || node->kind == KN_NODE_LOAD) return 8 * kn_size(node->dtype);
    if (node->kind != KN_NODE_OPERATION || depth == 0) return 0;
    int bits = 0;
    for (int i = kn_ops[node->op].arity - 1; i >= 0 && !bits; i--)
        bits = source_bits(e, node->args[i], depth - 1);
    return bits;
}

/* Converts an accumulator's value to the type of its phi. On a target without mask registers, LLVM packs a
 * vector of i1 that crosses basic blocks into narrow lanes, and unpacks it again in each iteration. To
 * avoid that, the phi of a bool vector holds the full-width mask that a comparison produces. */
static kn_value to_carried(emitter *e, const kn_node *carry, kn_value value) {
    enum { SEARCH_DEPTH = 6 };
    if (carry->dtype != KERNA_BOOL || carry->lanes == 1 || e->ir->machine->has_avx512) return value;
    int bits = source_bits(e, carry->args[1], SEARCH_DEPTH);
    return bits ? kn_resize(e->ir, value, bits, true) : value;
}

static kn_value from_carried(emitter *e, const kn_node *carry, kn_value carried) {
    if (carry->dtype != KERNA_BOOL || kn_lane_bits(carried) == 1) return carried;
    return kn_is(e->ir, carried, LLVMIntSLT, 0);
}

typedef struct accumulator {
    const kn_node *node;
    kn_value *value;      /* its entry in emitter.values */
    kn_value first, last; /* before the loop and at the end of the body, both converted by to_carried */
    kn_value phi;         /* at the top of the body, and later the one after the loop */
} accumulator;

typedef KN_LIST(accumulator) accumulators;

/* Lists the loop's accumulators, and returns the first node of the body that comes after them. */
static kn_ref find_accumulators(emitter *e, const kn_node *loop, accumulators *found) {
    kn_ref ref = loop->body;
    for (; ref && e->nodes[ref].kind == KN_NODE_CARRY; ref = e->nodes[ref].next) {
        const kn_node *node = &e->nodes[ref];
        KN_PUSH(&e->ir->arena, *found,
                (accumulator){node, &e->values[ref], to_carried(e, node, e->values[node->args[0]])});
    }
    return ref;
}

/* Makes each accumulator's current phi the value that later nodes see. */
static void read_accumulators(emitter *e, accumulators carried) {
    for (accumulator *a = carried.items; a != carried.items + carried.count; a++)
        *a->value = from_carried(e, a->node, a->phi);
}

static void emit_block(emitter *e, kn_ref first);

/* The condition of the KN_NODE_LEAVE that ends a loop's body, or NULL. */
static kn_value leaving_condition(const emitter *e, const kn_node *loop) {
    const kn_node *last = &e->nodes[loop->body];
    while (last->next) last = &e->nodes[last->next];
    return loop->body && last->kind == KN_NODE_LEAVE ? e->values[last->args[0]] : NULL;
}

/* The loop tests its condition at the bottom. A test before it is added only if it may run zero times. */
static void emit_loop(emitter *e, const kn_node *loop, kn_value start, kn_value end, kn_value step) {
    kn_ir *ir = e->ir;
    accumulators carried = {KN_NEW(&ir->arena, accumulator, 1), .capacity = 1};
    kn_ref rest = find_accumulators(e, loop, &carried);
    accumulator *past = carried.items + carried.count;
    bool may_skip = loop->number != 1;
    LLVMBasicBlockRef before = kn_current_basic_block(ir),
                      done = kn_new_basic_block(ir, label(e, loop, "i", ".done"));
    LLVMBasicBlockRef body = kn_new_basic_block(ir, label(e, loop, "i", ".loop"));
    if (may_skip)
        LLVMBuildCondBr(ir->builder, kn_compare(ir, start, LLVMIntSLT, end), body, done);
    else
        LLVMBuildBr(ir->builder, body);

    kn_enter(ir, body);
    kn_value variable = kn_phi(ir, start, before, label(e, loop, "i", ""));
    e->values[loop - e->nodes] = variable;
    for (accumulator *a = carried.items; a != past; a++)
        a->phi = kn_phi(ir, a->first, before, label(e, a->node, "carry", ""));
    read_accumulators(e, carried);
    emit_block(e, rest);
    LLVMBasicBlockRef latch = kn_current_basic_block(ir);
    for (accumulator *a = carried.items; a != past; a++) {
        a->last = to_carried(e, a->node, e->values[a->node->args[1]]);
        kn_phi_add(a->phi, a->last, latch);
    }
    kn_value next = LLVMBuildNSWAdd(ir->builder, variable, step, label(e, loop, "i", ".next"));
    kn_phi_add(variable, next, latch);
    kn_value goes_on = kn_compare(ir, next, LLVMIntSLT, end), leaves = leaving_condition(e, loop);
    LLVMBuildCondBr(ir->builder, leaves ? kn_and(ir, goes_on, kn_not(ir, leaves)) : goes_on, body, done);

    kn_enter(ir, done);
    for (accumulator *a = carried.items; a != past; a++) {
        a->phi = kn_phi(ir, a->last, latch, label(e, a->node, "carry", ".last"));
        if (may_skip) kn_phi_add(a->phi, a->first, before);
    }
    read_accumulators(e, carried);
}

/* Neighbours with the same level are emitted together, once the last of them has come. */
static void gather_prefetch(emitter *e, const kn_node *node) {
    KN_PUSH(&e->ir->arena, e->prefetched, e->values[node->args[0]]);
    const kn_node *next = &e->nodes[node->next];
    if (node->next && next->kind == KN_NODE_PREFETCH && next->args[1] == node->args[1]) return;
    kn_emit_prefetches(e->ir, e->prefetched.items, e->prefetched.count, e->values[node->args[1]]);
    e->prefetched.count = 0;
}

/* Returns NULL for a node that has no value. */
static kn_value emit_node(emitter *e, const kn_node *node, const kn_value *args) {
    kn_ir *ir = e->ir;
    switch (node->kind) {
    case KN_NODE_CONSTANT: return emit_constant(ir, node);
    case KN_NODE_RAMP: return emit_ramp(ir, node);
    case KN_NODE_PARAMETER:
        return kn_table_entry(ir, kn_llvm_type(ir, KERNA_INT64, 1), LLVMGetParam(ir->function, PARAMETERS),
                              node->number, "parameter");
    case KN_NODE_BUFFER:
        return kn_table_entry(ir, kn_llvm_type(ir, KERNA_DTYPE_NONE, 1), LLVMGetParam(ir->function, BUFFERS),
                              node->number, "buffer");
    case KN_NODE_SCRATCH: return LLVMGetParam(ir->function, SCRATCH);
    case KN_NODE_FIRST_TASK: return LLVMGetParam(ir->function, BEGIN);
    case KN_NODE_END_TASK: return LLVMGetParam(ir->function, END);
    case KN_NODE_ADDRESS: return kn_offset(ir, args[0], args[1]);
    case KN_NODE_PINNED: return LLVMBuildFreeze(ir->builder, args[0], "pinned");
    case KN_NODE_MISALIGNMENT: return kn_emit_misalignment(ir, args[0], node->number);
    case KN_NODE_ANY: return kn_any(ir, args[0]);
    case KN_NODE_OPERATION: return emit_operation(e, node, args);
    case KN_NODE_MULTIPLY_ADD: return kn_mul_add(ir, args[0], args[1], args[2]);
    case KN_NODE_VNNI: return kn_emit_vnni(ir, node->op, args[0], args[1], args[2]);
    case KN_NODE_QUOTIENT: return LLVMBuildUDiv(ir->builder, args[0], args[1], "quotient");
    case KN_NODE_SHUFFLE: return kn_shuffle(ir, args[0], args[1], node->table, node->lanes);
    case KN_NODE_LOAD: return kn_emit_load(ir, node->dtype, node->lanes, args[0]);
    case KN_NODE_GATHER: return kn_emit_gather(ir, node->dtype, node->lanes, args[0], args[1]);
    case KN_NODE_INDEXED:
        if (!args[3]) return kn_emit_indexed(ir, node->dtype, args[0], args[1], args[2]);
        return kn_emit_indexed_either_way(ir, node->dtype, args, kn_is_signed(e->nodes[node->args[1]].dtype));
    case KN_NODE_CALL: return kn_emit_call(ir, (kn_function_id)node->number, args[0], args[1], args[2]);
    case KN_NODE_STORE:
        if (args[2])
            kn_emit_bypassing_store(ir, args[0], args[1], args[2]);
        else
            kn_emit_store(ir, args[0], args[1]);
        break;
    case KN_NODE_STREAM: kn_emit_stream(ir, args[0], args[1], args[2]); break;
    case KN_NODE_SCATTER: kn_emit_scatter(ir, args[0], args[1], args[2]); break;
    case KN_NODE_PREFETCH: gather_prefetch(e, node); break;
    case KN_NODE_POLL: kn_emit_poll(ir, node->number); break;
    case KN_NODE_LOOP: emit_loop(e, node, args[0], args[1], args[2]); break;
    case KN_NODE_LEAVE:
    case KN_NODE_CARRY: break; /* their loop emits them */
    case KN_NODE_RESULT: return args[0];
    }
    return NULL;
}

/* Names a node's instruction for readers of the IR. A node that only passes on an operand must not rename
 * it. */
static void name_result(emitter *e, const kn_node *node, kn_value value, const kn_value *args) {
    bool is_new = value && LLVMIsAInstruction(value) && value != args[0] && value != args[1];
    if (!is_new || LLVMContextShouldDiscardValueNames(e->ir->context)) return;
    if (node->kind == KN_NODE_OPERATION)
        set_name(value, label(e, node, kn_ops[node->op].name, ""));
    else if (node->name)
        set_name(value, label(e, node, "value", ""));
}

static void emit_block(emitter *e, kn_ref first) {
    for (kn_ref ref = first; ref; ref = e->nodes[ref].next) {
        const kn_node *node = &e->nodes[ref];
        kn_value args[KN_COUNT(node->args)];
        for (size_t i = 0; i < KN_COUNT(args); i++) args[i] = e->values[node->args[i]];
        e->values[ref] = emit_node(e, node, args);
        name_result(e, node, e->values[ref], args);
    }
}

static void add_flag(kn_ir *ir, LLVMAttributeIndex index, const char *name) {
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(ir->function, index, LLVMCreateEnumAttribute(ir->context, kind, 0));
}

static void add_setting(kn_ir *ir, const char *key, const char *value) {
    LLVMAddAttributeAtIndex(ir->function, LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(ir->context, key, strlen(key), value, strlen(value)));
}

static void declare_function(kn_ir *ir, const char *name) {
    static const char *const names[] = {"parameters", "buffers", "scratch", "begin", "end", "functions"};
    LLVMTypeRef types[ARGUMENT_COUNT];
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        types[i] = kn_llvm_type(ir, i == BEGIN || i == END ? KERNA_INT64 : KERNA_DTYPE_NONE, 1);
    LLVMTypeRef type = LLVMFunctionType(kn_llvm_type(ir, KERNA_INT32, 1), types, ARGUMENT_COUNT, false);
    ir->function = LLVMAddFunction(ir->module, name, type);
    for (int i = 0; i < ARGUMENT_COUNT; i++) set_name(LLVMGetParam(ir->function, i), names[i]);
    add_flag(ir, LLVMAttributeFunctionIndex, "nounwind");
    add_flag(ir, SCRATCH + 1, "noalias"); /* attribute indices count parameters from 1 */
    add_setting(ir, "target-cpu", kn_backends[ir->machine->target].cpu);
    add_setting(ir, "no-jump-tables", "true"); /* an indirect jump costs more than a few tests */
    /* The ABI aligns the stack to only 16 bytes, so wider registers would straddle cache lines when
     * spilled. */
    if (ir->machine->vector_bytes > 16) add_setting(ir, "stackrealign", "");
    /* Without this, LLVM decides for itself whether gathers are fast. */
    if (ir->machine->has_gathers) add_setting(ir, "target-features", "+fast-gather");
    if (ir->machine->has_avx512) add_setting(ir, "prefer-vector-width", "512");
}

void kn_emit_return(kn_ir *ir) {
    LLVMBuildRet(ir->builder,
                 LLVMBuildLoad2(ir->builder, kn_llvm_type(ir, KERNA_INT32, 1), ir->fault, "status"));
}

void kn_emit_kernel(kn_ir *ir, const kn_code *code) {
    kn_check_code(&ir->arena, code);
    declare_function(ir, code->name);
    kn_enter(ir, LLVMAppendBasicBlockInContext(ir->context, ir->function, "entry"));
    LLVMTypeRef fault_type = kn_llvm_type(ir, KERNA_INT32, 1);
    ir->functions = LLVMGetParam(ir->function, FUNCTIONS);
    ir->countdown = NULL;
    ir->fault = kn_local(ir, fault_type, "fault");
    LLVMBuildStore(ir->builder, kn_integer_of(fault_type, KN_FAULT_NONE), ir->fault);
    emitter e = {ir, code->nodes, KN_NEW(&ir->arena, kn_value, code->node_count)};
    emit_block(&e, code->first);
    kn_emit_return(ir);
}
