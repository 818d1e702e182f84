/* The archives of scipy.sparse.save_npz. */
#pragma once

#include "npz.h"

#include <stdio.h>

bool scipy_npz_is_matrix(npz archive);
/* CSR and CSC stay as they are, and COO, DIA and BSR become CSR. */
void scipy_npz_read(npz archive, kerna_context *context, array *array);
/* On failure, errno tells why. */
bool scipy_npz_write(FILE *file, const array *array);
