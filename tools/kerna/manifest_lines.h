/* Splits a manifest into lines. A line that no call could fill is refused as it is read, so that an endless
 * one takes bounded time and memory. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Starts zeroed, and serves one line after another. The caller frees `text`. */
typedef struct manifest_line {
    char *text; /* ends in a NUL */
    size_t length, room;
} manifest_line;

/* A line ends in LF, CRLF or CR. Returns false at the end of the file. A failure starts with `where`. */
bool manifest_line_read(FILE *file, const char *where, manifest_line *line);
