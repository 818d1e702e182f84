/* NumPy's .npz files: zip archives of .npy files. Members go by their names without ".npy". */
#pragma once

#include "array.h"

#include <stdio.h>

typedef struct npz {
    struct zip *zip;
    const char *path;
} npz;

npz npz_open(const char *path);
void npz_close(npz archive);
bool npz_is_empty(npz archive);
bool npz_has(npz archive, const char *name);
/* The names of the members that are .npy files, as "a, b", cut short if there are many. The caller frees it.
 */
char *npz_list(npz archive, size_t *count);
/* Reads a member's header alone, and checks it against the size that the archive lists. */
array npz_read_layout(npz archive, const char *name);
/* Goes on to read the elements for that layout into new memory. */
void npz_load_elements(npz archive, const char *name, kerna_context *context, array *array);
/* Does both. */
array npz_read(npz archive, const char *name, kerna_context *context);
/* Reads a member that holds one short ASCII string. Returns false if its dtype is not a string's. */
bool npz_read_text(npz archive, const char *name, char *text, size_t size);

typedef struct npz_member {
    const char *name;
    const char *text; /* a string, or NULL for the array */
    array array;      /* as for npy_write */
} npz_member;

/* On failure, errno tells why. */
bool npz_write(FILE *file, const npz_member *members, size_t count);
