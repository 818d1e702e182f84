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

/* It holds every signed and unsigned integer of 64 bits. */
typedef __int128 whole_number;

/* Takes a decimal whose value is whole, as 2, 2.0, 1e3 and Fortran's 1D3 are, without rounding. One that is
 * too large for 64 bits gives some value that is too. */
bool number_parse_whole(const char *text, whole_number *value);
