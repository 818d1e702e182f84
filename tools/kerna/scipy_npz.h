/* The archives of scipy.sparse.save_npz. */
#pragma once

#include "array.h"

#include <stdio.h>

/* CSR and CSC stay as they are, and COO, DIA and BSR become CSR. */
void scipy_npz_read(const char *path, kerna_context *context, array *array);
/* On failure, errno tells why. */
bool scipy_npz_write(FILE *file, const array *array);
