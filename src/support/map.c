/* The map is a table with linear probing. Its capacity is a power of two, and it doubles when three
 * quarters full. */
#include "support/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct kn_map_slot {
    kn_hash key; /* kn_hash_bytes makes `high` odd, so a `high` of 0 marks an empty slot */
    size_t value;
};

kn_hash kn_hash_bytes(const void *bytes, size_t length) {
    XXH128_hash_t hash = XXH3_128bits(bytes, length);
    return (kn_hash){hash.low64, hash.high64 | 1};
}

uint64_t kn_checksum(const void *bytes, size_t length) {
    return XXH3_64bits(bytes, length);
}

/* Returns the key's slot, or the empty slot where it belongs. */
static struct kn_map_slot *find(const kn_map *map, kn_hash key) {
    for (size_t at = key.low;; at++) {
        struct kn_map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key.high || kn_hash_equal(slot->key, key)) return slot;
    }
}

static void grow(kn_arena *arena, kn_map *map) {
    kn_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
    grown.slots = KN_NEW(arena, struct kn_map_slot, grown.capacity);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key.high) *find(&grown, map->slots[i].key) = map->slots[i];
    *map = grown;
}

size_t *kn_map_at(kn_arena *arena, kn_map *map, const void *key, size_t length) {
    if (4 * map->count >= 3 * map->capacity) grow(arena, map);
    kn_hash hash = kn_hash_bytes(key, length);
    struct kn_map_slot *slot = find(map, hash);
    if (!slot->key.high) {
        slot->key = hash;
        map->count++;
    }
    return &slot->value;
}

size_t kn_map_get(const kn_map *map, const void *key, size_t length) {
    return map->capacity ? find(map, kn_hash_bytes(key, length))->value : 0;
}
