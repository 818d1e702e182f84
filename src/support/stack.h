/* A caller's stack may be small, and LLVM and the passes that recurse over a program need more than that.
 * So they run on a stack of Kerna's own, still on the caller's thread. Each recursion must have a bound all
 * the same. */
#pragma once

#include "support/error.h"

/* Returns what `work` returns, or KERNA_ERROR_MEMORY if there is no stack to be had. `work` must not raise
 * past this call. The host's runtime may expect the thread's own stack, so `work` calls the host only through
 * kn_on_own_stack. */
kerna_status kn_on_large_stack(kerna_status (*work)(void *), void *argument);
/* Runs `work` back on the thread's own stack, from wherever it is called. */
kerna_status kn_on_own_stack(kerna_status (*work)(void *), void *argument);
/* kn_try on the large stack. */
kerna_status kn_try_on_large_stack(void (*work)(void *), void *argument);
