/* Spreads a kernel's tasks over the host's executor, or else OpenMP's threads. */
#pragma once

#include <kerna/kerna.h>

/* Runs tasks [begin, end). No two threads of one kn_parallel_for have the same `thread`. */
typedef void (*kn_task_runner)(void *work, int thread, int64_t begin, int64_t end);

/* Runs each of `tasks` tasks once, in the standard floating-point mode, with `thread` below `threads`.
 * A range holds at least `grain` tasks, unless there are fewer in all. Each thread starts on the same
 * contiguous share at each call, whose data its cache may still hold, and then helps with the others.
 * Safe from many threads at once, inside a parallel region and in a forked child.
 * A zeroed executor means OpenMP. */
void kn_parallel_for(kerna_executor executor, int threads, int64_t tasks, int64_t grain, kn_task_runner run,
                     void *work);

/* The same for long work, in which `run` polls kn_should_stop and returns early if told to. The result is
 * then KERNA_ERROR_INTERRUPTED. */
kerna_status kn_interruptible_for(kerna_executor executor, int threads, int64_t tasks, int64_t grain,
                                  kn_task_runner run, void *work);
