/* The kernels loaded in memory, by key. Safe from many threads at once and across fork. */
#pragma once

#include "runtime/image.h"
#include "support/map.h"

typedef struct kn_cache kn_cache;

/* On success the cache frees image->bytes. It returns its failure, and never raises one. */
typedef kerna_status (*kn_image_maker)(void *work, kn_image *image);

/* `idle_limit` bounds the bytes of the kernels that nobody holds. Returns NULL when memory runs out. */
kn_cache *kn_cache_new(size_t idle_limit);
/* Every kernel must have been given back. Takes NULL. */
void kn_cache_free(kn_cache *cache);

/* Finds a kernel, which stays loaded until it is given back. On a miss it calls `make` and loads the image,
 * outside any lock, while other callers of that key wait. A failure is not kept: the next caller retries. */
kerna_status kn_cache_take(kn_cache *cache, kn_hash key, kn_image_maker make, void *work,
                           const kn_loaded **kernel);
void kn_cache_give(kn_cache *cache, const kn_loaded *kernel);
/* The memory that all loaded kernels take, in whole pages. */
size_t kn_cache_bytes(kn_cache *cache);
