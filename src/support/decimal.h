/* Converts between floats and text. The text always has a decimal point, even if the host program's locale
 * uses a comma. These functions raise an error if memory runs out. */
#pragma once

#include "support/arena.h"

/* As strtod. `end` may be NULL. */
double kn_read_real(const char *text, const char **end);
/* The nearest double to the value's first few significant digits, of which there are up to 17. */
double kn_round_real(double value, int digits);
/* Text that Python reads back as the same float, or else "nan", "inf" or "-inf". */
const char *kn_format_real(kn_arena *arena, double value);
