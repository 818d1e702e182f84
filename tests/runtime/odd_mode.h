/* A floating-point mode that is as far from the standard one as a host can set. */
#pragma once

#include <fenv.h>
#include <stdbool.h>

/* Rounds upward, flushes subnormals to zero, and traps on every exception where the CPU can. */
static inline void enter_odd_mode(void) {
    fenv_t mode;
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_UPWARD);
    feenableexcept(FE_ALL_EXCEPT);
    fegetenv(&mode);
#if defined(__x86_64__)
    mode.__mxcsr |= 0x8040;
#else
    mode.__fpcr |= 1U << 24;
#endif
    fesetenv(&mode);
}

/* Whether the thread's controls and flags are as fegetenv found them. */
static inline bool mode_is(const fenv_t *before) {
    fenv_t now;
    fegetenv(&now);
#if defined(__x86_64__)
    return now.__mxcsr == before->__mxcsr && now.__control_word == before->__control_word &&
           now.__status_word == before->__status_word;
#else
    return now.__fpcr == before->__fpcr && now.__fpsr == before->__fpsr;
#endif
}
