#include "fail.h"

#include <ctype.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A message may quote a file, and a terminal would obey its control characters. */
static void report(const char *label, const char *format, va_list arguments) {
    char *message = NULL;
    if (vasprintf(&message, format, arguments) < 0) message = NULL;
    for (char *at = message; at && *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\n') *at = '?';
    warnx("%s%s", label, message ? message : "out of memory");
    free(message);
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("", format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void fail_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("", format, arguments);
    va_end(arguments);
    fputs("Try 'kerna --help'.\n", stderr);
    exit(2);
}

void warn_user(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("warning: ", format, arguments);
    va_end(arguments);
}

void check(kerna_status status) {
    if (status != KERNA_OK) fail("%s", kerna_last_error());
}

void check_stdout(void) {
    if (fflush(stdout) != 0 || ferror(stdout)) fail("cannot write to standard output: %m");
}

void *allocate(size_t count, size_t size) {
    void *zeroed = calloc(count ? count : 1, size);
    if (!zeroed) fail("out of memory");
    return zeroed;
}

void *reallocate(void *items, size_t count, size_t size) {
    size_t bytes;
    void *moved = __builtin_mul_overflow(count ? count : 1, size, &bytes) ? NULL : realloc(items, bytes);
    if (!moved) fail("out of memory");
    return moved;
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) fail("out of memory");
    return text;
}

char *list_with(char *list, size_t count, const char *name) {
    enum { MOST_LISTED = 12 };
    if (count > MOST_LISTED) return list;
    char *longer =
        format_text("%s%s%s", list ? list : "", list ? ", " : "", count < MOST_LISTED ? name : "...");
    free(list);
    return longer;
}
