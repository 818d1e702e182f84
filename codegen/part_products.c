/* Multiplies the narrow integers that each lane holds several of, and adds up their products. */
#include "codegen/emit.h"

#include <stdio.h>

enum { WORD_BITS = 32 };

kn_value kn_emit_joined_halves(kn_ir *ir, kn_value low, kn_value high) {
    int half = kn_lane_bits(low) / 2;
    return kn_or(ir, kn_mask(ir, low, (UINT64_C(1) << half) - 1), kn_shift_left(ir, high, half));
}

/* Part `index` of `count` in each lane, extended to the whole lane. */
static kn_value part_of(kn_ir *ir, kn_value a, int index, int count, bool is_signed) {
    int bits = kn_lane_bits(a), part_bits = bits / count;
    return kn_shift_right(ir, kn_shift_left(ir, a, bits - (index + 1) * part_bits), bits - part_bits,
                          is_signed);
}

static kn_value multiply_one_by_one(kn_ir *ir, kn_op op, kn_value a, kn_value b) {
    int count = op == KN_OP_PAIR_PRODUCT ? 2 : 4;
    kn_value sum = NULL;
    for (int i = 0; i < count; i++) {
        kn_value product =
            kn_mul(ir, part_of(ir, a, i, count, op == KN_OP_PAIR_PRODUCT), part_of(ir, b, i, count, true));
        sum = sum ? kn_add(ir, sum, product) : product;
    }
    return sum;
}

static kn_value as_halves(kn_ir *ir, kn_value words) {
    return LLVMBuildBitCast(ir->builder, words, kn_llvm_type(ir, KERNA_INT16, 2 * kn_lanes(words)), "halves");
}

static kn_value multiply_halves(kn_ir *ir, kn_value a, kn_value b) {
    int bytes = ir->machine->vector_bytes;
    const char *name = bytes == 64   ? "x86.avx512.pmaddw.d.512"
                       : bytes == 32 ? "x86.avx2.pmadd.wd"
                                     : "x86.sse2.pmadd.wd";
    return kn_intrinsic(ir, name, NULL, (kn_value[]){a, b}, 2);
}

/* x86's instruction for bytes saturates, so the even and the odd bytes are widened to halves instead. */
static kn_value multiply_register(kn_ir *ir, kn_value a, kn_value b, const void *op) {
    a = as_halves(ir, a);
    b = as_halves(ir, b);
    if (*(const kn_op *)op == KN_OP_PAIR_PRODUCT) return multiply_halves(ir, a, b);
    kn_value even = multiply_halves(ir, part_of(ir, a, 0, 2, false), part_of(ir, b, 0, 2, true));
    return kn_add(ir, even, multiply_halves(ir, part_of(ir, a, 1, 2, false), part_of(ir, b, 1, 2, true)));
}

kn_value kn_emit_part_product(kn_ir *ir, kn_op op, kn_value a, kn_value b) {
    if (ir->machine->multiplies_pairs && kn_lane_bits(a) == WORD_BITS && kn_lanes(a) > 1)
        return kn_by_register(ir, multiply_register, a, b, &op);
    return multiply_one_by_one(ir, op, a, b);
}

/* If the function had VNNI as a feature, LLVM would use it in the code for the CPUs that lack it too. So the
 * instruction is written as assembly. Without AVX-512 it has an encoding of its own. */
static kn_value add_by_one_instruction(kn_ir *ir, kn_op op, kn_value *sum_and_factors) {
    bool has_avx512 = ir->machine->has_avx512;
    const char *constraints = has_avx512 ? "=v,0,v,v" : "=x,0,x,x";
    char text[48];
    snprintf(text, sizeof text, "%s%s $3, $2, $0", has_avx512 ? "" : "{vex} ",
             op == KN_OP_PAIR_PRODUCT ? "vpdpwssd" : "vpdpbusd");
    LLVMTypeRef vector = LLVMTypeOf(sum_and_factors[0]);
    LLVMTypeRef type = LLVMFunctionType(vector, (LLVMTypeRef[]){vector, vector, vector}, 3, false);
    kn_value instruction = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), false,
                                            false, LLVMInlineAsmDialectATT, false);
    return LLVMBuildCall2(ir->builder, type, instruction, sum_and_factors, 3, "sum");
}

kn_value kn_emit_vnni(kn_ir *ir, kn_op op, kn_value a, kn_value b, kn_value sum) {
    int lanes = kn_lanes(sum), half = lanes / 2;
    if (lanes * WORD_BITS <= 8 * ir->machine->vector_bytes)
        return add_by_one_instruction(ir, op, (kn_value[]){sum, a, b});
    kn_value halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = kn_emit_vnni(ir, op, kn_subvector(ir, a, i * half, half),
                                 kn_subvector(ir, b, i * half, half), kn_subvector(ir, sum, i * half, half));
    uint8_t in_order[KN_MAX_LANES];
    for (int i = 0; i < lanes; i++) in_order[i] = (uint8_t)i;
    return kn_shuffle(ir, halves[0], halves[1], in_order, lanes);
}
