/* Operations on integers and bools, with NumPy's results, in which overflow wraps. The generated code never
 * traps. It records an error, such as a bad index, as the kernel's fault, and goes on with a harmless value.
 */
#include "codegen/emit.h"

static kn_value constant_power(kn_ir *ir, kn_value base, uint64_t exponent) {
    if (exponent <= 1) return exponent ? base : kn_integer_like(base, 1);
    kn_value even_part = constant_power(ir, kn_mul(ir, base, base), exponent / 2);
    return exponent % 2 ? kn_mul(ir, even_part, base) : even_part;
}

/* Squares and multiplies until no lane has exponent bits left. */
static kn_value variable_power(kn_ir *ir, kn_value base, kn_value exponent) {
    LLVMBasicBlockRef before = kn_current_basic_block(ir), done = kn_new_basic_block(ir, "power.done");
    LLVMBasicBlockRef body = kn_new_basic_block(ir, "power.loop");
    LLVMBuildBr(ir->builder, body);
    kn_enter(ir, body);
    kn_value square = kn_phi(ir, base, before, "square"), left = kn_phi(ir, exponent, before, "exponent");
    kn_value so_far = kn_phi(ir, kn_integer_like(base, 1), before, "power");
    kn_value is_odd = kn_is(ir, kn_mask(ir, left, 1), LLVMIntNE, 0);
    kn_value result = kn_select(ir, is_odd, kn_mul(ir, so_far, square), so_far);
    kn_value halved = kn_shift_right(ir, left, 1, false);
    kn_phi_add(square, kn_mul(ir, square, square), body);
    kn_phi_add(left, halved, body);
    kn_phi_add(so_far, result, body);
    LLVMBuildCondBr(ir->builder, kn_any(ir, kn_is(ir, halved, LLVMIntNE, 0)), body, done);
    kn_enter(ir, done);
    return result;
}

static void fault_if_any(kn_ir *ir, kn_value condition, kn_fault fault) {
    kn_value earlier = LLVMBuildLoad2(ir->builder, kn_llvm_type(ir, KERNA_INT32, 1), ir->fault, "fault");
    LLVMBuildStore(ir->builder,
                   kn_select(ir, kn_any(ir, condition), kn_integer_like(earlier, fault), earlier), ir->fault);
}

/* A negative index counts from the end. An index that is out of range is reported, and replaced by 0. */
static kn_value emit_index(kn_ir *ir, bool is_signed, kn_value index, kn_value bound) {
    kn_value wrapped =
        is_signed ? kn_select(ir, kn_is(ir, index, LLVMIntSLT, 0), kn_add(ir, index, bound), index) : index;
    kn_detour detour = kn_detour_begin(ir, kn_compare(ir, wrapped, LLVMIntUGE, bound));
    kn_emit_bad_indices(ir, is_signed, index, bound);
    LLVMBuildStore(ir->builder, kn_scalar(ir, KERNA_INT32, KN_FAULT_INDEX), ir->fault);
    return kn_detour_end(ir, detour, kn_integer_like(index, 0), wrapped);
}

/* In vectors, looking at sign bits is cheaper than a comparison without signs. A call that reported the key
 * would take registers from the loop around it. */
static kn_value emit_key(kn_ir *ir, kn_value key, kn_value bound) {
    kn_value zero = kn_integer_like(bound, 0), end = kn_binary(ir, "smax", bound, zero);
    kn_value room = kn_sub(ir, kn_sub(ir, end, kn_integer_like(bound, 1)), key);
    kn_detour detour = kn_detour_begin(ir, kn_lanes(key) > 1 ? kn_is(ir, kn_or(ir, key, room), LLVMIntSLT, 0)
                                                             : kn_compare(ir, key, LLVMIntUGE, end));
    LLVMBuildStore(ir->builder, kn_scalar(ir, KERNA_INT32, KN_FAULT_KEY), ir->fault);
    return kn_detour_end(ir, detour, zero, key);
}

/* For a scalar, a branch that is never taken costs less than two selects. */
static kn_value emit_bound(kn_ir *ir, kn_value index, kn_value highest) {
    kn_value is_bad = kn_compare(ir, index, LLVMIntUGT, highest);
    if (kn_lanes(index) > 1) {
        fault_if_any(ir, is_bad, KN_FAULT_INDEX);
        return kn_binary(ir, "umin", index, highest);
    }
    kn_detour detour = kn_detour_begin(ir, is_bad);
    LLVMBuildStore(ir->builder, kn_scalar(ir, KERNA_INT32, KN_FAULT_INDEX), ir->fault);
    return kn_detour_end(ir, detour, highest, index);
}

