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

static const char *skip_digits(const char *at) {
    while (isdigit((unsigned char)*at)) at++;
    return at;
}

/* Stops growing once past 64 bits. */
static whole_number with_digit(whole_number value, int digit) {
    return value > UINT64_MAX ? value : value * 10 + digit;
}

bool number_parse_whole(const char *text, whole_number *value) {
    const char *digits = text + (*text == '-' || *text == '+'), *point = skip_digits(digits);
    const char *digits_end = *point == '.' ? skip_digits(point + 1) : point;
    if (digits_end - digits == (*point == '.')) return false;
    /* How many digits come before the point, once the exponent has moved it. */
    whole_number whole_digits = point - digits;
    if (*digits_end) {
        char *end = NULL;
        if (!strchr("eEdD", *digits_end)) return false;
        whole_digits += strtoll(digits_end + 1, &end, 10);
        if (*end || end == digits_end + 1) return false;
    }
    whole_number size = 0;
    for (const char *at = digits; at < digits_end; at++) {
        if (at == point) continue;
        if (whole_digits-- > 0)
            size = with_digit(size, *at - '0');
        else if (*at != '0')
            return false;
    }
    for (; whole_digits > 0 && size > 0 && size <= UINT64_MAX; whole_digits--) size = with_digit(size, 0);
    *value = *text == '-' ? -size : size;
    return true;
}
