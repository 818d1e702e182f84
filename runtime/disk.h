/* The disk cache: a folder with one file for each kernel, which many processes share without locks.
 * Reading or writing a kernel never fails a call: any trouble counts as a miss, and sets no error message. */
#pragma once

#include "runtime/bundle.h"

typedef struct kn_disk {
    char *folder; /* absolute; NULL if there is no cache */
    size_t limit;
} kn_disk;

/* The reason that kn_disk_read gives when memory ran out. Compare with its address. */
extern const char kn_disk_lacks_memory[];

/* Returns NULL on a hit, and the caller frees image->bytes. Otherwise it returns the reason for the miss. */
const char *kn_disk_read(const kn_disk *disk, kn_hash key, kn_image *image);
/* Returns whether the kernel was stored. */
bool kn_disk_write(const kn_disk *disk, kn_bundle_row row);

/* `bundle` is NULL if the file is of no use, and `fault` then says why. */
typedef void (*kn_disk_visitor)(void *work, const char *file, const kn_bundle *bundle, const char *fault);

/* These two count a folder that does not exist as empty. */
kerna_status kn_disk_list(const kn_disk *disk, kn_disk_visitor visit, void *work);
/* Removes the cache's own files, and counts the kernels among them. */
kerna_status kn_disk_clear(const kn_disk *disk, size_t *kernels);
