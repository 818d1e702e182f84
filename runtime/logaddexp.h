/* logaddexp where its result is close to zero, which doubles cannot compute accurately. */
#pragma once

#include <stdint.h>

/* Leaves each result in `a`. It needs b <= a < 0, with exp(a) + exp(b) close to 1, and skips a NaN in `a`. */
void kn_logaddexp_near_zero(double *a, const double *b, int64_t count);
