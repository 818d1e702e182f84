/* Loads and stores, at any alignment. Strided and indexed accesses move one lane at a time.
 *
 * A "stored" value has the type that it has in memory. That differs only for a bool, which is an i1 in
 * registers and a byte in memory. */
#include "codegen/emit.h"

static kerna_dtype stored_dtype(kerna_dtype dtype) {
    return dtype == KERNA_BOOL ? KERNA_UINT8 : dtype;
}

static kn_value load_stored(kn_ir *ir, kerna_dtype dtype, int lanes, kn_value pointer) {
    LLVMTypeRef type = kn_llvm_type(ir, stored_dtype(dtype), lanes);
    kn_value loaded = LLVMBuildLoad2(ir->builder, type, pointer, "loaded");
    LLVMSetAlignment(loaded, 1);
    return loaded;
}

static kn_value from_stored(kn_ir *ir, kerna_dtype dtype, kn_value stored) {
    return dtype == KERNA_BOOL ? kn_is(ir, stored, LLVMIntNE, 0) : stored;
}

static kn_value to_stored(kn_ir *ir, kn_value value) {
    return kn_lane_bits(value) == 1 ? kn_resize(ir, value, 8, false) : value;
}

static void store(kn_ir *ir, kn_value pointer, kn_value stored) {
    LLVMSetAlignment(LLVMBuildStore(ir->builder, stored, pointer), 1);
}

kn_value kn_emit_load(kn_ir *ir, kerna_dtype dtype, int lanes, kn_value pointer) {
    return from_stored(ir, dtype, load_stored(ir, dtype, lanes, pointer));
}

void kn_emit_store(kn_ir *ir, kn_value pointer, kn_value value) {
    store(ir, pointer, to_stored(ir, value));
}

kn_value kn_emit_gather(kn_ir *ir, kerna_dtype dtype, int lanes, kn_value pointer, kn_value stride) {
    kn_value stored = LLVMGetPoison(kn_llvm_type(ir, stored_dtype(dtype), lanes));
    for (int i = 0; i < lanes; i++) {
        if (i > 0) pointer = kn_offset(ir, pointer, stride);
        stored = kn_with_lane(ir, stored, i, load_stored(ir, dtype, 1, pointer));
    }
    return from_stored(ir, dtype, stored);
}

kn_value kn_emit_indexed(kn_ir *ir, kerna_dtype dtype, kn_value pointer, kn_value indices, kn_value stride) {
    kn_value stored = LLVMGetPoison(kn_type_like(ir, stored_dtype(dtype), indices));
    for (int i = 0; i < kn_lanes(indices); i++) {
        kn_value offset = kn_mul(ir, kn_resize(ir, kn_lane(ir, indices, i), 64, false), stride);
        stored = kn_with_lane(ir, stored, i, load_stored(ir, dtype, 1, kn_offset(ir, pointer, offset)));
    }
    return from_stored(ir, dtype, stored);
}

void kn_emit_scatter(kn_ir *ir, kn_value pointer, kn_value value, kn_value stride) {
    kn_value stored = to_stored(ir, value);
    for (int i = 0; i < kn_lanes(stored); i++) {
        if (i > 0) pointer = kn_offset(ir, pointer, stride);
        store(ir, pointer, kn_lane(ir, stored, i));
    }
}

void kn_emit_prefetch(kn_ir *ir, kn_value pointer) {
    enum { FOR_READING = 0, EVERY_LEVEL = 3, DATA_CACHE = 1 };
    kn_value arguments[] = {pointer, kn_scalar(ir, KERNA_INT32, FOR_READING),
                            kn_scalar(ir, KERNA_INT32, EVERY_LEVEL), kn_scalar(ir, KERNA_INT32, DATA_CACHE)};
    kn_intrinsic(ir, "prefetch", LLVMTypeOf(pointer), arguments, KN_COUNT(arguments));
}
