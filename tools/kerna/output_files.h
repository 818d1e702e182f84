/* Output goes to temporary files, which take their names only once all are complete. If the command fails or
 * is interrupted before that, they are removed, and existing files stay as they were. */
#pragma once

#include <stdio.h>

/* The caller closes the file. A device, a pipe or "-", which is standard output, is written directly. */
FILE *output_files_open(const char *path) __attribute__((returns_nonnull));
void output_files_commit(void);
