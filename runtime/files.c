#include "runtime/files.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool passes_size_limit(int file, size_t length) {
    struct rlimit limit;
    struct stat facts;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) &&
           (size_t)facts.st_size + length > limit.rlim_cur;
}

bool kn_append(int file, const void *bytes, size_t length) {
    if (passes_size_limit(file, length)) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(file, (const char *)bytes + done, length - done));
        if (count < 0) return false;
        done += (size_t)count;
    }
    return true;
}

char *kn_absolute_path(const char *path) {
    if (path[0] == '/') return strdup(path);
    char here[PATH_MAX], *whole = NULL;
    return getcwd(here, sizeof here) && asprintf(&whole, "%s/%s", here, path) >= 0 ? whole : NULL;
}
