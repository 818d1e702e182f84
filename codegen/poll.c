/* Polls let a long kernel be interrupted. Calling kn_should_stop in every iteration would be slow, so a
 * poll only decrements a counter, and makes the call when the counter runs out. */
#include "codegen/emit.h"

/* This many iterations make the call cheap even for the lightest loop, and still let the heaviest stop
 * soon. */
enum { RUNS_PER_CALL = 8192 };

static void restart_countdown(kn_ir *ir) {
    LLVMBuildStore(ir->builder, kn_scalar(ir, KERNA_INT32, RUNS_PER_CALL), ir->countdown);
}

/* All of a kernel's polls share one counter, which is initialized in the entry block. */
static void declare_countdown(kn_ir *ir) {
    LLVMBasicBlockRef here = kn_current_basic_block(ir);
    ir->countdown = kn_local(ir, kn_llvm_type(ir, KERNA_INT32, 1), "countdown");
    LLVMPositionBuilderBefore(ir->builder, LLVMGetNextInstruction(ir->countdown));
    restart_countdown(ir);
    kn_enter(ir, here);
}

void kn_emit_poll(kn_ir *ir, int64_t runs) {
    if (!ir->countdown) declare_countdown(ir);
    kn_value before = LLVMBuildLoad2(ir->builder, kn_llvm_type(ir, KERNA_INT32, 1), ir->countdown, "runs");
    kn_value left = kn_sub(ir, before, kn_scalar(ir, KERNA_INT32, runs));
    LLVMBuildStore(ir->builder, left, ir->countdown);
    LLVMBasicBlockRef resume = kn_new_basic_block(ir, "resume");
    LLVMBasicBlockRef stop = kn_new_basic_block(ir, "stop");
    LLVMBasicBlockRef ask = kn_new_basic_block(ir, "ask");
    kn_branch_usually(ir, kn_is(ir, left, LLVMIntSGT, 0), resume, ask);

    kn_enter(ir, ask);
    restart_countdown(ir);
    LLVMBuildCondBr(ir->builder, kn_emit_should_stop(ir), stop, resume);
    kn_enter(ir, stop);
    kn_emit_return(ir);
    kn_enter(ir, resume);
}
