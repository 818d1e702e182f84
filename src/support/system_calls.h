/* System calls for which glibc 2.17, the oldest that Kerna supports, has no function. */
#pragma once

#include <linux/memfd.h>
#include <linux/random.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The first thread's id is the process's. In a forked child, that is the thread that forked. */
static inline bool kn_is_first_thread(void) {
    return syscall(SYS_gettid) == getpid();
}

/* Returns a descriptor, or -1 with errno set. */
static inline int kn_open_memory_file(const char *name) {
    return (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC);
}

/* Never waits, so it may fail early in a boot. */
static inline bool kn_fill_randomly(void *bytes, size_t count) {
    return syscall(SYS_getrandom, bytes, count, GRND_NONBLOCK) == (long)count;
}
