/* Reads a variable that lists settings, as in "tiles=off, run_bytes = 64". */
#pragma once

#include "support/arena.h"

typedef struct kn_setting {
    const char *name;
    const char *value; /* NULL if the name stands alone */
} kn_setting;

typedef KN_LIST(kn_setting) kn_settings;

/* Raises if a name has several values. `variable` is for that message. */
kn_settings kn_split_settings(kn_arena *arena, const char *variable, const char *text);
/* Raises if it has none. */
const char *kn_setting_value(const char *variable, kn_setting setting);
