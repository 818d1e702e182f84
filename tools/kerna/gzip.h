/* Streams that unpack or pack gzip as they go. */
#pragma once

#include <stdio.h>

/* Gives the contents of each gzip member that `file` holds, in turn. Reading fails the command if they are
 * truncated or damaged, and the last checksum is tested on meeting the end. Closing leaves `file` open. */
FILE *gzip_reader(FILE *file, const char *path) __attribute__((returns_nonnull));
/* Takes over a file that nothing is written to yet. If closing the stream fails, errno tells why. */
FILE *gzip_writer(FILE *file, const char *path) __attribute__((returns_nonnull));
