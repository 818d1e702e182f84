/* The tokens of specs and .npy headers. Each function skips white space, and moves `at` past what it takes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In any letter case. The extension starts with a dot, and may have more. */
bool has_extension(const char *path, const char *extension);

bool scan_token(const char **at, const char *token);
bool scan_end(const char **at);
/* Letters, digits and underscores, cut to fit. It may be empty. */
void scan_word(const char **at, char *word, size_t size);
/* Up to KERNA_MAX_RANK integers between the two `brackets`. Returns NULL, or what is wrong with them. */
const char *scan_integers(const char **at, const char *brackets, int64_t *items, int *count);
