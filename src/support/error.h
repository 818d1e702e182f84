/* A function that fails returns a kerna_status, and leaves a message for its thread that kerna_last_error
 * returns. Code that would rather unwind than return uses kn_raise and kn_try, from arena.h. */
#pragma once

#include <kerna/kerna.h>
#include <stdarg.h>

#define KN_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* Room for a manifest line, or two shapes of the highest rank, and a few sentences. */
enum { KN_MESSAGE_BYTES = 4096 };

/* Sets this thread's message and returns `status`. The arguments may include kerna_last_error(). */
kerna_status kn_fail(kerna_status status, const char *format, ...) KN_PRINTF(2);
kerna_status kn_vfail(kerna_status status, const char *format, va_list arguments);
kerna_status kn_fail_memory(size_t bytes);
