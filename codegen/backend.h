/* A pool of LLVM's target machines. They are reused because they are slow to create, and pooled because
 * each can serve only one thread at a time. */
#pragma once

#include "runtime/abi.h"

#include <llvm-c/TargetMachine.h>

typedef struct kn_backend_names {
    const char *triple, *cpu;
} kn_backend_names;

extern const kn_backend_names kn_backends[KN_TARGET_COUNT];

/* Takes an idle machine, or creates one. Raises if LLVM lacks the target. */
LLVMTargetMachineRef kn_backend_take(kn_target target);
/* Gives a machine back to the pool. `machine` may be NULL. */
void kn_backend_return(kn_target target, LLVMTargetMachineRef machine);
