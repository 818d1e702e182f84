/* The tokens of .npy headers. Each function skips white space, and moves `at` past what it takes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In any letter case. The extension starts with a dot, and may have more. */
bool has_extension(const char *path, const char *extension);

bool scan_token(const char **at, const char *token);
bool scan_end(const char **at);
/* Up to KERNA_MAX_RANK integers in round brackets. Returns NULL, or what is wrong with them. */
const char *scan_tuple(const char **at, int64_t *items, int *count);
