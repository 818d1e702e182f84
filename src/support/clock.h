/* The clock that times compiles and steps. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Only the difference between two readings has a meaning. */
static inline uint64_t kn_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
