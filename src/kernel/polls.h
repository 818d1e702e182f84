/* A stage looks for an interrupt in the innermost of its loops that may be long. */
#pragma once

#include "kernel/writer.h"

/* At the start of the body of one of the stage's loops: writes a poll, if this loop needs one. */
void kn_write_poll(kn_writer *w, const kn_stage_form *stage, int loop);
