#include "number.h"

#include "fail.h"
#include "scan.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool took_all(const char *text, const char *end) {
    return end > text && scan_end(&end);
}

static kerna_dtype parse_integer(const char *text, const char *where, number *value) {
    int base = strpbrk(text, "xX") ? 16 : 10;
    char *end = NULL;
    errno = 0;
    value->integer = strtoll(text, &end, base);
    if (!took_all(text, end)) return KERNA_DTYPE_NONE;
    if (!errno) return KERNA_INT64;
    errno = 0;
    value->natural = strtoull(text, NULL, base);
    if (errno || strchr(text, '-')) fail("%s: the integer does not fit 64 bits; write it as a float", where);
    return KERNA_UINT64;
}

static kerna_dtype parse_plain_number(const char *text, const char *where, number *value) {
    const char *end = text;
    char word[8];
    scan_word(&end, word, sizeof word);
    value->truth = strcasecmp(word, "True") == 0;
    if ((value->truth || strcasecmp(word, "False") == 0) && took_all(text, end)) return KERNA_BOOL;
    kerna_dtype dtype = parse_integer(text, where, value);
    if (dtype != KERNA_DTYPE_NONE) return dtype;
    char *real_end = NULL;
    value->real = strtod(text, &real_end);
    return took_all(text, real_end) ? KERNA_FLOAT64 : KERNA_DTYPE_NONE;
}

kerna_dtype number_parse(const char *text, const char *where, number *value) {
    char *plain = allocate(strlen(text) + 1, 1);
    for (size_t from = 0, to = 0; text[from]; from++) {
        bool groups = text[from] == '_' && from > 0 && isxdigit((unsigned char)text[from - 1]) &&
                      isxdigit((unsigned char)text[from + 1]);
        if (!groups) plain[to++] = text[from];
    }
    kerna_dtype dtype = parse_plain_number(plain, where, value);
    free(plain);
    return dtype;
}
