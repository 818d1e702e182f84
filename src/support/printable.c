#include "support/printable.h"

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

const char *kn_printable(kn_arena *arena, const char *text, size_t most_bytes) {
    enum { DELETE = 0x7F };
    size_t length = strnlen(text, most_bytes);
    while (length > 0 && continues_character(text[length])) length--;
    char *copy = kn_arena_format(arena, "%.*s%s", (int)length, text, text[length] ? "..." : "");
    for (char *at = copy; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == DELETE) *at = '?';
    }
    return copy;
}
