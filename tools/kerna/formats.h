/* The file formats that the command knows, by name. */
#pragma once

#include <stdbool.h>

#define KNOWN_EXTENSIONS ".npy, .npz, .mtx and .mtx.gz"

/* Whether the text ends in one of the known extensions. */
bool is_file_name(const char *text);
/* Fails for a file whose contents are in none of the formats, and lists them. */
_Noreturn void refuse_format(const char *path);
