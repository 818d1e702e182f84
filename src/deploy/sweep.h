/* Finds the kernels of a line with ranges, by planning the call at every point. Sampling would not do: a plan
 * may change at any size, and change back at the next. */
#pragma once

#include "deploy/entry.h"
#include "execute/store.h"

/* The source's form lasts only until this returns. It may raise. */
typedef void (*kn_kernel_taker)(void *work, kn_image_source source);

/* Plans on the threads of the program's context, for each target whose bit is set. Then it hands each kernel
 * to `take` on the calling thread, at least once.
 *
 * A point at which the call is refused needs no kernels, and is passed over. It fails if all points are so,
 * or if a spec is wrong at any. The message starts with the entry's `where`, and names the first such point.
 */
kerna_status kn_sweep(const kn_entry *entry, unsigned targets, kn_kernel_taker take, void *work);
