/* Stores that go through a kn_stream in scratch. */
#pragma once

#include "kernel/access.h"

/* Once for each kernel, around all of its tasks. */
void kn_open_streams(kn_writer *w, const kn_form *form);
void kn_close_streams(kn_writer *w, const kn_form *form);

/* The points from `low` to `high` along an axis, with all that the loops inside them cover. */
typedef struct kn_run {
    const kn_points *points;
    int axis;
    kn_ref low, high;
    kn_ref vector_range; /* how many points the loop over vectors has in it */
} kn_run;

/* The run's points as the loops inside it see them, whose stores may go to streams or past the cache. */
kn_points kn_points_in_run(kn_writer *w, kn_run run);
/* Sends what the run's loops have stored to the outputs. */
void kn_hand_on_run(kn_writer *w, kn_run run);
