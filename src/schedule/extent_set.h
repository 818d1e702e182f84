/* A set of extents, of a fixed size. Extents that differ by a multiple of KN_EXTENT_CLASSES count as one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { KN_EXTENT_CLASSES = 512, KN_EXTENT_WORDS = KN_EXTENT_CLASSES / 64 };

typedef struct kn_extent_set {
    uint64_t words[KN_EXTENT_WORDS];
} kn_extent_set;

static inline void kn_add_extent(kn_extent_set *set, int64_t extent) {
    set->words[(uint64_t)extent / 64 % KN_EXTENT_WORDS] |= UINT64_C(1) << (uint64_t)extent % 64;
}

static inline void kn_add_extents(kn_extent_set *set, const kn_extent_set *more) {
    for (int i = 0; i < KN_EXTENT_WORDS; i++) set->words[i] |= more->words[i];
}

/* Whether `set` has an extent that `other` lacks. */
static inline bool kn_has_extent_beyond(const kn_extent_set *set, const kn_extent_set *other) {
    uint64_t beyond = 0;
    for (int i = 0; i < KN_EXTENT_WORDS; i++) beyond |= set->words[i] & ~other->words[i];
    return beyond != 0;
}

static inline bool kn_has_any_extent(const kn_extent_set *set) {
    return kn_has_extent_beyond(set, &(kn_extent_set){0});
}
