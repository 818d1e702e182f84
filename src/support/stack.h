/* A caller's stack may be too small for LLVM, and for the passes that recurse over a program. So these run
 * on a large stack that Kerna allocates, still on the caller's thread. That stack is finite too, so every
 * recursion must still have a bound. */
#pragma once

#include "support/error.h"

/* Runs `work` on a large stack and returns its status, or KERNA_ERROR_MEMORY if no stack can be allocated.
 * `work` must catch any error that it raises. The host program's runtime may expect to be on the thread's
 * own stack, so `work` must call back into the host only through kn_on_own_stack. */
kerna_status kn_on_large_stack(kerna_status (*work)(void *), void *argument);
/* Runs `work` back on the thread's own stack, from wherever it is called. */
kerna_status kn_on_own_stack(kerna_status (*work)(void *), void *argument);
/* kn_try on the large stack. */
kerna_status kn_try_on_large_stack(void (*work)(void *), void *argument);
