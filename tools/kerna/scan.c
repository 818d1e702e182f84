#include "scan.h"

#include <ctype.h>
#include <errno.h>
#include <kerna/kerna.h>
#include <stdlib.h>
#include <string.h>

bool has_extension(const char *path, const char *extension) {
    size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}

static void skip_space(const char **at) {
    while (isspace((unsigned char)**at)) ++*at;
}

static bool scan_character(const char **at, char character) {
    return scan_token(at, (char[]){character, '\0'});
}

bool scan_token(const char **at, const char *token) {
    skip_space(at);
    if (strncmp(*at, token, strlen(token)) != 0) return false;
    *at += strlen(token);
    return true;
}

bool scan_end(const char **at) {
    skip_space(at);
    return **at == '\0';
}

const char *scan_tuple(const char **at, int64_t *items, int *count) {
    _Static_assert(KERNA_MAX_RANK == 32, "the message below names the limit");
    if (!scan_character(at, '(')) return "lacks its opening bracket";
    bool separated = true;
    for (*count = 0; !scan_character(at, ')'); ++*count) {
        if (scan_end(at)) return "lacks its closing bracket";
        char *end = NULL;
        errno = 0;
        int64_t item = strtoll(*at, &end, 10);
        if (!separated || end == *at) return "must be whole numbers separated by commas";
        if (errno) return "has a number that overflows 64 bits";
        if (*count == KERNA_MAX_RANK) return "has more axes than the limit of 32";
        items[*count] = item;
        *at = end + (*end == 'L'); /* as Python 2 wrote long integers */
        separated = scan_character(at, ',');
    }
    return NULL;
}
