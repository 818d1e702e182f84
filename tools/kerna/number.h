/* A number as an operand, which is a weak scalar. */
#pragma once

#include <kerna/kerna.h>

typedef union number {
    bool truth;
    int64_t integer;
    uint64_t natural;
    double real;
} number;

/* Returns KERNA_DTYPE_NONE for what is not a number. Underscores may group digits, as in Python. A failure
 * starts with `where`. */
kerna_dtype number_parse(const char *text, const char *where, number *value);
