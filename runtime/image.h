/* An image is a kernel's machine code and constants: position-independent bytes with no undefined symbol. */
#pragma once

#include "runtime/abi.h"

#include <kerna/kerna.h>

typedef struct kn_image {
    void *bytes;        /* from malloc */
    size_t size, entry; /* `entry` is the kernel's offset in the bytes */
} kn_image;

typedef struct kn_loaded {
    kn_kernel_entry entry;
    void *pages;
    size_t size;
    bool is_named; /* in a perf map, where an address can never get a second name */
} kn_loaded;

/* The image of a group holds several kernels. At its `entry` lies a directory: an int32 for each slot, which
 * is that kernel's distance from the directory. */
static inline kn_kernel_entry kn_entry_in_group(const kn_loaded *group, size_t slot) {
    const int32_t *directory = (const int32_t *)group->entry;
    return (kn_kernel_entry)((const char *)directory + directory[slot]);
}

/* Copies an image to pages of its own, which are never writable and executable at once. */
kerna_status kn_image_load(const kn_image *image, kn_loaded *loaded);
/* Zeroes `loaded`, and does nothing if it is zeroed already. A named kernel's memory is released, but
 * its addresses stay reserved, so that no other kernel appears under its name. */
void kn_image_unload(kn_loaded *loaded);
