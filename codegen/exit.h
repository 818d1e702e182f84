/* Keeps LLVM usable for the threads that are still compiling when another thread calls `exit`. */
#pragma once

#include <stdbool.h>

/* Call these before and after every use of LLVM. If the first returns false, the process is exiting and
 * LLVM may have been destroyed: do not use it, and do not call the second. */
bool kn_begin_using_llvm(void);
void kn_end_using_llvm(void);
