/* Saves outputs in the format that their paths and their kinds call for. */
#pragma once

#include "array.h"

typedef struct saved {
    const char *name, *path;
    array *array;
} saved;

/* Before the run: refuses what a format cannot hold, and may change an output's strides to suit it. It
 * reorders the list, so that the dense outputs which share an .npz archive are together. */
void save_prepare(saved *outputs, size_t count);
/* The files take their names at output_files_commit. */
void save(const saved *outputs, size_t count);
