/* LLVM's name for each target, and the pool of target machines. */
#include "codegen/backend.h"

#include "support/arena.h"

#include <llvm-c/Core.h>
#include <pthread.h>
#include <stdatomic.h>

const kn_backend_names kn_backends[KN_TARGET_COUNT] = {
    [KN_X86_64_V2] = {"x86_64-unknown-linux-gnu", "x86-64-v2"},
    [KN_X86_64_V3] = {"x86_64-unknown-linux-gnu", "x86-64-v3"},
    [KN_X86_64_V4] = {"x86_64-unknown-linux-gnu", "x86-64-v4"},
    [KN_AARCH64] = {"aarch64-unknown-linux-gnu", "generic"},
};

enum { KEPT_MACHINES = 8 };

/* The pool uses atomic slots, because a lock that another thread held during a fork would stay locked in
 * the child. */
static _Atomic(LLVMTargetMachineRef) idle[KN_TARGET_COUNT][KEPT_MACHINES];

static void register_targets(void) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser(); /* for part_products.c */
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
}

static LLVMTargetMachineRef new_machine(const kn_backend_names *info) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_targets);
    LLVMTargetRef backend;
    if (LLVMGetTargetFromTriple(info->triple, &backend, NULL))
        kn_raise(KERNA_ERROR_COMPILE, "LLVM has no target %s", info->triple);
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        backend, info->triple, info->cpu, "", LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMSetTargetMachineAsmVerbosity(machine, true);
    return machine;
}

LLVMTargetMachineRef kn_backend_take(kn_target target) {
    for (int i = 0; i < KEPT_MACHINES; i++) {
        LLVMTargetMachineRef machine = atomic_exchange(&idle[target][i], NULL);
        if (machine) return machine;
    }
    return new_machine(&kn_backends[target]);
}

void kn_backend_return(kn_target target, LLVMTargetMachineRef machine) {
    /* Each exchange stores one machine and picks up the slot's old one, until a slot was empty. */
    for (int i = 0; i < KEPT_MACHINES && machine; i++) machine = atomic_exchange(&idle[target][i], machine);
    if (machine) LLVMDisposeTargetMachine(machine);
}
