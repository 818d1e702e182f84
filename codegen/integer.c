/* Operations on integers and bools, with NumPy's results: division rounds down, division by zero gives 0,
 * and overflow wraps. The generated code never traps. It records an error, such as a bad index, as the
 * kernel's fault, and goes on with a harmless value. */
#include "codegen/emit.h"

/* No target has an instruction that divides integer vectors. Up to 32 bits, a float quotient is accurate
 * enough that truncating it gives the exact result. LLVM turns a constant divisor into a multiplication by
 * itself. */
static kn_value divide_toward_zero(kn_ir *ir, bool is_signed, kn_value a, kn_value b) {
    int bits = kn_lane_bits(a);
    if (bits == 64 || kn_lanes(a) == 1 || LLVMIsConstant(b))
        return LLVMBuildBinOp(ir->builder, is_signed ? LLVMSDiv : LLVMUDiv, a, b, "quotient");
    kerna_dtype from = kn_dtype_of(is_signed ? KN_KIND_SIGNED : KN_KIND_UNSIGNED, bits / 8);
    kerna_dtype real = bits == 32 ? KERNA_FLOAT64 : KERNA_FLOAT32;
    kn_value dividend = kn_emit_cast(ir, a, from, real);
    kn_value ratio = kn_div(ir, dividend, kn_emit_cast(ir, b, from, real));
    LLVMOpcode opcode = from == KERNA_UINT32 ? LLVMFPToUI : LLVMFPToSI;
    kn_value quotient = LLVMBuildCast(ir->builder, opcode, ratio, kn_integer_type(ir, 32, a), "quotient");
    return kn_resize(ir, quotient, bits, false);
}

/* The base-2 logarithm of a constant that is a positive power of two, else -1. */
static int constant_log2(kn_value value, bool is_signed) {
    kn_value constant = kn_uniform_constant(value);
    if (!constant || (is_signed && LLVMConstIntGetSExtValue(constant) < 0)) return -1;
    uint64_t number = LLVMConstIntGetZExtValue(constant);
    return __builtin_popcountll(number) == 1 ? __builtin_ctzll(number) : -1;
}

static kn_value emit_division(kn_ir *ir, kn_op op, bool is_signed, kn_value a, kn_value b) {
    int shift = constant_log2(b, is_signed);
    if (shift >= 0 && op == KN_OP_FLOOR_DIVIDE) return kn_shift_right(ir, a, shift, is_signed);
    if (shift >= 0 && op == KN_OP_REMAINDER) return kn_mask(ir, a, ((uint64_t)1 << shift) - 1);

    /* Dividing by 0, or the least integer by -1, traps. Lanes with those divisors divide by 1 instead,
     * which gives the right remainder, 0. Their quotient is put right at the end: 0 for a divisor of 0,
     * and -a for -1. */
    kn_value one = kn_integer_like(a, 1);
    kn_value traps = is_signed ? kn_is(ir, kn_add(ir, b, one), LLVMIntULE, 1) : kn_is(ir, b, LLVMIntEQ, 0);
    kn_value divisor = kn_select(ir, traps, one, b);
    kn_value quotient = divide_toward_zero(ir, is_signed, a, divisor);
    kn_value rest = kn_sub(ir, a, kn_mul(ir, quotient, divisor));
    if (op == KN_OP_FMOD || (op == KN_OP_REMAINDER && !is_signed)) return rest;
    if (!is_signed) return kn_select(ir, traps, b, quotient);

    /* Truncation has rounded up wherever the remainder is not zero and its sign is not the divisor's.
     * There the quotient must fall by 1 and the remainder must move by b. `minus_one` is -1 in those lanes
     * and 0 in the others, so it also serves as a mask. */
    kn_value signs_differ = kn_is(ir, kn_xor(ir, rest, b), LLVMIntSLT, 0);
    kn_value rounded_up = kn_and(ir, signs_differ, kn_is(ir, rest, LLVMIntNE, 0));
    kn_value minus_one = kn_resize(ir, rounded_up, kn_lane_bits(a), true);
    if (op == KN_OP_REMAINDER) return kn_add(ir, rest, kn_and(ir, minus_one, b));
    kn_value floored = kn_add(ir, quotient, minus_one);
    return kn_select(ir, traps, kn_and(ir, kn_neg(ir, a), b), floored);
}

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
    case KN_OP_FLOOR_DIVIDE:
    case KN_OP_REMAINDER:
    case KN_OP_FMOD: return emit_division(ir, op, is_signed, a, b);
    case KN_OP_POWER: return emit_power(ir, is_signed, a, b);
    case KN_OP_INDEX: return emit_index(ir, is_signed, a, b);
    case KN_OP_BOUND:
        fault_if_any(ir, kn_compare(ir, a, LLVMIntUGT, b), KN_FAULT_INDEX);
        return kn_binary(ir, "umin", a, b);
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
    default: kn_raise(KERNA_ERROR_COMPILE, "%s has no code for integers", kn_ops[op].name);
    }
}
