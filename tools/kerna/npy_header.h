/* The header of a .npy file, a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */
#pragma once

#include "array.h"

/* Sets the array's dtype, shape, strides and byte order. A failure names `path`. */
void npy_header_parse(const char *text, const char *path, array *array);
/* For a dense array in either order. The caller frees the text. */
char *npy_header_format(const array *array);
/* Whether the header's dtype is that of strings, which npy_header_parse refuses. */
bool npy_header_is_text(const char *text);
