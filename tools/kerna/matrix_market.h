/* Matrix Market text files: a banner, comments, a line of sizes, and a line for each entry. */
#pragma once

#include "array.h"

#include <stdio.h>

/* A coordinate file gives a CSR matrix, and an array file a dense one. A failure names `path`. */
void matrix_market_read(FILE *file, const char *path, kerna_context *context, array *array);
/* The array has at most two axes, and a vector is a column. On failure, errno tells why. */
bool matrix_market_write(FILE *file, const array *array);
