/* Numbers as Matrix Market files spell them. */
#pragma once

#include <stdbool.h>

/* It holds every signed and unsigned integer of 64 bits. */
typedef __int128 whole_number;

/* Takes a decimal whose value is whole, as 2, 2.0, 1e3 and Fortran's 1D3 are, without rounding. One that is
 * too large for 64 bits gives some value that is too. */
bool number_parse_whole(const char *text, whole_number *value);
/* Takes what strtod does, with the same result, and Fortran's 1D3. It may change the text's D to an e. */
bool number_parse_real(char *text, double *value);
