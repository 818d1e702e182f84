#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Appends all of the bytes, or returns false with errno set. A file size limit is an error, not a signal. */
bool kn_append(int file, const void *bytes, size_t length);
/* The path as seen from the present working folder, so that a later chdir does no harm. Free it. Returns NULL
 * with errno set on failure. */
char *kn_absolute_path(const char *path);
