/* The code generator's entry points. The generator is a shared module that the library loads when it first
 * has to compile, and it is the only user of LLVM.
 *
 * A compile has five stages: emit IR, verify it, run the passes, generate machine code, and link. A dump
 * stops early and returns text. Each compile has its own LLVM context, so threads can compile at the same
 * time. */
#include "runtime/generator.h"

#include "codegen/backend.h"
#include "codegen/emit.h"
#include "codegen/exit.h"
#include "codegen/link.h"
#include "codegen/passes.h"
#include "runtime/identity.h"

#include <llvm-c/Analysis.h>
#include <stdlib.h>

/* One compile. It holds every LLVM object, so that `run` can free them even if a stage raises an error. */
typedef struct job {
    const kn_code *codes;
    size_t count;
    kerna_stage stage;
    kn_image *image; /* either this or `text` is wanted */
    char **text;
    bool is_group;
    kn_ir ir;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef output;
    char *message;    /* LLVM's latest text */
    char *diagnostic; /* the first error that LLVM reported */
} job;

/* Without a handler, LLVM prints a diagnostic and exits on an error. */
static void keep_diagnostic(LLVMDiagnosticInfoRef info, void *argument) {
    job *work = argument;
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError && !work->diagnostic)
        work->diagnostic = LLVMGetDiagInfoDescription(info);
}

/* Frees the previous message, and returns the place for LLVM to store the next. */
static char **fresh_message(job *work) {
    LLVMDisposeMessage(work->message);
    work->message = NULL;
    return &work->message;
}

static void start_module(job *work) {
    kn_ir *ir = &work->ir;
    work->machine = kn_backend_take(ir->machine->target);
    ir->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(ir->context, keep_diagnostic, work);
    LLVMContextSetDiscardValueNames(ir->context, !work->text);
    ir->builder = LLVMCreateBuilderInContext(ir->context);
    ir->module = LLVMModuleCreateWithNameInContext("kerna", ir->context);
    LLVMSetTarget(ir->module, kn_backends[ir->machine->target].triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(work->machine);
    LLVMSetModuleDataLayout(ir->module, layout);
    LLVMDisposeTargetData(layout);
}

/* Invalid IR would crash the later stages. */
static void verify(job *work) {
    if (LLVMVerifyModule(work->ir.module, LLVMReturnStatusAction, fresh_message(work)))
        kn_raise(KERNA_ERROR_COMPILE, "the generated IR is invalid: %s", work->message);
}

static void optimize(job *work) {
    LLVMErrorRef error = kn_run_passes(work->ir.module, work->machine);
    if (!error) return;
    char *message = LLVMGetErrorMessage(error);
    kerna_status status = kn_fail(KERNA_ERROR_COMPILE, "LLVM cannot optimize a kernel: %s", message);
    LLVMDisposeErrorMessage(message);
    kn_check(status);
}

static void generate(job *work, LLVMCodeGenFileType type) {
    bool failed = LLVMTargetMachineEmitToMemoryBuffer(work->machine, work->ir.module, type,
                                                      fresh_message(work), &work->output);
    if (failed || work->diagnostic)
        kn_raise(KERNA_ERROR_COMPILE, "LLVM cannot generate code: %s",
                 failed ? work->message : work->diagnostic);
}

static void give_text(job *work, const char *text, size_t length) {
    *work->text = strndup(text, length);
    if (!*work->text) kn_check(kn_fail_memory(length + 1));
}

static void run_stages(void *argument) {
    job *work = argument;
    start_module(work);
    for (size_t i = 0; i < work->count; i++) {
        if (work->codes[i].name) kn_emit_kernel(&work->ir, &work->codes[i]);
    }
    verify(work);
    if (work->stage != KERNA_STAGE_IR) optimize(work);
    if (work->stage != KERNA_STAGE_ASM) {
        *fresh_message(work) = LLVMPrintModuleToString(work->ir.module);
        give_text(work, work->message, strlen(work->message));
        return;
    }
    generate(work, work->text ? LLVMAssemblyFile : LLVMObjectFile);
    const char *bytes = LLVMGetBufferStart(work->output);
    size_t size = LLVMGetBufferSize(work->output);
    if (work->text)
        give_text(work, bytes, size);
    else
        kn_link(&work->ir.arena, bytes, size, work->codes, work->is_group ? work->count : 0, work->image);
}

static kerna_status run(job *work) {
    if (!kn_begin_using_llvm()) return kn_fail(KERNA_ERROR_COMPILE, "cannot compile: the process is exiting");
    kerna_status status = kn_try(run_stages, work);
    LLVMDisposeMessage(work->message);
    LLVMDisposeMessage(work->diagnostic);
    if (work->output) LLVMDisposeMemoryBuffer(work->output);
    if (work->ir.builder) LLVMDisposeBuilder(work->ir.builder);
    if (work->ir.context) LLVMContextDispose(work->ir.context); /* and with it the module */
    kn_backend_return(work->ir.machine->target, work->machine);
    kn_end_using_llvm();
    kn_arena_free(&work->ir.arena);
    return status;
}

static kerna_status compile(const kn_code *code, kn_target target, kn_image *image) {
    return run(&(job){code, 1, KERNA_STAGE_ASM, .image = image, .ir.machine = kn_machine_of(target)});
}

static kerna_status compile_group(const kn_code *codes, size_t count, kn_target target, kn_image *image) {
    return run(&(job){codes, count, KERNA_STAGE_ASM, .image = image, .is_group = true,
                      .ir.machine = kn_machine_of(target)});
}

static kerna_status compile_text(const kn_code *codes, size_t count, kn_target target, kerna_stage stage,
                                 char **text) {
    return run(&(job){codes, count, stage, .text = text, .ir.machine = kn_machine_of(target)});
}

const kn_generator kn_llvm_generator = {kn_build_identity, compile, compile_group, compile_text,
                                        kerna_last_error};
