#include "output_files.h"

#include "fail.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct pending {
    char *temporary, *destination;
    struct pending *next;
} pending;

/* A signal handler reads the list from any thread, so an entry is whole before it joins, and never leaves. */
static pending *_Atomic pending_files;

static void remove_temporaries(void) {
    for (const pending *file = pending_files; file; file = file->next) unlink(file->temporary);
}

static void leave_on_signal(int number) {
    remove_temporaries();
    signal(number, SIG_DFL);
    raise(number);
}

static void clean_up_on_leaving(void) {
    const int fatal[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (signal(fatal[i], leave_on_signal) == SIG_IGN) signal(fatal[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails with a reason */
    atexit(remove_temporaries);
}

static _Noreturn void fail_writing(const char *path) {
    fail("cannot write %s: %m", path);
}

/* The absolute path of a file that need not exist, with links followed. */
static char *resolve(const char *path) {
    char *resolved = realpath(path, NULL);
    if (resolved) return resolved;
    if (errno != ENOENT) fail_writing(path);
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char *given_folder = format_text("%.*s.", (int)(name - path), path);
    char *folder = realpath(given_folder, NULL);
    if (!folder) fail_writing(path);
    resolved = format_text("%s/%s", folder, name);
    free(folder);
    free(given_folder);
    return resolved;
}

static FILE *open_temporary(const char *path, mode_t mode) {
    char *destination = resolve(path);
    for (const pending *other = pending_files; other; other = other->next)
        if (strcmp(other->destination, destination) == 0) fail("two outputs go to %s", path);
    if (!pending_files) clean_up_on_leaving();
    char *temporary =
        format_text("%.*s/.kerna-XXXXXX", (int)(strrchr(destination, '/') - destination), destination);
    pending *file = allocate(1, sizeof *file);
    *file = (pending){temporary, destination, pending_files};
    int descriptor = mkstemp(temporary);
    if (descriptor < 0) fail_writing(path);
    pending_files = file;
    fchmod(descriptor, mode); /* some file systems have no modes */
    return fdopen(descriptor, "wb");
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static FILE *duplicate_stdout(void) {
    int descriptor = dup(STDOUT_FILENO);
    return descriptor < 0 ? NULL : fdopen(descriptor, "wb");
}

FILE *output_files_open(const char *path) {
    struct stat existing;
    FILE *file = NULL;
    if (strcmp(path, "-") == 0)
        file = duplicate_stdout();
    else if (stat(path, &existing) != 0)
        file = open_temporary(path, new_file_mode());
    else if (!S_ISREG(existing.st_mode))
        file = fopen(path, "wb");
    else if (access(path, W_OK) == 0)
        file = open_temporary(path, existing.st_mode & ACCESSPERMS);
    if (!file) fail_writing(path);
    return file;
}

void output_files_commit(void) {
    for (const pending *file = pending_files; file; file = file->next)
        if (rename(file->temporary, file->destination) != 0) fail_writing(file->destination);
}
