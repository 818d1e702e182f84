/* Saves an output in the format that its path and its kind call for. */
#pragma once

#include "array.h"

/* Before the run: refuses what the format cannot hold, and may change the output's strides to suit it. */
void save_prepare(array *output, const char *name, const char *path);
/* The file takes its name at output_files_commit. */
void save(const array *output, const char *path);
