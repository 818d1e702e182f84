/* Stopping long work. The work polls often, which costs almost nothing, and ten times a second a poll asks
 * the host through its kerna_interrupt. Once the host says to stop, a watch passes that on to every thread of
 * the work. */
#pragma once

#include <kerna/kerna.h>
#include <pthread.h>
#include <stdatomic.h>

/* The most work to do between two polls. It is some milliseconds, which leaves room for an estimate that is a
 * hundred times too low. */
enum { KN_POLL_CYCLES = 1 << 24 };

/* What the threads of one piece of work share. */
typedef struct kn_watch {
    kerna_interrupt interrupt;
    pthread_t caller;
    bool any_thread_asks; /* and not only the caller */
    atomic_bool is_stopped;
} kn_watch;

/* With this thread as the caller, and its kerna_interrupt. */
kn_watch kn_watch_new(bool any_thread_asks);
/* Has this thread's polls go to `watch`, which may be NULL. Returns the one that they went to. */
kn_watch *kn_watch_enter(kn_watch *watch);
/* KERNA_ERROR_INTERRUPTED if a poll has said to stop. */
kerna_status kn_watch_status(const kn_watch *watch);

/* The poll, which takes a few nanoseconds. It may call the host. Outside a watch it is always false. */
bool kn_should_stop(void);
/* One poll, for work on the calling thread that is in no watch. */
kerna_status kn_check_interrupt(void);
