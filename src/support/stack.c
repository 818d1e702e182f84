/* Runs a function on another stack of the same thread. This is an ordinary call with a different stack
 * pointer, so switches nest as calls do. For example, when a long compile calls the host's interrupt
 * callback:
 *
 *     the thread's own stack        a large stack
 *     the host calls Kerna
 *     kn_on_large_stack      --->   arrive, then the work
 *                                   kn_on_own_stack
 *     arrive, then callback  <---
 *
 * The second switch uses the free part of the thread's own stack, just below the frame that left it. The
 * thread-local `departure` remembers where that is. A "visit" is one switch and the work that it runs. */
#include "support/stack.h"

#include "support/arena.h"

#include <stdatomic.h>
#include <sys/mman.h>

/* A stack is as large as a main thread's usually is. Only the pages that are touched take memory. Its
 * lowest bytes are an inaccessible guard, so that an overflow faults. */
enum { STACK_BYTES = 8 << 20, GUARD_BYTES = 256 << 10, KEPT_STACKS = 8 };

/* Stacks that are kept for reuse, each given by its lowest address. The slots are atomic, because a lock
 * that another thread held during a fork would stay locked in the child. */
static char *_Atomic idle[KEPT_STACKS];

static char *take_stack(void) {
    for (int i = 0; i < KEPT_STACKS; i++) {
        char *stack = atomic_exchange(&idle[i], NULL);
        if (stack) return stack;
    }
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) return NULL;
    if (mprotect(stack, GUARD_BYTES, PROT_NONE) == 0) return stack;
    munmap(stack, STACK_BYTES);
    return NULL;
}

static void return_stack(char *stack) {
    /* Each exchange stores one stack and picks up the slot's old one, until a slot was empty. */
    for (int i = 0; i < KEPT_STACKS && stack; i++) stack = atomic_exchange(&idle[i], stack);
    if (stack) munmap(stack, STACK_BYTES);
}

/* Calls function(argument, the old stack pointer) with the stack pointer set to `top`. The old stack
 * pointer is kept in the frame pointer, and the .cfi directives say so, which lets debuggers and profilers
 * unwind across the switch. swapcontext would work too, but it needs three system calls, which cost as
 * much as parsing a short program. */
__attribute__((visibility("hidden"))) void kn_call_on_stack(void *argument, void (*function)(void *, char *),
                                                            char *top);

#if defined(__x86_64__)
#define CALL_ON_STACK                                                                                        \
    "push %rbp\n"                                                                                            \
    ".cfi_def_cfa_offset 16\n"                                                                               \
    ".cfi_offset %rbp, -16\n"                                                                                \
    "mov %rsp, %rbp\n"                                                                                       \
    ".cfi_def_cfa_register %rbp\n"                                                                           \
    "mov %rdx, %rsp\n"                                                                                       \
    "mov %rsi, %rax\n"                                                                                       \
    "mov %rbp, %rsi\n"                                                                                       \
    "call *%rax\n"                                                                                           \
    "leave\n"                                                                                                \
    ".cfi_def_cfa %rsp, 8\n"                                                                                 \
    "ret\n"
#elif defined(__aarch64__)
#define CALL_ON_STACK                                                                                        \
    "stp x29, x30, [sp, -16]!\n"                                                                             \
    ".cfi_def_cfa_offset 16\n"                                                                               \
    ".cfi_offset x29, -16\n"                                                                                 \
    ".cfi_offset x30, -8\n"                                                                                  \
    "mov x29, sp\n"                                                                                          \
    ".cfi_def_cfa_register x29\n"                                                                            \
    "mov sp, x2\n"                                                                                           \
    "mov x3, x1\n"                                                                                           \
    "mov x1, x29\n"                                                                                          \
    "blr x3\n"                                                                                               \
    "mov sp, x29\n"                                                                                          \
    "ldp x29, x30, [sp], 16\n"                                                                               \
    ".cfi_def_cfa sp, 0\n"                                                                                   \
    ".cfi_restore x29\n"                                                                                     \
    ".cfi_restore x30\n"                                                                                     \
    "ret\n"
#endif

