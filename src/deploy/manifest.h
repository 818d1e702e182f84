#pragma once

#include "support/arena.h"

#include <kerna/deploy.h>

typedef struct kn_found_line {
    const char *text;
    const char *where; /* "NAME: line NUMBER" */
} kn_found_line;

/* Finds a line as kerna_line_read does, and reads no further than it must. The result lies in the arena. */
kerna_status kn_find_line(kn_arena *arena, const kerna_manifest *manifest, size_t number,
                          kn_found_line *found);
/* Replaces the control characters in this thread's message, which may quote a manifest. */
void kn_clean_message(kerna_status status);
