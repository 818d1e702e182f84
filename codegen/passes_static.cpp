/* For an LLVM that is linked in. Its C interface finds passes by name, so it would bring in every pass that
 * LLVM has, and make the code generator about half as large again. */
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/ADCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>

extern "C" {
#include "codegen/passes.h"
}

LLVMErrorRef kn_run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine) {
    llvm::FunctionPassManager passes;
    passes.addPass(llvm::PromotePass());
    passes.addPass(llvm::EarlyCSEPass());
    passes.addPass(llvm::ADCEPass());

    /* Every analysis that those passes ask for. */
    llvm::FunctionAnalysisManager analyses;
    analyses.registerPass([] { return llvm::AssumptionAnalysis(); });
    analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
    analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
    analyses.registerPass([] { return llvm::PostDominatorTreeAnalysis(); });
    analyses.registerPass([] { return llvm::TargetLibraryAnalysis(); });
    analyses.registerPass(
        [&] { return reinterpret_cast<llvm::TargetMachine *>(machine)->getTargetIRAnalysis(); });

    for (llvm::Function &function : *llvm::unwrap(module)) {
        if (!function.isDeclaration()) passes.run(function, analyses);
    }
    return nullptr;
}
