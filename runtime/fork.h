/* Safety across fork. A child has only the thread that forked, so it must never wait for a lock or a result
 * that another of the parent's threads had in hand. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

/* A number that differs between a process and every child that it forks, and is never 0. State that is
 * stamped with it is seen to be stale in a child. */
unsigned kn_process_generation(void);
/* Whether this process forked without exec, even before the library was loaded. True if it cannot tell. */
bool kn_process_forked(void);

/* A fork waits while any thread is between these two. They are for code whose locks and one-time set-up Kerna
 * cannot mend in the child, such as the loader and LLVM. Many threads may be between them at once. They do
 * not nest, and are not for a thread that holds a kn_lock or will call the host, which may be the one to
 * fork. */
void kn_defer_forks(void);
void kn_allow_forks(void);

/* A mutex and its condition. A fork waits until no other thread holds it, so the child finds it free and
 * its data whole. A thread that holds one must not acquire, set up or destroy another. */
typedef struct kn_lock {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    LIST_ENTRY(kn_lock) link;
} kn_lock;

void kn_lock_init(kn_lock *lock);
void kn_lock_destroy(kn_lock *lock);

static inline void kn_lock_acquire(kn_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

static inline void kn_lock_release(kn_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

/* Lets go of the lock while it waits. It may return early. */
static inline void kn_lock_wait(kn_lock *lock) {
    pthread_cond_wait(&lock->changed, &lock->mutex);
}

void kn_lock_wait_at_most(kn_lock *lock, int milliseconds);

static inline void kn_lock_wake_all(kn_lock *lock) {
    pthread_cond_broadcast(&lock->changed);
}
