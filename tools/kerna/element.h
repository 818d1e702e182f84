/* The value of one element, in the native byte order and at any alignment. */
#pragma once

#include <kerna/kerna.h>

bool dtype_is_float(kerna_dtype dtype);
bool dtype_is_integer(kerna_dtype dtype);

/* Its bytes, as the low ones of the result. */
uint64_t element_bits(kerna_dtype dtype, const char *data);
/* For a bool or an integer. A uint64 may wrap. */
int64_t element_integer(kerna_dtype dtype, const char *data);
/* For a float. */
double element_real(kerna_dtype dtype, const char *data);
