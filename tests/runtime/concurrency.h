/* Runs a test's steps on other threads and in other processes. */
#pragma once

#include "tests/support/suite.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

static inline pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

static inline void run_on_threads(int count, void *(*body)(void *), void *argument) {
    pthread_t threads[count];
    for (int i = 0; i < count; i++) threads[i] = start_thread(body, argument);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

/* Whether `body` returns true in a forked child. If it hangs, the test's timeout ends both. */
static inline bool holds_in_child(bool (*body)(void *), void *argument) {
    pid_t child = fork();
    if (child == 0) _exit(body(argument) ? 0 : 1);
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}
