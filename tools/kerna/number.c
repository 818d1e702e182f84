#include "number.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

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
