/* The part of ir.h that makes types, constants, arithmetic and calls to intrinsics. */
#include "codegen/ir.h"

#include <stdio.h>

static LLVMTypeRef with_lanes(LLVMTypeRef element, int lanes) {
    return lanes == 1 ? element : LLVMVectorType(element, lanes);
}

static int lanes_of(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 1;
}

static LLVMTypeRef element_of(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

LLVMTypeRef kn_llvm_type(kn_ir *ir, kerna_dtype dtype, int lanes) {
    switch (dtype) {
    case KERNA_DTYPE_NONE: return LLVMPointerTypeInContext(ir->context, 0);
    case KERNA_BOOL: return with_lanes(LLVMInt1TypeInContext(ir->context), lanes);
    case KERNA_FLOAT32: return with_lanes(LLVMFloatTypeInContext(ir->context), lanes);
    case KERNA_FLOAT64: return with_lanes(LLVMDoubleTypeInContext(ir->context), lanes);
    default: return with_lanes(LLVMIntTypeInContext(ir->context, 8 * kn_size(dtype)), lanes);
    }
}

LLVMTypeRef kn_type_like(kn_ir *ir, kerna_dtype dtype, kn_value like) {
    return kn_llvm_type(ir, dtype, kn_lanes(like));
}

LLVMTypeRef kn_integer_type(kn_ir *ir, int bits, kn_value like) {
    return with_lanes(LLVMIntTypeInContext(ir->context, bits), kn_lanes(like));
}

int kn_lanes(kn_value value) {
    return lanes_of(LLVMTypeOf(value));
}

int kn_lane_bits(kn_value value) {
    LLVMTypeRef element = element_of(LLVMTypeOf(value));
    if (LLVMGetTypeKind(element) == LLVMIntegerTypeKind) return (int)LLVMGetIntTypeWidth(element);
    return LLVMGetTypeKind(element) == LLVMFloatTypeKind ? 32 : 64;
}

bool kn_holds_floats(kn_value value) {
    return LLVMGetTypeKind(element_of(LLVMTypeOf(value))) != LLVMIntegerTypeKind;
}

static kn_value repeat(kn_value scalar, int lanes) {
    kn_value items[KN_MAX_LANES];
    for (int i = 0; i < lanes; i++) items[i] = scalar;
    return lanes == 1 ? scalar : LLVMConstVector(items, lanes);
}

kn_value kn_integer_of(LLVMTypeRef type, uint64_t bits) {
    LLVMTypeRef element = element_of(type);
    uint64_t fitted = bits & (UINT64_MAX >> (64 - LLVMGetIntTypeWidth(element)));
    return repeat(LLVMConstInt(element, fitted, false), lanes_of(type));
}

kn_value kn_real_of(LLVMTypeRef type, double number) {
    return repeat(LLVMConstReal(element_of(type), number), lanes_of(type));
}

kn_value kn_integer_like(kn_value like, uint64_t bits) {
    return kn_integer_of(LLVMTypeOf(like), bits);
}

kn_value kn_real_like(kn_value like, double number) {
    return kn_real_of(LLVMTypeOf(like), number);
}

kn_value kn_scalar(kn_ir *ir, kerna_dtype dtype, int64_t number) {
    return kn_integer_of(kn_llvm_type(ir, dtype, 1), (uint64_t)number);
}

kn_value kn_uniform_constant(kn_value value) {
    if (!LLVMIsConstant(value)) return NULL;
    int lanes = kn_lanes(value);
    kn_value first = lanes == 1 ? value : LLVMGetAggregateElement(value, 0);
    if (!first || !(LLVMIsAConstantInt(first) || LLVMIsAConstantFP(first))) return NULL;
    /* LLVM interns constants, so equal ones have the same address. */
    return repeat(first, lanes) == value ? first : NULL;
}

kn_value kn_add(kn_ir *ir, kn_value a, kn_value b) {
    return LLVMBuildBinOp(ir->builder, kn_holds_floats(a) ? LLVMFAdd : LLVMAdd, a, b, "sum");
}

kn_value kn_sub(kn_ir *ir, kn_value a, kn_value b) {
    return LLVMBuildBinOp(ir->builder, kn_holds_floats(a) ? LLVMFSub : LLVMSub, a, b, "difference");
}

kn_value kn_mul(kn_ir *ir, kn_value a, kn_value b) {
    return LLVMBuildBinOp(ir->builder, kn_holds_floats(a) ? LLVMFMul : LLVMMul, a, b, "product");
}

kn_value kn_neg(kn_ir *ir, kn_value a) {
    if (kn_holds_floats(a)) return LLVMBuildFNeg(ir->builder, a, "negated");
    return LLVMBuildNeg(ir->builder, a, "negated");
}

kn_value kn_select(kn_ir *ir, kn_value condition, kn_value a, kn_value b) {
    return LLVMBuildSelect(ir->builder, condition, a, b, "chosen");
}

kn_value kn_and(kn_ir *ir, kn_value a, kn_value b) {
    return LLVMBuildAnd(ir->builder, a, b, "and");
}

kn_value kn_or(kn_ir *ir, kn_value a, kn_value b) {
    return LLVMBuildOr(ir->builder, a, b, "or");
}

kn_value kn_xor(kn_ir *ir, kn_value a, kn_value b) {
    return LLVMBuildXor(ir->builder, a, b, "xor");
}

kn_value kn_not(kn_ir *ir, kn_value a) {
    return LLVMBuildNot(ir->builder, a, "not");
}

kn_value kn_mask(kn_ir *ir, kn_value a, uint64_t bits) {
    return kn_and(ir, a, kn_integer_like(a, bits));
}

kn_value kn_has_bits(kn_ir *ir, kn_value a, uint64_t bits) {
    return kn_is(ir, kn_mask(ir, a, bits), LLVMIntNE, 0);
}

kn_value kn_shift_left(kn_ir *ir, kn_value a, int count) {
    return LLVMBuildShl(ir->builder, a, kn_integer_like(a, count), "shifted");
}

kn_value kn_shift_right(kn_ir *ir, kn_value a, int count, bool is_signed) {
    return LLVMBuildBinOp(ir->builder, is_signed ? LLVMAShr : LLVMLShr, a, kn_integer_like(a, count),
                          "shifted");
}

kn_value kn_resize(kn_ir *ir, kn_value a, int bits, bool is_signed) {
    return LLVMBuildIntCast2(ir->builder, a, kn_integer_type(ir, bits, a), is_signed, "resized");
}

kn_value kn_compare(kn_ir *ir, kn_value a, LLVMIntPredicate predicate, kn_value b) {
    return LLVMBuildICmp(ir->builder, predicate, a, b, "test");
}

kn_value kn_is(kn_ir *ir, kn_value a, LLVMIntPredicate predicate, uint64_t bits) {
    return kn_compare(ir, a, predicate, kn_integer_like(a, bits));
}

kn_value kn_any(kn_ir *ir, kn_value condition) {
    return kn_lanes(condition) == 1 ? condition : kn_unary(ir, "vector.reduce.or", condition);
}

kn_value kn_div(kn_ir *ir, kn_value a, kn_value b) {
    return LLVMBuildFDiv(ir->builder, a, b, "quotient");
}

kn_value kn_abs(kn_ir *ir, kn_value a) {
    return kn_unary(ir, "fabs", a);
}

kn_value kn_sqrt(kn_ir *ir, kn_value a) {
    return kn_unary(ir, "sqrt", a);
}

kn_value kn_trunc(kn_ir *ir, kn_value a) {
    return kn_unary(ir, "trunc", a);
}

kn_value kn_copysign(kn_ir *ir, kn_value magnitude, kn_value sign) {
    return kn_binary(ir, "copysign", magnitude, sign);
}

kn_value kn_plus(kn_ir *ir, kn_value a, double number) {
    return kn_add(ir, a, kn_real_like(a, number));
}

kn_value kn_times(kn_ir *ir, kn_value a, double number) {
    return kn_mul(ir, a, kn_real_like(a, number));
}

kn_value kn_mul_add(kn_ir *ir, kn_value a, kn_value b, kn_value c) {
    if (!ir->machine->has_fma) return kn_add(ir, kn_mul(ir, a, b), c);
    return kn_intrinsic(ir, "fma", LLVMTypeOf(a), (kn_value[]){a, b, c}, 3);
}

kn_value kn_real_compare(kn_ir *ir, kn_value a, LLVMRealPredicate predicate, kn_value b) {
    return LLVMBuildFCmp(ir->builder, predicate, a, b, "test");
}

kn_value kn_real_is(kn_ir *ir, kn_value a, LLVMRealPredicate predicate, double number) {
    return kn_real_compare(ir, a, predicate, kn_real_like(a, number));
}

/* The intrinsic is one instruction on AArch64, and the comparison with its select is one on x86. */
static kn_value limit(kn_ir *ir, kn_value a, kn_value bound, LLVMRealPredicate bound_wins, const char *name) {
    if (ir->machine->has_ieee_minimum) return kn_binary(ir, name, a, bound);
    return kn_select(ir, kn_real_compare(ir, bound, bound_wins, a), bound, a);
}

kn_value kn_at_most(kn_ir *ir, kn_value a, double bound) {
    return limit(ir, a, kn_real_like(a, bound), LLVMRealOLT, "minimum");
}

kn_value kn_at_least(kn_ir *ir, kn_value a, double bound) {
    return limit(ir, a, kn_real_like(a, bound), LLVMRealOGT, "maximum");
}

kn_value kn_to_precision(kn_ir *ir, kn_value a, kerna_dtype dtype) {
    return LLVMBuildFPCast(ir->builder, a, kn_type_like(ir, dtype, a), kn_dtypes[dtype].name);
}

kn_value kn_bits(kn_ir *ir, kn_value a) {
    return LLVMBuildBitCast(ir->builder, a, kn_integer_type(ir, kn_lane_bits(a), a), "bits");
}

kn_value kn_from_bits(kn_ir *ir, kn_value bits) {
    kerna_dtype dtype = kn_is_double(bits) ? KERNA_FLOAT64 : KERNA_FLOAT32;
    return LLVMBuildBitCast(ir->builder, bits, kn_type_like(ir, dtype, bits), "real");
}

kn_value kn_overloaded_intrinsic(kn_ir *ir, const char *name, LLVMTypeRef *overloads, size_t overload_count,
                                 kn_value *arguments, int count) {
    char full_name[64];
    unsigned id = LLVMLookupIntrinsicID(full_name, snprintf(full_name, sizeof full_name, "llvm.%s", name));
    if (!id) kn_raise(KERNA_ERROR_COMPILE, "LLVM has no intrinsic %s", full_name);
    kn_value callee = LLVMGetIntrinsicDeclaration(ir->module, id, overloads, overload_count);
    LLVMTypeRef type = LLVMGlobalGetValueType(callee);
    bool is_void = LLVMGetTypeKind(LLVMGetReturnType(type)) == LLVMVoidTypeKind;
    return LLVMBuildCall2(ir->builder, type, callee, arguments, count, is_void ? "" : name);
}

kn_value kn_intrinsic(kn_ir *ir, const char *name, LLVMTypeRef overload, kn_value *arguments, int count) {
    return kn_overloaded_intrinsic(ir, name, &overload, overload != NULL, arguments, count);
}

kn_value kn_unary(kn_ir *ir, const char *name, kn_value a) {
    return kn_intrinsic(ir, name, LLVMTypeOf(a), &a, 1);
}

kn_value kn_binary(kn_ir *ir, const char *name, kn_value a, kn_value b) {
    return kn_intrinsic(ir, name, LLVMTypeOf(a), (kn_value[]){a, b}, 2);
}
