/* Each thread's latest error message. */
#include "support/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char message[KN_MESSAGE_BYTES];

const char *kerna_last_error(void) {
    return message;
}

static bool is_continuation_byte(char byte) {
    return (byte & 0xC0) == 0x80;
}

static bool is_ascii(char byte) {
    return (byte & 0x80) == 0;
}

/* Truncation may have cut a UTF-8 sequence in two, so this drops the last character unless it is ASCII. */
static void end_at_character(char *text) {
    size_t end = strlen(text);
    while (end > 0 && is_continuation_byte(text[end - 1])) end--;
    if (end > 0 && !is_ascii(text[end - 1])) text[end - 1] = '\0';
}

kerna_status kn_vfail(kerna_status status, const char *format, va_list arguments) {
    /* An argument may point into the current message, so the new one is formatted elsewhere first. */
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
