/* Reads and writes floats in the "C" locale, without changing the locale of any other thread. */
#include "support/decimal.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static locale_t new_plain_locale(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) kn_raise(KERNA_ERROR_MEMORY, "cannot allocate a locale");
    return plain;
}

double kn_read_real(const char *text, const char **end) {
    locale_t plain = new_plain_locale();
    double value = strtod_l(text, (char **)end, plain);
    freelocale(plain);
    return value;
}

double kn_round_real(double value, int digits) {
    locale_t plain = new_plain_locale(), own = uselocale(plain);
    char text[32];
    (void)snprintf(text, sizeof text, "%.*g", digits, value);
    value = strtod(text, NULL);
    uselocale(own);
    freelocale(plain);
    return value;
}

const char *kn_format_real(kn_arena *arena, double value) {
    if (isnan(value)) return "nan";
    if (isinf(value)) return value < 0 ? "-inf" : "inf";
    locale_t plain = new_plain_locale(), own = uselocale(plain);
    /* 17 digits always read back the same, but would turn 0.1 into 0.10000000000000001. */
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value) (void)snprintf(digits, sizeof digits, "%.17g", value);
    uselocale(own);
    freelocale(plain);
    return kn_arena_format(arena, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}
