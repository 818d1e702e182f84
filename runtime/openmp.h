/* Shares OpenMP's threads with the host, and leaves them fit for its use. */
#pragma once

#include <stdbool.h>

/* Call this before any use of OpenMP, in the standard floating-point mode. It returns false if OpenMP must be
 * left alone: in a child that was forked while OpenMP was starting, where it may be half set up, and late in
 * `exit`. */
bool kn_start_openmp(void);

/* The first count in OMP_NUM_THREADS, or a number below 1. */
long kn_openmp_variable(void);
/* `threads`, or fewer if the host has asked that of OpenMP for this thread, by omp_set_num_threads. */
int kn_within_openmp_limit(int threads);

/* Calls work(argument, 0) here, and as many of the other indices below `count` as it can on other threads.
 * `count` is at most `threads`, which is the size of the team if OpenMP runs them. */
void kn_run_team(int threads, int count, void (*work)(void *argument, int index), void *argument);
