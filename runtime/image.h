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
    bool is_named; /* in a perf map, which cannot say that an address has changed hands */
} kn_loaded;

/* Copies an image to pages of its own, which are never writable and executable at once. */
kerna_status kn_image_load(const kn_image *image, kn_loaded *loaded);
/* Zeroes `loaded`, and does nothing if it is zeroed already. A named kernel keeps its addresses. */
void kn_image_unload(kn_loaded *loaded);
