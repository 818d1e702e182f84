/* Calls through the table of runtime/functions.h. */
#include "codegen/emit.h"

#define NAME(op, name, ...) [KN_FUNCTION_##op] = "sleef." #name,
static const char *const names[KN_FUNCTION_COUNT] = {[KN_FUNCTION_FIND] = "find_entries",
                                                     [KN_FUNCTION_BAD_INDEX] = "note_bad_indices",
                                                     [KN_FUNCTION_STREAM] = "stream_write",
                                                     [KN_FUNCTION_SHOULD_STOP] = "should_stop",
                                                     [KN_FUNCTION_FMOD] = "fmod",
                                                     [KN_FUNCTION_PRECISE_POWER] = "pow",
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

/* `last` is a further argument, or NULL. */
static kn_value call_on_arrays(kn_ir *ir, kn_value callee, kerna_dtype dtype, kn_value a, kn_value b,
                               kn_value last) {
    kn_value first = spill(ir, a);
    call_procedure(ir, callee,
                   (kn_value[]){first, spill(ir, b), kn_scalar(ir, KERNA_INT64, kn_lanes(a)), last},
                   last ? 4 : 3);
    return kn_emit_load(ir, dtype, kn_lanes(a), first);
}

static kn_value function_at(kn_ir *ir, kn_function_id id, int size) {
    return kn_table_entry(ir, kn_llvm_type(ir, KERNA_DTYPE_NONE, 1), ir->functions,
                          KN_FUNCTION_SLOT(id, size), names[id]);
}

kn_value kn_emit_outside(kn_ir *ir, kn_function_id id, kn_value a, kn_value b) {
    kn_value callee = function_at(ir, id, kn_lane_bits(a) / 8);
    if (id >= KN_FUNCTION_FMOD)
        return call_on_arrays(ir, callee, kn_is_double(a) ? KERNA_FLOAT64 : KERNA_FLOAT32, a, b, NULL);
    return kn_by_register(ir, call_on_register, a, b, &callee);
}

void kn_emit_stream(kn_ir *ir, kn_value stream, kn_value to, kn_value bytes) {
    call_procedure(ir, function_at(ir, KN_FUNCTION_STREAM, 8), (kn_value[]){stream, to, bytes}, 3);
}

kn_value kn_emit_should_stop(kn_ir *ir) {
    LLVMTypeRef type = LLVMFunctionType(kn_llvm_type(ir, KERNA_BOOL, 1), NULL, 0, false);
    return LLVMBuildCall2(ir->builder, type, function_at(ir, KN_FUNCTION_SHOULD_STOP, 8), NULL, 0, "stops");
}

kn_value kn_emit_find(kn_ir *ir, kn_value pattern, kn_value rows, kn_value columns) {
    return call_on_arrays(ir, function_at(ir, KN_FUNCTION_FIND, 8), KERNA_INT64, rows, columns, pattern);
}

void kn_emit_bad_indices(kn_ir *ir, bool is_signed, kn_value values, kn_value bounds) {
    call_on_arrays(ir, function_at(ir, KN_FUNCTION_BAD_INDEX, 8), KERNA_INT64,
                   kn_resize(ir, values, 64, is_signed), kn_resize(ir, bounds, 64, is_signed),
                   kn_scalar(ir, KERNA_INT64, is_signed));
}
