/* The bundles that a context has loaded. Any thread may add one, and readers take no lock. */
#pragma once

#include "runtime/bundle.h"

#include <stdatomic.h>

typedef struct kn_shelved {
    const struct kn_shelved *previous;
    size_t count;     /* of this and those before it */
    unsigned targets; /* a bit for each that it has code for; none if another build made it */
    kn_bundle bundle;
    char *bytes;
    char path[]; /* empty if it came from memory */
} kn_shelved;

/* Starts zeroed. */
typedef struct kn_shelf {
    const kn_shelved *_Atomic newest;
} kn_shelf;

/* Each checks a bundle, and keeps a copy of it. */
kerna_status kn_shelf_add_file(kn_shelf *shelf, const char *path);
kerna_status kn_shelf_add_bytes(kn_shelf *shelf, const void *bytes, size_t length);
void kn_shelf_free(kn_shelf *shelf);

static inline size_t kn_shelf_count(const kn_shelf *shelf) {
    const kn_shelved *newest = atomic_load_explicit(&shelf->newest, memory_order_acquire);
    return newest ? newest->count : 0;
}

/* A bit for each target that some bundle has code for, from this build. */
unsigned kn_shelf_targets(const kn_shelf *shelf);
/* Looks only in bundles from this build. The row borrows from the shelf. */
bool kn_shelf_find(const kn_shelf *shelf, kn_hash key, kn_bundle_row *row);
/* Sentences on a bundle that has no code for any of `targets`, and how to mend it; or "". Raises. */
const char *kn_shelf_describe_unfit(const kn_shelf *shelf, unsigned targets, kn_arena *arena);

/* Reads and checks a bundle. The caller frees `*bytes`, even on failure. */
kerna_status kn_read_bundle_file(const char *path, char **bytes, kn_bundle *bundle);
