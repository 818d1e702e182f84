/* A poll counts down in a register, and calls out only when that runs out. */
#include "codegen/emit.h"

/* Enough that the call costs the lightest loop little, and few enough for the heaviest to stop soon. */
enum { RUNS_PER_CALL = 8192 };

static void restart_countdown(kn_ir *ir) {
    LLVMBuildStore(ir->builder, kn_scalar(ir, KERNA_INT32, RUNS_PER_CALL), ir->countdown);
}

static void declare_countdown(kn_ir *ir) {
    LLVMBasicBlockRef here = kn_current_block(ir);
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
    LLVMBasicBlockRef resume = kn_block(ir, "resume"), stop = kn_block(ir, "stop"), ask = kn_block(ir, "ask");
    kn_branch_usually(ir, kn_is(ir, left, LLVMIntSGT, 0), resume, ask);

    kn_enter(ir, ask);
    restart_countdown(ir);
    LLVMBuildCondBr(ir->builder, kn_emit_should_stop(ir), stop, resume);
    kn_enter(ir, stop);
    kn_emit_return(ir);
    kn_enter(ir, resume);
}
