/* NumPy's .npy files: a magic string, a version, the header's length, the header and the elements. */
#pragma once

#include "array.h"

#include <stdio.h>

/* Reads up to the elements, and sets the array's layout. A failure names `path`. */
void npy_read_layout(FILE *file, const char *path, array *array);
/* The same, for a stream that is known to hold `size` bytes. */
void npy_read_sized_layout(FILE *file, const char *path, uint64_t size, array *array);
/* Goes on to give the array its elements. A large regular file is mapped, and anything else is read. */
void npy_load_elements(FILE *file, const char *path, kerna_context *context, array *array);
/* Reads a whole file that holds one ASCII string, as bytes or as Unicode, cut to fit. Returns false if
 * its dtype is not a string's. */
bool npy_read_text(FILE *file, const char *path, char *text, size_t size);

/* What comes before the elements of an array or the bytes of a string. The caller frees it. */
char *npy_start(const array *array, size_t *length);
char *npy_text_start(const char *text, size_t *length);
/* The array is dense in either order, and not bfloat16. On failure, errno tells why. */
bool npy_write(FILE *file, const array *array);
