#include "support/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char message[KN_MESSAGE_BYTES];

const char *kerna_last_error(void) {
    return message;
}

/* Drops a UTF-8 sequence that truncation may have cut. */
static void end_at_character(char *text) {
    size_t end = strlen(text);
    while (end > 0 && (text[end - 1] & 0xC0) == 0x80) end--;
    if (end > 0 && (text[end - 1] & 0x80)) text[end - 1] = '\0';
}

kerna_status kn_vfail(kerna_status status, const char *format, va_list arguments) {
    char next[sizeof message];
    if (vsnprintf(next, sizeof next, format, arguments) >= (int)sizeof next) end_at_character(next);
    memcpy(message, next, strlen(next) + 1);
    return status;
}

kerna_status kn_fail(kerna_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kn_vfail(status, format, arguments);
    va_end(arguments);
    return status;
}

kerna_status kn_fail_memory(size_t bytes) {
    return kn_fail(KERNA_ERROR_MEMORY, "cannot allocate %zu bytes", bytes);
}
