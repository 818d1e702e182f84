/* Kernels arrive already vectorized and unrolled, with their invariants hoisted. So three passes are enough:
 * mem2reg puts locals in registers, and early-cse and adce remove repeated and unused instructions. LLVM's
 * standard pipelines would double the compile time, and would add calls to memset, which an image cannot link
 * to.
 *
 * A build has either passes.c or passes_static.cpp. The two must run the same passes. */
#pragma once

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

/* Returns NULL on success. */
LLVMErrorRef kn_run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine);
