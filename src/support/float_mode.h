/* Kerna rounds to nearest, keeps subnormals and never traps, whatever floating-point mode the host program
 * has set. kn_float_mode_enter switches the calling thread to that standard mode. kn_float_mode_leave
 * restores the host's mode and its sticky exception flags, so the host never sees a flag that Kerna
 * raised. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)

typedef struct kn_float_mode {
    /* MXCSR governs the kernels. The x87's control and status words govern strtod, printf and long double. */
    uint32_t sse, x87_control, x87_status;
} kn_float_mode;

/* The low six bits of MXCSR are the exception flags, and the rest are its mode. The two standard values
 * are those that a process starts with: every trap masked, rounding to nearest, and no flushing of
 * subnormals. */
enum { KN_SSE_FLAGS = 0x3F, KN_SSE_STANDARD = 0x1F80, KN_X87_STANDARD = 0x37F };

static inline void kn_x87_read(kn_float_mode *mode) {
    uint16_t control = 0, status = 0;
    __asm__ volatile("fnstcw %0; fnstsw %1" : "=m"(control), "=a"(status));
    mode->x87_control = control;
    mode->x87_status = status;
}

/* No instruction loads the status word alone, so this stores the whole x87 environment, edits it and loads
 * it. */
__attribute__((cold)) static inline void kn_x87_write(uint32_t control, uint32_t status) {
    uint32_t words[7] = {0};
    __asm__ volatile("fnstenv %0" : "=m"(words));
    words[0] = control;
    words[1] = status;
    __asm__ volatile("fldenv %0" : : "m"(words) : "memory");
}

static inline void kn_sse_write(uint32_t bits) {
    __asm__ volatile("ldmxcsr %0" : : "m"(bits) : "memory");
}

/* Returns the mode to pass to kn_float_mode_leave. */
static inline kn_float_mode kn_float_mode_enter(void) {
    uint32_t sse = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(sse) : : "memory");
    kn_float_mode saved = {sse};
    kn_x87_read(&saved);
    if ((saved.sse & ~(uint32_t)KN_SSE_FLAGS) != KN_SSE_STANDARD) kn_sse_write(KN_SSE_STANDARD);
    if (saved.x87_control != KN_X87_STANDARD) kn_x87_write(KN_X87_STANDARD, 0);
    return saved;
}

static inline void kn_float_mode_leave(kn_float_mode saved) {
    kn_float_mode now = {0};
    kn_x87_read(&now);
    if (now.x87_control != saved.x87_control || now.x87_status != saved.x87_status)
        kn_x87_write(saved.x87_control, saved.x87_status);
    /* Writing MXCSR unconditionally costs less than reading it just after a flag has been raised. */
    kn_sse_write(saved.sse);
}

#elif defined(__aarch64__)

typedef struct kn_float_mode {
    uint64_t control, flags;
} kn_float_mode;

/* The bits of FPCR that are all zero in the standard mode. Bits 0-2 select alternative handling, 8-15
 * enable traps, 19 and 24 flush subnormals, 22-23 set the rounding, 25 selects the default NaN, and 26 the
 * alternative half precision. */
enum { KN_FPCR_BITS = 0x7C8FF07 };

static inline void kn_fpcr_write(uint64_t bits) {
    __asm__ volatile("msr fpcr, %0" : : "r"(bits) : "memory");
}

/* Returns the mode to pass to kn_float_mode_leave. */
static inline kn_float_mode kn_float_mode_enter(void) {
    kn_float_mode saved = {0};
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(saved.control), "=r"(saved.flags) : : "memory");
    if (saved.control & KN_FPCR_BITS) kn_fpcr_write(saved.control & ~(uint64_t)KN_FPCR_BITS);
    return saved;
}

static inline void kn_float_mode_leave(kn_float_mode saved) {
    if (saved.control & KN_FPCR_BITS) kn_fpcr_write(saved.control);
    __asm__ volatile("msr fpsr, %0" : : "r"(saved.flags) : "memory");
}

#else
#error "Kerna runs on x86-64 and AArch64"
#endif
