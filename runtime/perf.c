#include "runtime/perf.h"

#include "runtime/files.h"
#include "runtime/fork.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every line so far is kept, for a forked child to write to its own map. The mutex is held only while forks
 * are deferred, so a child always finds it free. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static kn_arena arena;
static kn_text lines;

static void write_lines_from(size_t start) {
    if (start == lines.count) return;
    char path[64];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    /* Anyone can make that name first, so it must be a file of this user's. */
    int file =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return;
    struct stat facts;
    if (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_uid == geteuid())
        kn_append(file, lines.items + start, lines.count - start);
    close(file);
}

static void start_child(void) {
    write_lines_from(0);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, start_child);
}

typedef struct naming {
    kn_loaded *kernel;
    kn_hash key;
    const char *program;
} naming;

static void add_line(void *argument) {
    const naming *n = argument;
    size_t start = lines.count;
    kn_print(&arena, &lines, "%" PRIxPTR " %zx kerna " KN_KEY " %.400s\n", (uintptr_t)n->kernel->pages,
             n->kernel->size, n->key.low, n->program);
    n->kernel->is_named = true;
    write_lines_from(start);
}

void kn_perf_name(kn_loaded *kernel, kn_hash key, const char *program) {
    kn_defer_forks();
    pthread_mutex_lock(&mutex);
    if (!kernel->is_named) kn_try(add_line, &(naming){kernel, key, program});
    pthread_mutex_unlock(&mutex);
    kn_allow_forks();
}
