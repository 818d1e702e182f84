/* Finds the kernels of a line with ranges, by planning the call at every point. Sampling would not do: a plan
 * may change at any size, and change back at the next. */
#pragma once

#include "deploy/entry.h"
#include "execute/store.h"

#include <kerna/deploy.h>

typedef struct kn_sweep_request {
    const kn_entry *entry;
    unsigned targets; /* a bit for each */
    /* Gets each kernel at least once, on the calling thread. It may raise, and must copy the form to keep it.
     */
    void (*take)(void *work, kn_image_source source);
    void *work;
    kerna_progress progress; /* counts points; may be NULL */
    void *user;
} kn_sweep_request;

/* Plans on the threads of the program's context. A point at which the call is refused needs no kernels, and
 * is passed over. The sweep fails if all points are so, or if a spec or a dtype is wrong at any. The message
 * then starts with the entry's `where`, and names the point. */
kerna_status kn_sweep(const kn_sweep_request *request);
