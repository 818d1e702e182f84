/* Threads of Kerna's own, for the work that OpenMP cannot take; openmp.c says when. They start when first
 * needed, serve every caller in the process, and never end. */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* Calls work(argument, 0) here, and offers each other index below `count` to an idle member. An offer is
 * withdrawn if no member has taken it by the time that call returns, so the pieces must share the work out
 * among themselves. */
void kn_crew_run(int count, void (*work)(void *argument, int index), void *argument);

/* False if OMP_WAIT_POLICY has idle threads sleep at once, which the crew obeys as OpenMP does. */
bool kn_threads_spin(void);

/* OMP_PROC_BIND pins a thread to one place, and a thread that it starts would inherit that. If threads are
 * pinned, this gives the CPUs of all places, and returns true. kn_start_openmp must have succeeded. */
bool kn_find_all_places(cpu_set_t *cpus);
