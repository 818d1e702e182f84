#include "number.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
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

/* Appends digits to a value while it has room for them. Returns where it stopped. */
static const char *take_digits(const char *at, uint64_t *value) {
    uint64_t taken = *value;
    for (unsigned digit; (digit = *at - '0') < 10 && taken < UINT64_MAX / 10; at++)
        taken = taken * 10 + digit;
    *value = taken;
    return at;
}

static bool parse_any_whole(const char *text, whole_number *value) {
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

bool number_parse_whole(const char *text, whole_number *value) {
    uint64_t plain = 0;
    const char *end = take_digits(text, &plain);
    *value = plain;
    return (end > text && !*end) || parse_any_whole(text, value);
}

/* Times any digits of 64 bits, these powers of ten give a normal double. */
enum { MOST_TENS = 288 };

/* It stands for `digits` times 2^exponent. The top bit of the digits is set. */
typedef struct power_of_ten {
    uint64_t digits;
    int exponent;
} power_of_ten;

/* The steps keep over 120 bits and round down, so each power's digits fall short by less than 2. */
static void tabulate_powers(power_of_ten *of_zero, int direction) {
    unsigned __int128 digits = (unsigned __int128)1 << 127;
    for (int tens = 0, exponent = -63; abs(tens) <= MOST_TENS; tens += direction) {
        for (; !(digits >> 127); exponent--) digits <<= 1;
        of_zero[tens] = (power_of_ten){(uint64_t)(digits >> 64), exponent};
        digits = direction > 0 ? digits / 16 * 10 : digits / 10;
        exponent += direction > 0 ? 4 : 0;
    }
}

static power_of_ten ten_to_the(int tens) {
    static power_of_ten powers[2 * MOST_TENS + 1];
    if (!powers[0].digits) {
        tabulate_powers(powers + MOST_TENS, 1);
        tabulate_powers(powers + MOST_TENS, -1);
    }
    return powers[MOST_TENS + tens];
}

/* The double nearest to `digits` times 10^tens. It fails if the product's bounds round apart. */
static bool round_decimal(uint64_t digits, int tens, double *value) {
    *value = 0;
    if (!digits) return true;
    if (abs(tens) > MOST_TENS) return false;
    power_of_ten power = ten_to_the(tens);
    int shift = __builtin_clzll(digits);
    /* The true product is less than 2 above this, which leaves room in a signed word. */
    int64_t least = (int64_t)((unsigned __int128)(digits << shift) * power.digits >> 65);
    double rounded = (double)least;
    if (least > INT64_MAX - 2 || rounded != (double)(least + 2)) return false;
    int64_t bits = 0;
    memcpy(&bits, &rounded, sizeof bits);
    bits += (power.exponent - shift + 65) * (INT64_C(1) << (DBL_MANT_DIG - 1));
    memcpy(value, &bits, sizeof bits);
    return true;
}

/* Takes nearly all decimals of up to 19 digits, several times as fast as strtod. */
static bool parse_short_real(const char *text, double *value) {
    uint64_t digits = 0, exponent = 0;
    const char *start = text + (*text == '-' || *text == '+'), *point = take_digits(start, &digits);
    const char *fraction = point + (*point == '.'), *end = take_digits(fraction, &digits);
    if (point == start && end == fraction) return false;
    int tens = (int)(fraction - end);
    if (*end == 'e' || *end == 'E' || *end == 'd' || *end == 'D') {
        const char *sign = end + 1, *first = sign + (*sign == '-' || *sign == '+');
        end = take_digits(first, &exponent);
        if (end == first || exponent > INT16_MAX) return false;
        tens += *sign == '-' ? -(int)exponent : (int)exponent;
    }
    if (*end || !round_decimal(digits, tens, value)) return false;
    *value = copysign(*value, *text == '-' ? -1 : 1);
    return true;
}

bool number_parse_real(char *text, double *value) {
    if (parse_short_real(text, value)) return true;
    char *end = NULL;
    *value = strtod(text, &end);
    if (end > text && (*end == 'D' || *end == 'd')) {
        *end = 'e';
        *value = strtod(text, &end);
    }
    return !*end;
}
