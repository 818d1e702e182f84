/* What the suites in this folder share. A helper fails the test where the library fails. */
#pragma once

#include "tests/api/fixture.h"
#include "tests/host/work.h"
#include "tests/runtime/concurrency.h"

#include <limits.h>

kerna_context *context_with(const kerna_options *options);
/* A bundle of one program on these inputs. The caller frees it. */
void *bundle_of(kerna_context *context, kerna_program *program, const kerna_array *inputs, size_t *length);

typedef struct path {
    char text[PATH_MAX];
} path;

path make_folder(void);
path path_in(const path *folder, const char *name);
void remove_folder(const path *folder);
int count_entries(const char *folder);
/* Of the file's lines that hold this text. */
int count_lines(const char *file, const char *text);
