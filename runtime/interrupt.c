#include "runtime/interrupt.h"

#include "support/stack.h"

#include <time.h>

/* To answer may take the host a while: Python must wait for its lock. */
enum { MILLISECONDS_BETWEEN_ASKS = 100 };

static _Thread_local kerna_interrupt own_interrupt;
static _Thread_local kn_watch *own_watch;
static _Thread_local int64_t next_ask;

kerna_interrupt kerna_set_interrupt(kerna_interrupt interrupt) {
    kerna_interrupt earlier = own_interrupt;
    own_interrupt = interrupt;
    return earlier;
}

kn_watch kn_watch_new(bool any_thread_asks) {
    return (kn_watch){own_interrupt, pthread_self(), any_thread_asks};
}

kn_watch *kn_watch_enter(kn_watch *watch) {
    kn_watch *earlier = own_watch;
    own_watch = watch;
    return earlier;
}

kerna_status kn_watch_status(const kn_watch *watch) {
    return watch->is_stopped ? kn_fail(KERNA_ERROR_INTERRUPTED, "the call was interrupted") : KERNA_OK;
}

static int64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_time_to_ask(const kn_watch *watch) {
    if (!watch->interrupt.is_requested) return false;
    return (watch->any_thread_asks || pthread_equal(watch->caller, pthread_self())) &&
           milliseconds() >= next_ask;
}

/* The host may call Kerna from its function. Such a call must not see this one's interrupt or watch, so both
 * are set aside meanwhile. */
static kerna_status ask(void *argument) {
    kn_watch *watch = argument;
    kerna_interrupt interrupt = kerna_set_interrupt((kerna_interrupt){0});
    kn_watch *entered = kn_watch_enter(NULL);
    if (watch->interrupt.is_requested(watch->interrupt.user)) watch->is_stopped = true;
    kn_watch_enter(entered);
    kerna_set_interrupt(interrupt);
    next_ask = milliseconds() + MILLISECONDS_BETWEEN_ASKS;
    return KERNA_OK;
}

bool kn_should_stop(void) {
    kn_watch *watch = own_watch;
    if (!watch) return false;
    if (!watch->is_stopped && is_time_to_ask(watch)) kn_on_own_stack(ask, watch);
    return watch->is_stopped;
}

kerna_status kn_check_interrupt(void) {
    kn_watch watch = kn_watch_new(false);
    if (is_time_to_ask(&watch)) kn_on_own_stack(ask, &watch);
    return kn_watch_status(&watch);
}
