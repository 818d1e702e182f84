/* A hash table with a slot for each key. A slot is held while any caller uses its kernel, makes it or waits
 * for it. A slot that nobody holds is idle: its kernel stays loaded until the idle ones pass their limit. The
 * thread that makes a missing kernel first claims its slot, and the others that want it wait for the claim to
 * end. */
#include "runtime/cache.h"

#include "runtime/fork.h"
#include "support/hash_table.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct slot {
    kn_loaded loaded; /* first, so that it leads back to its slot */
    kn_hash_link link;
    size_t holders; /* counting those who make it or wait for it */
    /* The generation of the process in which a thread is making it, or 0. In a forked child, a claim from the
     * parent's generation is ignored, since the thread that made it is gone. */
    unsigned claim;
    TAILQ_ENTRY(slot) idle_link;
} slot;

struct kn_cache {
    kn_lock lock;
    kn_hash_table slots;
    TAILQ_HEAD(, slot) idle; /* the slots with no holder, the least recently used first */
    size_t bytes, idle_bytes, idle_limit;
};

static size_t bytes_of(const slot *slot) {
    size_t page = (size_t)getpagesize();
    return (slot->loaded.size + page - 1) / page * page;
}

static slot *slot_of(kn_hash_link *link) {
    return link ? (slot *)((char *)link - offsetof(slot, link)) : NULL;
}

/* Holds the key's slot, which is empty if it is new. Returns NULL when memory runs out. */
static slot *hold(kn_cache *cache, kn_hash key) {
    slot *found = slot_of(kn_hash_table_find(&cache->slots, key));
    if (!found) {
        found = calloc(1, sizeof *found);
        if (found) found->link.key = key;
        if (!found || kn_hash_table_add(&cache->slots, &found->link) != KERNA_OK) {
            free(found);
            return NULL;
        }
    } else if (!found->holders) {
        TAILQ_REMOVE(&cache->idle, found, idle_link);
        cache->idle_bytes -= bytes_of(found);
    }
    found->holders++;
    return found;
}

static void free_slot(kn_hash_link *link) {
    kn_image_unload(&slot_of(link)->loaded);
    free(slot_of(link));
}

static void discard(kn_cache *cache, slot *slot) {
    kn_hash_table_remove(&cache->slots, &slot->link);
    cache->bytes -= bytes_of(slot);
    free_slot(&slot->link);
}

static void trim(kn_cache *cache, size_t limit) {
    for (slot *oldest = TAILQ_FIRST(&cache->idle), *next; cache->idle_bytes > limit; oldest = next) {
        next = TAILQ_NEXT(oldest, idle_link);
        TAILQ_REMOVE(&cache->idle, oldest, idle_link);
        cache->idle_bytes -= bytes_of(oldest);
        discard(cache, oldest);
    }
}

/* After its last holder, a slot becomes idle, or is discarded if it never got a kernel. */
static void let_go(kn_cache *cache, slot *slot) {
    if (--slot->holders) return;
    if (!slot->loaded.entry) {
        discard(cache, slot);
        return;
    }
    TAILQ_INSERT_TAIL(&cache->idle, slot, idle_link);
    cache->idle_bytes += bytes_of(slot);
    trim(cache, cache->idle_limit);
}

static kerna_status make_and_load(kn_image_maker make, void *work, kn_loaded *loaded) {
    kn_image image = {0};
    kerna_status status = make(work, &image);
    if (status != KERNA_OK) return status;
    status = kn_image_load(&image, loaded);
    free(image.bytes);
    return status;
}

/* Sees that a held slot has its kernel. The caller holds the lock, which is released during a wait and while
 * the kernel is made. */
static kerna_status fill(kn_cache *cache, slot *slot, kn_image_maker make, void *work) {
    while (slot->claim == kn_process_generation()) kn_lock_wait(&cache->lock);
    if (slot->loaded.entry) return KERNA_OK;
    slot->claim = kn_process_generation();
    kn_lock_release(&cache->lock);

    kn_loaded loaded = {0};
    kerna_status status = make_and_load(make, work, &loaded);

    kn_lock_acquire(&cache->lock);
    if (status == KERNA_OK) slot->loaded = loaded;
    cache->bytes += bytes_of(slot);
    slot->claim = 0;
    kn_lock_wake_all(&cache->lock);
    return status;
}

kn_cache *kn_cache_new(size_t idle_limit) {
    kn_cache *cache = calloc(1, sizeof *cache);
    if (!cache) return NULL;
    kn_lock_init(&cache->lock);
    TAILQ_INIT(&cache->idle);
    cache->idle_limit = idle_limit;
    return cache;
}

void kn_cache_free(kn_cache *cache) {
    if (!cache) return;
    /* In a forked child, this includes what the parent's other threads held. */
    kn_hash_table_visit(&cache->slots, free_slot);
    kn_hash_table_free(&cache->slots);
    kn_lock_destroy(&cache->lock);
    free(cache);
}

kerna_status kn_cache_take(kn_cache *cache, kn_hash key, kn_image_maker make, void *work,
                           const kn_loaded **kernel) {
    kn_lock_acquire(&cache->lock);
    slot *slot = hold(cache, key);
    kerna_status status = slot ? fill(cache, slot, make, work) : kn_fail_memory(sizeof *slot);
    *kernel = slot && status == KERNA_OK ? &slot->loaded : NULL;
    if (slot && status != KERNA_OK) let_go(cache, slot);
    kn_lock_release(&cache->lock);
    return status;
}

void kn_cache_give(kn_cache *cache, const kn_loaded *kernel) {
    kn_lock_acquire(&cache->lock);
    let_go(cache, (slot *)kernel);
    kn_lock_release(&cache->lock);
}

size_t kn_cache_bytes(kn_cache *cache) {
    kn_lock_acquire(&cache->lock);
    size_t bytes = cache->bytes;
    kn_lock_release(&cache->lock);
    return bytes;
}
