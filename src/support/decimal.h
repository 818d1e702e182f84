/* Floats as text, always with a decimal point: the host's locale may have a comma. Both functions raise. */
#pragma once

#include "support/arena.h"

/* As strtod. `end` may be NULL. */
double kn_read_real(const char *text, const char **end);
/* Text that Python reads back as the same float, or else "nan", "inf" or "-inf". */
const char *kn_format_real(kn_arena *arena, double value);
