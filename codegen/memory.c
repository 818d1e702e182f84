/* Loads and stores, at any alignment. Strided and indexed accesses move one lane at a time, unless asked not
 * to.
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

/* It does in LLVM 19, and not in LLVM 22. */
static bool gather_takes_alignment(kn_ir *ir, LLVMTypeRef overloads[2]) {
    static const char name[] = "llvm.masked.gather";
    unsigned id = LLVMLookupIntrinsicID(name, sizeof name - 1);
    return LLVMCountParamTypes(LLVMIntrinsicGetType(ir->context, id, overloads, 2)) == 4;
}

/* The instruction scales signed indices of 32 bits by the size of an element, which is the cheapest way. */
static kn_value gather_at_once(kn_ir *ir, kerna_dtype dtype, kn_value pointer, kn_value indices,
                               kn_value stride, bool is_signed) {
    int lanes = kn_lanes(indices);
    bool counts_elements = stride == kn_scalar(ir, KERNA_INT64, kn_size(dtype));
    kn_value steps = kn_resize(
        ir, indices, counts_elements && kn_lane_bits(indices) - is_signed < 32 ? 32 : 64, is_signed);
    if (!counts_elements) steps = kn_mul(ir, steps, kn_repeat(ir, stride, lanes));
    kn_value pointers = LLVMBuildGEP2(ir->builder, kn_llvm_type(ir, counts_elements ? dtype : KERNA_INT8, 1),
                                      pointer, &steps, 1, "addresses");
    LLVMTypeRef type = kn_llvm_type(ir, dtype, lanes), overloads[] = {type, LLVMTypeOf(pointers)};
    kn_value arguments[4] = {pointers};
    unsigned count = 1;
    if (gather_takes_alignment(ir, overloads)) arguments[count++] = kn_scalar(ir, KERNA_INT32, 1);
    arguments[count++] = kn_integer_of(kn_llvm_type(ir, KERNA_BOOL, lanes), true);
    arguments[count++] = LLVMGetPoison(type);
    return kn_overloaded_intrinsic(ir, "masked.gather", overloads, KN_COUNT(overloads), arguments, count);
}

kn_value kn_emit_indexed_either_way(kn_ir *ir, kerna_dtype dtype, const kn_value *args,
                                    bool has_signed_indices) {
    LLVMBasicBlockRef done = kn_new_basic_block(ir, "gathered"),
                      by_lanes = kn_new_basic_block(ir, "by_lanes");
    LLVMBasicBlockRef at_once = kn_new_basic_block(ir, "at_once");
    LLVMBuildCondBr(ir->builder, args[3], at_once, by_lanes);

    kn_enter(ir, at_once);
    kn_value whole = gather_at_once(ir, dtype, args[0], args[1], args[2], has_signed_indices);
    LLVMBuildBr(ir->builder, done);

    kn_enter(ir, by_lanes);
    kn_value assembled = kn_emit_indexed(ir, dtype, args[0], args[1], args[2]);
    LLVMBuildBr(ir->builder, done);

    kn_enter(ir, done);
    kn_value result = kn_phi(ir, whole, at_once, "picked");
    kn_phi_add(result, assembled, by_lanes);
    return result;
}

void kn_emit_scatter(kn_ir *ir, kn_value pointer, kn_value value, kn_value stride) {
    kn_value stored = to_stored(ir, value);
    for (int i = 0; i < kn_lanes(stored); i++) {
        if (i > 0) pointer = kn_offset(ir, pointer, stride);
        store(ir, pointer, kn_lane(ir, stored, i));
    }
}

void kn_emit_bypassing_store(kn_ir *ir, kn_value pointer, kn_value value, kn_value bypasses) {
    enum { LINE_BYTES = 64 };
    kn_value stored = to_stored(ir, value);
    LLVMBasicBlockRef done = kn_new_basic_block(ir, "stored"), cached = kn_new_basic_block(ir, "cached");
    LLVMBasicBlockRef streamed = kn_new_basic_block(ir, "streamed");
    LLVMBuildCondBr(ir->builder, bypasses, streamed, cached);

    kn_enter(ir, streamed);
    kn_value streaming = LLVMBuildStore(ir->builder, stored, pointer);
    LLVMSetAlignment(streaming, KN_MIN(kn_lanes(stored) * kn_lane_bits(stored) / 8, LINE_BYTES));
    kn_annotate(ir, streaming, "nontemporal",
                (LLVMMetadataRef[]){LLVMValueAsMetadata(kn_scalar(ir, KERNA_INT32, 1))}, 1);
    LLVMBuildBr(ir->builder, done);

    kn_enter(ir, cached);
    store(ir, pointer, stored);
    LLVMBuildBr(ir->builder, done);
    kn_enter(ir, done);
}

static void prefetch(kn_ir *ir, kn_value pointer, kn_prefetch_level level) {
    enum { FOR_READING = 0, FROM_SECOND_LEVEL_ON = 2, EVERY_LEVEL = 3, DATA_CACHE = 1 };
    kn_value arguments[] = {
        pointer, kn_scalar(ir, KERNA_INT32, FOR_READING),
        kn_scalar(ir, KERNA_INT32, level == KN_PREFETCH_FAR ? FROM_SECOND_LEVEL_ON : EVERY_LEVEL),
        kn_scalar(ir, KERNA_INT32, DATA_CACHE)};
    kn_intrinsic(ir, "prefetch", LLVMTypeOf(pointer), arguments, KN_COUNT(arguments));
}

void kn_emit_prefetches(kn_ir *ir, const kn_value *pointers, size_t count, kn_value level) {
    LLVMBasicBlockRef done = kn_new_basic_block(ir, "prefetched");
    kn_value cases = LLVMBuildSwitch(ir->builder, level, done, 2);
    for (kn_prefetch_level each = KN_PREFETCH_NEAR; each <= KN_PREFETCH_FAR; each++) {
        LLVMBasicBlockRef block = kn_new_basic_block(ir, each == KN_PREFETCH_NEAR ? "near" : "far");
        LLVMAddCase(cases, kn_integer_like(level, each), block);
        kn_enter(ir, block);
        for (size_t i = 0; i < count; i++) prefetch(ir, pointers[i], each);
        LLVMBuildBr(ir->builder, done);
    }
    kn_enter(ir, done);
}

kn_value kn_emit_misalignment(kn_ir *ir, kn_value pointer, int64_t alignment) {
    kn_value address = LLVMBuildPtrToInt(ir->builder, pointer, kn_llvm_type(ir, KERNA_INT64, 1), "address");
    return kn_mask(ir, address, (uint64_t)alignment - 1);
}
