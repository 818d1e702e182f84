/* A hash map from byte strings to size_t, allocated in an arena. It stores a 128-bit hash in place of each
 * key, so a key need not outlive the call. Keys with equal hashes are taken to be equal. */
#pragma once

#include "support/arena.h"

typedef struct kn_hash {
    uint64_t low, high;
} kn_hash;

kn_hash kn_hash_bytes(const void *bytes, size_t length);
/* The 64-bit XXH3 hash. Files store it, so it must not change. */
uint64_t kn_checksum(const void *bytes, size_t length);

static inline bool kn_hash_equal(kn_hash a, kn_hash b) {
    return a.low == b.low && a.high == b.high;
}

/* Combines a hash with more bytes, to hash data that comes in pieces. */
static inline kn_hash kn_hash_extend(kn_hash hash, const void *bytes, size_t length) {
    kn_hash both[] = {hash, kn_hash_bytes(bytes, length)};
    return kn_hash_bytes(both, sizeof both);
}

/* A zeroed kn_map is empty. */
typedef struct kn_map {
    struct kn_map_slot *slots;
    size_t count, capacity;
} kn_map;

/* The key's value, which is 0 for a new key. The pointer is valid until the next kn_map_at. */
size_t *kn_map_at(kn_arena *arena, kn_map *map, const void *key, size_t length);
/* The key's value, or 0 if it is absent. */
size_t kn_map_get(const kn_map *map, const void *key, size_t length);
