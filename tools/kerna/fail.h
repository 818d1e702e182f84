/* The command stops at its first failure, with a message on stderr. */
#pragma once

#include <kerna/kerna.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

/* Exits with status 1. */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1);
/* For a command line that makes no sense. Exits with status 2. */
_Noreturn void fail_usage(const char *format, ...) PRINTF_LIKE(1);
/* Prints a warning, and returns. */
void warn_user(const char *format, ...) PRINTF_LIKE(1);
/* Fails with the library's message, unless the status is KERNA_OK. */
void check(kerna_status status);
/* Fails if anything printed so far could not be written. */
void check_stdout(void);

/* These fail when memory runs out. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
/* Takes over a message's list of `count` names, NULL at first, and adds one. A long list ends in "...". */
char *list_with(char *list, size_t count, const char *name) __attribute__((returns_nonnull));