/* Keeps the highest fault, so that the error does not depend on the order of the points. */
static kn_value emit_fault(kn_ir *ir, kn_value number) {
    kn_detour detour = kn_detour_begin(ir, kn_is(ir, number, LLVMIntNE, KN_FAULT_NONE));
    kn_value highest = LLVMBuildLoad2(ir->builder, kn_llvm_type(ir, KERNA_INT32, 1), ir->fault, "fault");
    for (int fault = KN_FIRST_PROGRAM_FAULT; fault < KN_FAULT_COUNT; fault++) {
        kn_value raised = kn_binary(ir, "umax", highest, kn_integer_like(highest, fault));
        highest = kn_select(ir, kn_any(ir, kn_is(ir, number, LLVMIntEQ, fault)), raised, highest);
    }
    LLVMBuildStore(ir->builder, highest, ir->fault);
    return kn_detour_end(ir, detour, number, number);
}

static kn_value emit_power(kn_ir *ir, bool is_signed, kn_value base, kn_value exponent) {
    if (is_signed) {
        kn_value is_negative = kn_is(ir, exponent, LLVMIntSLT, 0);
        fault_if_any(ir, is_negative, KN_FAULT_NEGATIVE_POWER);
        exponent = kn_select(ir, is_negative, kn_integer_like(exponent, 0), exponent);
    }
    kn_value constant = kn_uniform_constant(exponent);
    if (constant) return constant_power(ir, base, LLVMConstIntGetZExtValue(constant));
    return variable_power(ir, base, exponent);
}

/* A count that is negative or too large shifts every bit out. */
static kn_value emit_shift(kn_ir *ir, LLVMOpcode opcode, kn_value a, kn_value count) {
    kn_value most = kn_integer_like(a, kn_lane_bits(a) - 1);
    kn_value fits = kn_compare(ir, count, LLVMIntULE, most);
    if (opcode == LLVMAShr)
        return LLVMBuildAShr(ir->builder, a, kn_binary(ir, "umin", count, most), "shifted");
    return kn_select(ir, fits, LLVMBuildBinOp(ir->builder, opcode, a, count, "shifted"),
                     kn_integer_like(a, 0));
}

static kn_value wrapping_abs(kn_ir *ir, kn_value a) {
    kn_value least_is_poison = kn_scalar(ir, KERNA_BOOL, false);
    return kn_intrinsic(ir, "abs", LLVMTypeOf(a), (kn_value[]){a, least_is_poison}, 2);
}

kn_value kn_emit_integer_op(kn_ir *ir, kn_op op, bool is_signed, kn_value a, kn_value b) {
    switch (op) {
    case KN_OP_BYTESWAP: return kn_lane_bits(a) == 8 ? a : kn_unary(ir, "bswap", a);
    case KN_OP_POWER: return emit_power(ir, is_signed, a, b);
    case KN_OP_INDEX: return emit_index(ir, is_signed, a, b);
    case KN_OP_KEY: return emit_key(ir, a, b);
    case KN_OP_BOUND: return emit_bound(ir, a, b);
    case KN_OP_FAULT: return emit_fault(ir, a);
    case KN_OP_ABS: return is_signed ? wrapping_abs(ir, a) : a;
    case KN_OP_MINIMUM: return kn_binary(ir, is_signed ? "smin" : "umin", a, b);
    case KN_OP_MAXIMUM: return kn_binary(ir, is_signed ? "smax" : "umax", a, b);
    case KN_OP_EQUAL: return kn_compare(ir, a, LLVMIntEQ, b);
    case KN_OP_NOT_EQUAL: return kn_compare(ir, a, LLVMIntNE, b);
    case KN_OP_LESS: return kn_compare(ir, a, is_signed ? LLVMIntSLT : LLVMIntULT, b);
    case KN_OP_LESS_EQUAL: return kn_compare(ir, a, is_signed ? LLVMIntSLE : LLVMIntULE, b);
    case KN_OP_AND: return kn_and(ir, a, b);
    case KN_OP_OR: return kn_or(ir, a, b);
    case KN_OP_XOR: return kn_xor(ir, a, b);
    case KN_OP_INVERT: return LLVMBuildNot(ir->builder, a, "inverted");
    case KN_OP_LEFT_SHIFT: return emit_shift(ir, LLVMShl, a, b);
    case KN_OP_RIGHT_SHIFT: return emit_shift(ir, is_signed ? LLVMAShr : LLVMLShr, a, b);
    case KN_OP_JOIN_HALVES: return kn_emit_joined_halves(ir, a, b);
    case KN_OP_PAIR_PRODUCT:
    case KN_OP_QUAD_PRODUCT: return kn_emit_part_product(ir, op, a, b);
    default: kn_raise(KERNA_ERROR_COMPILE, "%s has no code for integers", kn_ops[op].name);
    }
}
