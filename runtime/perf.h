#pragma once

#include "runtime/image.h"
#include "support/map.h"

/* Adds a kernel to /tmp/perf-PID.map, where perf looks up code that has no file. Trouble is ignored. */
void kn_perf_name(const kn_loaded *kernel, kn_hash key, const char *program);
