/* The part of ir.h that makes basic blocks, branches, phis and addresses. */
#include "codegen/ir.h"

LLVMBasicBlockRef kn_current_basic_block(kn_ir *ir) {
    return LLVMGetInsertBlock(ir->builder);
}

LLVMBasicBlockRef kn_new_basic_block(kn_ir *ir, const char *name) {
    LLVMBasicBlockRef block = LLVMCreateBasicBlockInContext(ir->context, name);
    LLVMInsertExistingBasicBlockAfterInsertBlock(ir->builder, block);
    return block;
}

void kn_enter(kn_ir *ir, LLVMBasicBlockRef block) {
    LLVMPositionBuilderAtEnd(ir->builder, block);
}

LLVMBasicBlockRef kn_enter_definition(kn_ir *ir, kn_value value) {
    LLVMBasicBlockRef here = kn_current_basic_block(ir);
    kn_value end =
        LLVMIsAInstruction(value) ? LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(value)) : NULL;
    if (end) LLVMPositionBuilderBefore(ir->builder, end);
    return here;
}

void kn_phi_add(kn_value phi, kn_value value, LLVMBasicBlockRef from) {
    LLVMAddIncoming(phi, &value, &from, 1);
}

kn_value kn_phi(kn_ir *ir, kn_value first, LLVMBasicBlockRef from, const char *name) {
    kn_value phi = LLVMBuildPhi(ir->builder, LLVMTypeOf(first), name);
    kn_phi_add(phi, first, from);
    return phi;
}

void kn_annotate(kn_ir *ir, kn_value instruction, const char *kind, LLVMMetadataRef *items, size_t count) {
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(ir->context, kind, strlen(kind)),
                    LLVMMetadataAsValue(ir->context, LLVMMDNodeInContext2(ir->context, items, count)));
}

void kn_branch_usually(kn_ir *ir, kn_value condition, LLVMBasicBlockRef usual, LLVMBasicBlockRef rare) {
    static const char label[] = "branch_weights";
    enum { USUAL_ODDS = 2000 }; /* enough that LLVM spills on the rare path and not on the usual one */
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(ir->context, label, sizeof label - 1),
                                 LLVMValueAsMetadata(kn_scalar(ir, KERNA_INT32, USUAL_ODDS)),
                                 LLVMValueAsMetadata(kn_scalar(ir, KERNA_INT32, 1))};
    kn_annotate(ir, LLVMBuildCondBr(ir->builder, condition, usual, rare), "prof", weights, KN_COUNT(weights));
}

kn_detour kn_detour_begin(kn_ir *ir, kn_value condition) {
    kn_detour detour = {condition, kn_current_basic_block(ir), kn_new_basic_block(ir, "usual")};
    LLVMBasicBlockRef rare = kn_new_basic_block(ir, "rare");
    kn_branch_usually(ir, kn_not(ir, kn_any(ir, condition)), detour.join, rare);
    kn_enter(ir, rare);
    return detour;
}

kn_value kn_detour_end(kn_ir *ir, kn_detour detour, kn_value rare, kn_value usual) {
    kn_value mixed = kn_select(ir, detour.condition, rare, usual);
    LLVMBasicBlockRef last = kn_current_basic_block(ir);
    LLVMBuildBr(ir->builder, detour.join);
    kn_enter(ir, detour.join);
    kn_value result = kn_phi(ir, usual, detour.from, "joined");
    kn_phi_add(result, mixed, last);
    return result;
}

kn_value kn_where_needed(kn_ir *ir, kn_value condition, kn_binary_emitter *emit, kn_value a, kn_value b,
                         kn_value otherwise) {
    kn_detour detour = {condition, kn_current_basic_block(ir), kn_new_basic_block(ir, "after")};
    LLVMBasicBlockRef needed = kn_new_basic_block(ir, "needed");
    LLVMBuildCondBr(ir->builder, kn_any(ir, condition), needed, detour.join);
    kn_enter(ir, needed);
    return kn_detour_end(ir, detour, emit(ir, a, b), otherwise);
}

/* `count` if no case has the value. */
static kn_value number_of_case(kn_ir *ir, const kn_case *cases, size_t count, kn_value value) {
    LLVMBasicBlockRef here = kn_enter_definition(ir, value);
    kn_value number = kn_scalar(ir, KERNA_INT32, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        number = kn_select(ir, kn_real_is(ir, kn_shared_lane(value), LLVMRealOEQ, cases[i].value),
                           kn_integer_like(number, i), number);
    kn_enter(ir, here);
    return number;
}

kn_value kn_switch_on_second(kn_ir *ir, const kn_case *cases, size_t count, kn_binary_emitter *otherwise,
                             kn_value a, kn_value b) {
    kn_value number = number_of_case(ir, cases, count, b);
    if (LLVMIsAConstantInt(number)) {
        size_t known = LLVMConstIntGetZExtValue(number);
        return (known < count ? cases[known].emit : otherwise)(ir, a, b);
    }
    LLVMBasicBlockRef join = kn_new_basic_block(ir, "after"), other = kn_new_basic_block(ir, "other");
    kn_value jump = LLVMBuildSwitch(ir->builder, number, other, count);
    kn_enter(ir, other);
    kn_value general = otherwise(ir, a, b);
    LLVMBasicBlockRef last = kn_current_basic_block(ir);
    LLVMBuildBr(ir->builder, join);
    kn_enter(ir, join);
    kn_value result = kn_phi(ir, general, last, "joined");
    for (size_t i = 0; i < count; i++) {
        kn_enter(ir, last);
        LLVMBasicBlockRef block = kn_new_basic_block(ir, "case");
        LLVMAddCase(jump, kn_integer_like(number, i), block);
        kn_enter(ir, block);
        kn_value special = cases[i].emit(ir, a, kn_real_like(b, cases[i].value));
        last = kn_current_basic_block(ir);
        kn_phi_add(result, special, last);
        LLVMBuildBr(ir->builder, join);
    }
    kn_enter(ir, join);
    return result;
}

kn_value kn_local(kn_ir *ir, LLVMTypeRef type, const char *name) {
    LLVMBasicBlockRef here = kn_current_basic_block(ir), entry = LLVMGetEntryBasicBlock(ir->function);
    LLVMPositionBuilder(ir->builder, entry, LLVMGetFirstInstruction(entry));
    kn_value local = LLVMBuildAlloca(ir->builder, type, name);
    kn_enter(ir, here);
    return local;
}

kn_value kn_offset(kn_ir *ir, kn_value pointer, kn_value bytes) {
    return LLVMBuildGEP2(ir->builder, kn_llvm_type(ir, KERNA_INT8, 1), pointer, &bytes, 1, "address");
}

kn_value kn_table_entry(kn_ir *ir, LLVMTypeRef type, kn_value table, int64_t index, const char *name) {
    kn_value slot = kn_offset(ir, table, kn_scalar(ir, KERNA_INT64, 8 * index));
    kn_value entry = LLVMBuildLoad2(ir->builder, type, slot, name);
    kn_annotate(ir, entry, "invariant.load", NULL, 0);
    return entry;
}
