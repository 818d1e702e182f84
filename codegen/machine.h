/* LLVM's target machines. One serves one thread at a time, and is kept because its tables are slow to build.
 */
#pragma once

#include "runtime/abi.h"

#include <llvm-c/TargetMachine.h>

typedef struct kn_machine_info {
    const char *triple, *cpu;
} kn_machine_info;

extern const kn_machine_info kn_machines[KN_TARGET_COUNT];

/* Raises if LLVM lacks the target. */
LLVMTargetMachineRef kn_machine_take(kn_target target);
void kn_machine_return(kn_target target, LLVMTargetMachineRef machine);
