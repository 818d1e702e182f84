#include "runtime/cache.h"

#include "runtime/fork.h"

#include <stdlib.h>

typedef struct slot {
    kn_loaded loaded;
    /* The generation of the process in which a thread is making it, or 0. A parent's claim is void. */
    unsigned claim;
    struct slot *previous;
} slot;

struct kn_cache {
    kn_lock lock;
    kn_arena arena;
    kn_map slots; /* from a key to its slot's address */
    slot *newest;
};

typedef struct lookup {
    kn_cache *cache;
    kn_hash key;
    slot *found;
} lookup;

static void find_or_add(void *argument) {
    lookup *lookup = argument;
    kn_cache *cache = lookup->cache;
    size_t *address = kn_map_at(&cache->arena, &cache->slots, &lookup->key, sizeof lookup->key);
    if (!*address) {
        slot *added = KN_NEW(&cache->arena, slot, 1);
        added->previous = cache->newest;
        cache->newest = added;
        *address = (uintptr_t)added;
    }
    lookup->found = (slot *)*address;
}

static kerna_status make_and_load(kn_image_maker make, void *work, kn_loaded *loaded) {
    kn_image image = {0};
    kerna_status status = make(work, &image);
    if (status != KERNA_OK) return status;
    status = kn_image_load(&image, loaded);
    free(image.bytes);
    return status;
}

/* Called with the lock held, which it lets go of meanwhile. */
static kerna_status fill(kn_cache *cache, slot *slot, kn_image_maker make, void *work) {
    while (slot->claim == kn_process_generation()) kn_lock_wait(&cache->lock);
    if (slot->loaded.entry) return KERNA_OK;
    slot->claim = kn_process_generation();
    kn_lock_release(&cache->lock);

    kn_loaded loaded = {0};
    kerna_status status = make_and_load(make, work, &loaded);

    kn_lock_acquire(&cache->lock);
    if (status == KERNA_OK) slot->loaded = loaded;
    slot->claim = 0;
    kn_lock_wake_all(&cache->lock);
    return status;
}

kn_cache *kn_cache_new(void) {
    kn_cache *cache = calloc(1, sizeof *cache);
    if (cache) kn_lock_init(&cache->lock);
    return cache;
}

void kn_cache_free(kn_cache *cache) {
    if (!cache) return;
    for (slot *slot = cache->newest; slot; slot = slot->previous) kn_image_unload(&slot->loaded);
    kn_arena_free(&cache->arena);
    kn_lock_destroy(&cache->lock);
    free(cache);
}

kerna_status kn_cache_get(kn_cache *cache, kn_hash key, kn_image_maker make, void *work,
                          kn_kernel_entry *entry) {
    lookup lookup = {.cache = cache, .key = key};
    kn_lock_acquire(&cache->lock);
    kerna_status status = kn_try(find_or_add, &lookup);
    if (status == KERNA_OK) status = fill(cache, lookup.found, make, work);
    if (status == KERNA_OK) *entry = lookup.found->loaded.entry;
    kn_lock_release(&cache->lock);
    return status;
}