__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".globl kn_call_on_stack\n"
        ".hidden kn_call_on_stack\n"
        ".type kn_call_on_stack, %function\n"
        "kn_call_on_stack:\n"
        ".cfi_startproc\n" CALL_ON_STACK ".cfi_endproc\n"
        ".size kn_call_on_stack, . - kn_call_on_stack\n"
        ".popsection");

/* AddressSanitizer and ThreadSanitizer must be told of a switch, even if only the host program is built
 * with them. These are weak references to their hooks, which are NULL when no sanitizer is loaded. */
#define SANITIZER(name) __asm__(name) __attribute__((weak, visibility("default")))
void kn_asan_start_switch(void **frames, const void *stack, size_t bytes)
    SANITIZER("__sanitizer_start_switch_fiber");
void kn_asan_finish_switch(void *frames, const void **old_stack, size_t *old_bytes)
    SANITIZER("__sanitizer_finish_switch_fiber");
void *kn_tsan_current_fiber(void) SANITIZER("__tsan_get_current_fiber");
void *kn_tsan_create_fiber(unsigned flags) SANITIZER("__tsan_create_fiber");
void kn_tsan_switch_to_fiber(void *fiber, unsigned flags) SANITIZER("__tsan_switch_to_fiber");
void kn_tsan_destroy_fiber(void *fiber) SANITIZER("__tsan_destroy_fiber");

typedef struct visit {
    kerna_status (*work)(void *);
    void *argument;
    kerna_status status;
    const void *callers_stack; /* this and its size are known only under AddressSanitizer */
    size_t callers_bytes;
    char *callers_top; /* the caller's stack is free below this */
} visit;

/* The visit that took this thread off its own stack, or NULL while it is there. */
static _Thread_local const visit *departure;

/* ThreadSanitizer calls a stack that is not a thread's own a fiber. */
static void work_as_fiber(visit *v) {
    void *caller = kn_tsan_current_fiber(), *fiber = kn_tsan_create_fiber(0);
    kn_tsan_switch_to_fiber(fiber, 0);
    v->status = v->work(v->argument);
    kn_tsan_switch_to_fiber(caller, 0);
    kn_tsan_destroy_fiber(fiber);
}

/* The first function on the other stack */
static void arrive(void *argument, char *callers_top) {
    visit *v = argument;
    v->callers_top = callers_top;
    if (kn_asan_finish_switch) kn_asan_finish_switch(NULL, &v->callers_stack, &v->callers_bytes);
    if (kn_tsan_create_fiber)
        work_as_fiber(v);
    else
        v->status = v->work(v->argument);
    if (kn_asan_start_switch) kn_asan_start_switch(NULL, v->callers_stack, v->callers_bytes);
}

/* Runs the visit with the stack pointer at `top`. Only AddressSanitizer needs `stack` and `bytes`. */
static kerna_status switch_stack(visit *v, const visit *new_departure, const void *stack, size_t bytes,
                                 char *top) {
    const visit *old_departure = departure;
    void *callers_frames = NULL;
    departure = new_departure;
    if (kn_asan_start_switch) kn_asan_start_switch(&callers_frames, stack, bytes);
    kn_call_on_stack(v, arrive, top);
    if (kn_asan_finish_switch) kn_asan_finish_switch(callers_frames, NULL, NULL);
    departure = old_departure;
    return v->status;
}

kerna_status kn_on_large_stack(kerna_status (*work)(void *), void *argument) {
    char *stack = take_stack();
    if (!stack) return kn_fail_memory(STACK_BYTES);
    visit v = {work, argument};
    const visit *first_departure = departure ? departure : &v;
    kerna_status status = switch_stack(&v, first_departure, stack, STACK_BYTES, stack + STACK_BYTES);
    return_stack(stack);
    return status;
}

kerna_status kn_on_own_stack(kerna_status (*work)(void *), void *argument) {
    if (!departure) return work(argument);
    return switch_stack(&(visit){work, argument}, NULL, departure->callers_stack, departure->callers_bytes,
                        departure->callers_top);
}

typedef struct attempt {
    void (*work)(void *);
    void *argument;
} attempt;

static kerna_status try_work(void *argument) {
    const attempt *a = argument;
    return kn_try(a->work, a->argument);
}

kerna_status kn_try_on_large_stack(void (*work)(void *), void *argument) {
    return kn_on_large_stack(try_work, &(attempt){work, argument});
}
