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

static inline bool kn_has_extent(const kn_extent_set *set, int64_t extent) {
    return set->words[(uint64_t)extent / 64 % KN_EXTENT_WORDS] >> (uint64_t)extent % 64 & 1;
}
