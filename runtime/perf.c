#include "runtime/perf.h"

#include "runtime/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void kn_perf_name(const kn_loaded *kernel, kn_hash key, const char *program) {
    char path[64], line[512];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    int length = snprintf(line, sizeof line, "%" PRIxPTR " %zx kerna %016" PRIx64 " %.400s\n",
                          (uintptr_t)kernel->pages, kernel->size, key.low, program);
    /* Anyone can make that name first, so it must be a file of this user's. */
    int file =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return;
    struct stat facts;
    if (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_uid == geteuid())
        kn_append(file, line, (size_t)length);
    close(file);
}
