#pragma once

#include "support/arena.h"

enum { KN_MAX_LINE_BYTES = 256 << 20 };

/* The line of a manifest that gives this call's kernels, without a line end. Raises. */
const char *kn_manifest_line(kn_arena *arena, const kerna_call *call);
