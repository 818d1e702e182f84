/* Calls through the table of runtime/functions.h. */
#include "codegen/emit.h"

#define NAME(op, name, ...) [KN_FUNCTION_##op] = "sleef." #name,
static const char *const names[KN_FUNCTION_COUNT] = {[KN_FUNCTION_FMOD] = "fmod",
                                                     [KN_FUNCTION_HUGE_POWER] = "pow",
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

static kn_value call_on_arrays(kn_ir *ir, kn_value a, kn_value b, kn_value callee) {
    kn_value first = spill(ir, a);
    kn_value arguments[] = {first, spill(ir, b), kn_scalar(ir, KERNA_INT64, kn_lanes(a))};
    LLVMTypeRef types[] = {LLVMTypeOf(first), LLVMTypeOf(first), LLVMTypeOf(arguments[2])};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(ir->context), types, KN_COUNT(types), false);
    LLVMBuildCall2(ir->builder, type, callee, arguments, KN_COUNT(arguments), "");
    return kn_emit_load(ir, kn_is_double(a) ? KERNA_FLOAT64 : KERNA_FLOAT32, kn_lanes(a), first);
}

kn_value kn_emit_outside(kn_ir *ir, kn_function_id id, kn_value a, kn_value b) {
    kn_value callee = kn_table_entry(ir, kn_type(ir, KERNA_DTYPE_NONE, 1), ir->functions,
                                     KN_FUNCTION_SLOT(id, kn_lane_bits(a) / 8), names[id]);
    if (id >= KN_FUNCTION_FMOD) return call_on_arrays(ir, a, b, callee);
    return kn_by_register(ir, call_on_register, a, b, &callee);
}
