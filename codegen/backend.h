/* LLVM's target machines. One serves one thread at a time, and is kept because its tables are slow to build.
 */
#pragma once

#include "runtime/abi.h"

#include <llvm-c/TargetMachine.h>

typedef struct kn_backend_names {
    const char *triple, *cpu;
} kn_backend_names;

extern const kn_backend_names kn_backends[KN_TARGET_COUNT];

/* Raises if LLVM lacks the target. */
LLVMTargetMachineRef kn_backend_take(kn_target target);
void kn_backend_return(kn_target target, LLVMTargetMachineRef machine);
