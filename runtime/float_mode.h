/* Kernels round to nearest, keep subnormals and never trap, whatever mode the host program has set.
 * The mode belongs to a thread. Its sticky exception flags are no part of it, and may be raised. */
#pragma once

#include <stdint.h>

typedef uint64_t kn_float_mode;

#if defined(__x86_64__)

/* MXCSR: above the six flags are denormals-are-zero, six trap masks, the rounding and flush-to-zero. */
enum { KN_FLOAT_MODE_BITS = 0xFFC0, KN_FLOAT_MODE_STANDARD = 0x1F80 };

static inline kn_float_mode kn_float_mode_read(void) {
    uint32_t bits = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(bits));
    return bits;
}

static inline void kn_float_mode_write(kn_float_mode mode) {
    uint32_t bits = (uint32_t)mode;
    __asm__ volatile("ldmxcsr %0" : : "m"(bits) : "memory");
}

#elif defined(__aarch64__)

/* FPCR: bits 0-2 are alternative handling, 8-15 traps, 19 and 24 flushing, 22-23 the rounding, 25 the default
 * NaN and 26 the alternative half precision. */
enum { KN_FLOAT_MODE_BITS = 0x7C8FF07, KN_FLOAT_MODE_STANDARD = 0 };

static inline kn_float_mode kn_float_mode_read(void) {
    kn_float_mode mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void kn_float_mode_write(kn_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else
#error "Kerna runs on x86-64 and AArch64"
#endif

/* Returns the mode to pass to kn_float_mode_leave. */
static inline kn_float_mode kn_float_mode_enter(void) {
    kn_float_mode saved = kn_float_mode_read();
    if ((saved & KN_FLOAT_MODE_BITS) != KN_FLOAT_MODE_STANDARD)
        kn_float_mode_write((saved & ~(kn_float_mode)KN_FLOAT_MODE_BITS) | KN_FLOAT_MODE_STANDARD);
    return saved;
}

static inline void kn_float_mode_leave(kn_float_mode saved) {
    if ((saved & KN_FLOAT_MODE_BITS) != KN_FLOAT_MODE_STANDARD) kn_float_mode_write(saved);
}
