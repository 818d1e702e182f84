/* Keeps LLVM whole for the threads that are compiling when another calls `exit`. */
#pragma once

#include <stdbool.h>

/* Every use of LLVM lies between these two. The first returns false if LLVM may have been destroyed, and the
 * second is then not called. */
bool kn_begin_using_llvm(void);
void kn_end_using_llvm(void);
