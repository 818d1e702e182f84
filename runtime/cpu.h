/* What this machine can run, and how much of it the process may use. */
#pragma once

#include "runtime/abi.h"

#include <kerna/kerna.h>

enum { KN_MAX_THREADS = 1024 };

const char *kn_target_name(kn_target target);
bool kn_target_from_name(const char *name, kn_target *target);
/* The same, with an error message for an unknown name. */
kerna_status kn_parse_target(const char *name, kn_target *target);
bool kn_cpu_runs(kn_target target);
/* Whether this CPU runs KN_NODE_VNNI as it is emitted for the target. */
bool kn_cpu_has_vnni(kn_target target);
/* Whether some CPU that runs this build of the library runs the target. */
bool kn_is_own_architecture(kn_target target);
/* The best target that this CPU runs. One that is too old for any gets x86-64-v2, so ask kn_cpu_runs. */
kn_target kn_best_target(void);

/* OMP_NUM_THREADS, else the lesser of CPU affinity and cgroup quota: from 1 to KN_MAX_THREADS. */
int kn_default_threads(void);
