/* The kernels loaded in memory, by key. Safe from many threads at once and across fork. */
#pragma once

#include "runtime/image.h"
#include "support/map.h"

typedef struct kn_cache kn_cache;

/* On success the cache frees image->bytes. It returns its failure, and never raises one. */
typedef kerna_status (*kn_image_maker)(void *work, kn_image *image);

/* Returns NULL when memory runs out. */
kn_cache *kn_cache_new(void);
/* Unloads every kernel. Takes NULL. */
void kn_cache_free(kn_cache *cache);

/* Finds a kernel, which lives as long as the cache. On a miss it calls `make` and loads the image, outside
 * any lock, while other callers of that key wait. A failure is not kept: the next caller tries again. */
kerna_status kn_cache_get(kn_cache *cache, kn_hash key, kn_image_maker make, void *work,
                          kn_kernel_entry *entry);
