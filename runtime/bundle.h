/* The file format of bundles, and of the disk cache, whose files are bundles of one kernel.
 * docs/formats.md lays it out. */
#pragma once

#include "runtime/image.h"
#include "support/map.h"

enum { KN_BUNDLE_VERSION = 1, KN_MAX_BUNDLE_BYTES = 1 << 30 };

/* One program's use of a kernel. Rows with the same key share their code. */
typedef struct kn_bundle_row {
    kn_hash key;
    const char *target;
    const char *program; /* the start of its text, on one line */
    kn_image image;      /* whose bytes are borrowed */
} kn_bundle_row;

/* A checked view of a bundle's bytes. */
typedef struct kn_bundle {
    const char *bytes;
    size_t length;
    const char *release, *identity; /* of the build that made it */
    const char *manifest;
    size_t manifest_bytes, row_count;
} kn_bundle;

/* Returns NULL, or what is wrong with the bytes, to follow the file's name in a message. */
const char *kn_bundle_open(const void *bytes, size_t length, kn_bundle *bundle);
/* Reads no more than the header announces, so what is no bundle costs little. The caller frees `*bytes`, and
 * passes them to kn_bundle_open. Returns 0 or an errno. */
int kn_bundle_read(int file, char **bytes, size_t *length);

/* Whether this build can call its code. */
bool kn_bundle_is_current(const kn_bundle *bundle);
kn_bundle_row kn_bundle_row_at(const kn_bundle *bundle, size_t index);
bool kn_bundle_find(const kn_bundle *bundle, kn_hash key, kn_bundle_row *row);

/* Sorts the rows. The result is in the arena, and depends on nothing but the arguments and the build.
 * Raises. */
const char *kn_bundle_write(kn_arena *arena, kn_bundle_row *rows, size_t count, const char *manifest,
                            size_t *length);
