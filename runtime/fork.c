#include "runtime/fork.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Guards the list of all locks, the number of threads that defer forks, and the number of forks that wait. */
static kn_lock registry = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
static LIST_HEAD(, kn_lock) locks;
static int deferrals, waiting_forks;

static unsigned generation = 1;
static bool forked_before_loading = true;

/* Waits until no thread defers forks, and then takes every lock, so that no data is half changed in the
 * child. */
static void before_fork(void) {
    kn_lock_acquire(&registry);
    waiting_forks++;
    while (deferrals) kn_lock_wait(&registry);
    waiting_forks--;
    kn_lock_wake_all(&registry);
    for (kn_lock *lock = LIST_FIRST(&locks); lock; lock = LIST_NEXT(lock, link)) kn_lock_acquire(lock);
}

static void release_all(void) {
    for (kn_lock *lock = LIST_FIRST(&locks); lock; lock = LIST_NEXT(lock, link)) kn_lock_release(lock);
    kn_lock_release(&registry);
}

/* A timed wait must not notice a change of the date. */
static void start_condition(kn_lock *lock) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&lock->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void start_child(void) {
    generation++;
    waiting_forks = 0;
    /* A condition still counts the parent's waiters. */
    start_condition(&registry);
    for (kn_lock *lock = LIST_FIRST(&locks); lock; lock = LIST_NEXT(lock, link)) start_condition(lock);
    release_all();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, release_all, start_child);
}

/* The handlers above miss a fork that came before the library was loaded, but Linux notes it in the process's
 * flags. Those are the seventh field after the command's name, which is in brackets and may itself hold
 * anything. */
static void read_fork_flag(void) {
    enum { FLAGS_FIELD = 7, FORKED_WITHOUT_EXEC = 0x40 };
    int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    char text[256] = "";
    const char *at = read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(file);
    for (int field = 0; at && field < FLAGS_FIELD; field++) at = strchr(at + 1, ' ');
    if (at) forked_before_loading = strtoul(at, NULL, 10) & FORKED_WITHOUT_EXEC;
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

/* A fork that is waiting goes first, or threads that take turns would hold it off forever. */
void kn_defer_forks(void) {
    kn_lock_acquire(&registry);
    while (waiting_forks) kn_lock_wait(&registry);
    deferrals++;
    kn_lock_release(&registry);
}

void kn_allow_forks(void) {
    kn_lock_acquire(&registry);
    if (--deferrals == 0) kn_lock_wake_all(&registry);
    kn_lock_release(&registry);
}

void kn_lock_init(kn_lock *lock) {
    pthread_mutex_init(&lock->mutex, NULL);
    start_condition(lock);
    kn_lock_acquire(&registry);
    LIST_INSERT_HEAD(&locks, lock, link);
    kn_lock_release(&registry);
}

void kn_lock_destroy(kn_lock *lock) {
    kn_lock_acquire(&registry);
    LIST_REMOVE(lock, link);
    kn_lock_release(&registry);
    pthread_cond_destroy(&lock->changed);
    pthread_mutex_destroy(&lock->mutex);
}

void kn_lock_wait_at_most(kn_lock *lock, int milliseconds) {
    enum { BILLION = 1000000000 };
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    long nanoseconds = end.tv_nsec + milliseconds * 1000000L;
    end = (struct timespec){end.tv_sec + nanoseconds / BILLION, nanoseconds % BILLION};
    pthread_cond_timedwait(&lock->changed, &lock->mutex, &end);
}
