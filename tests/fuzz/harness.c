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

bool succeeded(kerna_status status) {
    if (status != KERNA_OK) require_fit_to_show(kerna_last_error());
    return status == KERNA_OK;
}

static void *allocate_if_small(void *user, size_t bytes, size_t alignment) {
    enum { MOST_BYTES = 1 << 18 };
    (void)user;
    return bytes > MOST_BYTES ? NULL : aligned_alloc(alignment, bytes);
}

static void give_back(void *user, void *memory, size_t bytes) {
    (void)user, (void)bytes;
    free(memory);
}

kerna_options isolated_options(void) {
    kerna_options options = {sizeof options, .threads = 1, .allocator = {allocate_if_small, give_back}};
    options.cache_dir = options.bundles = options.record = "";
    options.log = options.jit = options.perf = -1;
    return options;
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
