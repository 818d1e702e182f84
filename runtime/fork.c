#include "runtime/fork.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static LIST_HEAD(, kn_lock) locks;
static pthread_mutex_t locks_mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned generation = 1;
static bool forked_before_loading;

static void before_fork(void) {
    pthread_mutex_lock(&locks_mutex);
    for (kn_lock *lock = LIST_FIRST(&locks); lock; lock = LIST_NEXT(lock, link)) kn_lock_acquire(lock);
}

static void release_all(void) {
    for (kn_lock *lock = LIST_FIRST(&locks); lock; lock = LIST_NEXT(lock, link)) kn_lock_release(lock);
    pthread_mutex_unlock(&locks_mutex);
}

static void start_child(void) {
    generation++;
    /* A condition still counts the parent's waiters. */
    for (kn_lock *lock = LIST_FIRST(&locks); lock; lock = LIST_NEXT(lock, link))
        pthread_cond_init(&lock->changed, NULL);
    release_all();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, release_all, start_child);
}

/* The kernel's flags are the seventh field after the command's name, which may itself hold anything. */
static void read_fork_flag(void) {
    enum { FLAGS_FIELD = 7, FORKED_WITHOUT_EXEC = 0x40 };
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file) return;
    char text[256];
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *at = strrchr(text, ')');
    for (int field = 0; at && field < FLAGS_FIELD; field++) at = strchr(at + 1, ' ');
    forked_before_loading = at && (strtoul(at, NULL, 10) & FORKED_WITHOUT_EXEC);
}

unsigned kn_process_generation(void) {
    return generation;
}

bool kn_process_forked(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (generation > 1) return true;
    pthread_once(&once, read_fork_flag);
    return forked_before_loading;
}

void kn_lock_init(kn_lock *lock) {
    pthread_mutex_init(&lock->mutex, NULL);
    pthread_cond_init(&lock->changed, NULL);
    pthread_mutex_lock(&locks_mutex);
    LIST_INSERT_HEAD(&locks, lock, link);
    pthread_mutex_unlock(&locks_mutex);
}

void kn_lock_destroy(kn_lock *lock) {
    pthread_mutex_lock(&locks_mutex);
    LIST_REMOVE(lock, link);
    pthread_mutex_unlock(&locks_mutex);
    pthread_cond_destroy(&lock->changed);
    pthread_mutex_destroy(&lock->mutex);
}
