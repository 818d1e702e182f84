/* A manifest is JSON Lines, with one call on each line. docs/formats.md gives the members. */
#pragma once

#include <kerna/deploy.h>
#include <stdio.h>

/* Adds each line's call to the bundler, and returns how many there were. A failure names `path` and the line.
 */
size_t manifest_read(FILE *file, const char *path, kerna_context *context, kerna_bundler *bundler);
