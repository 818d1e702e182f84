/* The part of ir.h that moves values between lanes. */
#include "codegen/ir.h"

kn_value kn_lane(kn_ir *ir, kn_value value, int lane) {
    if (kn_lanes(value) == 1) return value;
    return LLVMBuildExtractElement(ir->builder, value, kn_scalar(ir, KERNA_INT32, lane), "lane");
}

kn_value kn_with_lane(kn_ir *ir, kn_value value, int lane, kn_value scalar) {
    if (kn_lanes(value) == 1) return scalar;
    return LLVMBuildInsertElement(ir->builder, value, scalar, kn_scalar(ir, KERNA_INT32, lane), "lanes");
}

kn_value kn_shuffle(kn_ir *ir, kn_value a, kn_value b, const uint8_t *table, int lanes) {
    int width = kn_lanes(a);
    if (lanes == 1) return kn_lane(ir, table[0] < width ? a : b, table[0] % width);
    if (width == 1) {
        /* LLVM shuffles only vectors, so the scalars become lanes 0 and 1 of one. */
        a = kn_with_lane(ir, LLVMGetPoison(LLVMVectorType(LLVMTypeOf(a), lanes)), 0, a);
        if (b) a = kn_with_lane(ir, a, 1, b);
        b = NULL;
    }
    kn_value indices[KN_MAX_LANES];
    for (int i = 0; i < lanes; i++) indices[i] = kn_scalar(ir, KERNA_INT32, table[i]);
    return LLVMBuildShuffleVector(ir->builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(indices, lanes), "shuffled");
}

kn_value kn_repeat(kn_ir *ir, kn_value value, int lanes) {
    return kn_lanes(value) == lanes ? value : kn_shuffle(ir, value, NULL, (uint8_t[KN_MAX_LANES]){0}, lanes);
}

/* It knows the instructions that kn_shuffle makes of a scalar. */
kn_value kn_shared_lane(kn_value value) {
    if (!LLVMIsAShuffleVectorInst(value))
        return kn_uniform_constant(value) ? kn_uniform_constant(value) : value;
    for (int i = 0; i < kn_lanes(value); i++) {
        if (LLVMGetMaskValue(value, i) != 0) return value;
    }
    kn_value source = LLVMGetOperand(value, 0);
    bool fills_first_lane = LLVMIsAInsertElementInst(source) && LLVMIsNull(LLVMGetOperand(source, 2));
    return fills_first_lane ? LLVMGetOperand(source, 1) : value;
}

kn_value kn_subvector(kn_ir *ir, kn_value value, int first, int lanes) {
    int width = kn_lanes(value);
    if (first == 0 && lanes == width) return value;
    uint8_t table[KN_MAX_LANES] = {0};
    for (int i = 0; i < lanes; i++) table[i] = (first + i) % width;
    return kn_shuffle(ir, value, NULL, table, lanes);
}

static kn_value concatenate(kn_ir *ir, kn_value a, kn_value b) {
    uint8_t table[KN_MAX_LANES];
    for (int i = 0; i < KN_MAX_LANES; i++) table[i] = i;
    return kn_shuffle(ir, a, b, table, 2 * kn_lanes(a));
}

static kn_value apply_to_slice(kn_ir *ir, kn_register_emitter emit, kn_value a, kn_value b,
                               const void *detail, int first, int lanes) {
    a = kn_subvector(ir, a, first, lanes);
    return emit(ir, a, b ? kn_subvector(ir, b, first, lanes) : NULL, detail);
}

kn_value kn_by_register(kn_ir *ir, kn_register_emitter emit, kn_value a, kn_value b, const void *detail) {
    int lanes = kn_lanes(a), width = 8 * ir->machine->vector_bytes / kn_lane_bits(a);
    /* A narrow operand is padded by repeating its lanes, since arbitrary bits could send a function down
     * its slow path. */
    if (lanes <= width) return kn_subvector(ir, apply_to_slice(ir, emit, a, b, detail, 0, width), 0, lanes);
    kn_value parts[KN_MAX_LANES] = {0};
    int count = lanes / width;
    for (int i = 0; i < count; i++) parts[i] = apply_to_slice(ir, emit, a, b, detail, i * width, width);
    for (; count > 1; count /= 2)
        for (int i = 0; i < count / 2; i++) parts[i] = concatenate(ir, parts[2 * i], parts[2 * i + 1]);
    return parts[0];
}
