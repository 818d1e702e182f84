/* Appends calls to a manifest, which other threads and processes may be appending to as well. */
#pragma once

#include <kerna/kerna.h>

typedef struct kn_recorder kn_recorder;

/* Fails at once if the file cannot be written. */
kerna_status kn_recorder_new(const char *path, kn_recorder **recorder);
/* Takes NULL. */
void kn_recorder_free(kn_recorder *recorder);

/* Does nothing if the call's context does not record, or if a line so far gives the same kernels. */
kerna_status kn_record(kerna_call *call);
