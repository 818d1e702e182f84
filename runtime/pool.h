/* Keeps large freed buffers for reuse, since their page faults would cost more than most kernels.
 * Safe from many threads at once and across fork. */
#pragma once

#include <kerna/kerna.h>

/* Smaller buffers come from malloc and are never kept. */
enum { KN_POOL_MIN_BYTES = 128 * 1024 };

typedef struct kn_pool kn_pool;

/* `limit` bounds the idle bytes. Returns NULL when memory runs out. */
kn_pool *kn_pool_new(size_t limit);
/* A pool that keeps nothing, and gets every buffer from the host's allocator. */
kn_pool *kn_pool_over(kerna_allocator allocator);
/* Buffers that are still out stay valid, and go to the system when given back. Takes NULL. */
void kn_pool_release(kn_pool *pool);

/* Uninitialized memory aligned to 64 bytes, even for 0 bytes, or NULL. Sets no error message. */
void *kn_pool_take(kn_pool *pool, size_t bytes);
/* From now on, `buffer` is given back when `owner` is, and not by itself. */
void kn_pool_attach(void *owner, void *buffer);
/* Takes NULL. */
void kn_pool_give(void *buffer);

void kn_pool_limit(kn_pool *pool, size_t bytes);
/* Returns every idle buffer to the system. */
void kn_pool_empty(kn_pool *pool);
/* Unmaps the oldest idle buffers, until at most `keep` bytes are idle. */
void kn_pool_trim(kn_pool *pool, size_t keep);
size_t kn_pool_idle_bytes(kn_pool *pool);
