#pragma once

#include "runtime/image.h"
#include "support/map.h"

#include <inttypes.h>

/* How people see a kernel's key: printf's format for its `low` half. */
#define KN_KEY "%016" PRIx64

/* Adds a kernel to /tmp/perf-PID.map, where perf looks up code that has no file, unless it is there already.
 * A child that forks later starts its own map with the same names. Trouble is ignored. */
void kn_perf_name(kn_loaded *kernel, kn_hash key, const char *program);
