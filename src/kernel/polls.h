/* A stage *polls*, or looks for an interrupt, in the innermost of its loops that may be long. */
#pragma once

#include "kernel/writer.h"

/* How many runs of the stage's body a poll in this loop stands for, or 0 if the loop needs no poll. */
int64_t kn_runs_per_poll(const kn_stage_form *stage, int loop);
/* Writes nothing for 0 runs. */
void kn_write_poll(kn_writer *w, int64_t runs);
