/* Calls from a kernel to outside functions. An image has no undefined symbols, so the kernel loads each
 * function's address from the table that it is passed (runtime/functions.h).
 *
 * There are two calling conventions. SLEEF's vector functions take and return whole registers. The other
 * functions of lanes take arrays, so the kernel spills their operands to the stack and loads the result
 * from there. */
#include "codegen/emit.h"

/* The names that the functions' addresses have in the IR */
#define NAME(op, name, ...) [KN_FUNCTION_##op] = "sleef." #name,
static const char *const names[KN_FUNCTION_COUNT] = {[KN_FUNCTION_FIND] = "find_entries",
                                                     [KN_FUNCTION_SORT] = "sort_keys",
                                                     [KN_FUNCTION_BAD_INDEX] = "note_bad_indices",
                                                     [KN_FUNCTION_STREAM] = "stream_write",
                                                     [KN_FUNCTION_SHOULD_STOP] = "should_stop",
                                                     [KN_FUNCTION_FMOD] = "fmod",
                                                     [KN_FUNCTION_LOGADDEXP_NEAR_ZERO] =
                                                         "logaddexp_near_zero",
                                                     KN_VECTOR_FUNCTIONS(NAME, )};

static kn_value call_on_register(kn_ir *ir, kn_value a, kn_value b, const void *callee) {
    LLVMTypeRef type = LLVMTypeOf(a);
    int count = b ? 2 : 1;
    return LLVMBuildCall2(ir->builder, LLVMFunctionType(type, (LLVMTypeRef[]){type, type}, count, false),
                          *(const kn_value *)callee, (kn_value[]){a, b}, count, "result");
}

static kn_value spill(kn_ir *ir, kn_value value) {
    kn_value local = kn_local(ir, LLVMTypeOf(value), "operand");
    LLVMSetAlignment(local, 16);
    kn_emit_store(ir, local, value);
    return local;
}

static void call_procedure(kn_ir *ir, kn_value callee, kn_value *arguments, unsigned count) {
    LLVMTypeRef types[4];
    for (unsigned i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(ir->context), types, count, false);
    LLVMBuildCall2(ir->builder, type, callee, arguments, count, "");
}

/* Calls callee(a, b, lanes) or, unless `last` is NULL, callee(a, b, lanes, last), with `a` and `b` passed
 * as arrays. Returns what the callee leaves in the first array. */
static kn_value call_on_arrays(kn_ir *ir, kn_value callee, kerna_dtype dtype, kn_value a, kn_value b,
                               kn_value last) {
    kn_value first = spill(ir, a);
    kn_value arguments[] = {first, spill(ir, b), kn_scalar(ir, KERNA_INT64, kn_lanes(a)), last};
    call_procedure(ir, callee, arguments, last ? 4 : 3);
    return kn_emit_load(ir, dtype, kn_lanes(a), first);
}

static kn_value function_at(kn_ir *ir, kn_function_id id, int size) {
    return kn_table_entry(ir, kn_llvm_type(ir, KERNA_DTYPE_NONE, 1), ir->functions,
                          KN_FUNCTION_SLOT(id, size), names[id]);
}

/* A function that takes no floats has only the slot for 8 bytes. */
static kn_value runtime_function(kn_ir *ir, kn_function_id id) {
    return function_at(ir, id, 8);
}

kn_value kn_emit_outside(kn_ir *ir, kn_function_id id, kn_value a, kn_value b) {
    kn_value callee = function_at(ir, id, kn_lane_bits(a) / 8);
    bool takes_arrays = id >= KN_FUNCTION_FMOD;
    if (takes_arrays)
        return call_on_arrays(ir, callee, kn_is_double(a) ? KERNA_FLOAT64 : KERNA_FLOAT32, a, b, NULL);
    return kn_by_register(ir, call_on_register, a, b, &callee);
}

void kn_emit_stream(kn_ir *ir, kn_value stream, kn_value to, kn_value bytes) {
    call_procedure(ir, runtime_function(ir, KN_FUNCTION_STREAM), (kn_value[]){stream, to, bytes}, 3);
}

kn_value kn_emit_should_stop(kn_ir *ir) {
    LLVMTypeRef type = LLVMFunctionType(kn_llvm_type(ir, KERNA_BOOL, 1), NULL, 0, false);
    return LLVMBuildCall2(ir->builder, type, runtime_function(ir, KN_FUNCTION_SHOULD_STOP), NULL, 0, "stops");
}

kn_value kn_emit_call(kn_ir *ir, kn_function_id id, kn_value pointer, kn_value a, kn_value b) {
    return call_on_arrays(ir, runtime_function(ir, id), KERNA_INT64, a, b, pointer);
}

void kn_emit_bad_indices(kn_ir *ir, bool is_signed, kn_value values, kn_value bounds) {
    call_on_arrays(ir, runtime_function(ir, KN_FUNCTION_BAD_INDEX), KERNA_INT64,
                   kn_resize(ir, values, 64, is_signed), kn_resize(ir, bounds, 64, is_signed),
                   kn_scalar(ir, KERNA_INT64, is_signed));
}
