#include "harness.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void report_finding(const char *what, const char *detail) {
    fprintf(stderr, "expected %s: %s\n", what, detail);
    abort();
}

void require_fit_to_show(const char *message) {
    REQUIRE(*message);
    for (const char *at = message; *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\n')
            report_finding("no control character in a message", message);
}

kerna_options isolated_options(void) {
    return (kerna_options){sizeof(kerna_options), .threads = 1, .log = -1, .pool_bytes = -1, .cache_dir = "",
                           .bundles = "",         .record = "", .jit = -1, .perf = -1};
}

const char *file_with(const void *bytes, size_t length) {
    static char path[32];
    static int file = -1;
    if (file < 0) {
        file = memfd_create("input", 0);
        REQUIRE(file >= 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    REQUIRE(ftruncate(file, (off_t)length) == 0 && pwrite(file, bytes, length, 0) == (ssize_t)length);
    return path;
}
