#include "codegen/passes.h"

#include <llvm-c/Transforms/PassBuilder.h>

LLVMErrorRef kn_run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, "function(mem2reg,early-cse,adce)", machine, options);
    LLVMDisposePassBuilderOptions(options);
    return error;
}
