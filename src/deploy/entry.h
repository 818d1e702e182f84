/* An entry is one call, as one line of a manifest gives it in JSON. api/line.c writes such lines. */
#pragma once

#include <kerna/deploy.h>

/* Parses the line, and adds its call to the bundler. A failure's message starts with `where`. */
kerna_status kn_add_entry(kerna_bundler *bundler, kerna_context *context, const char *line,
                          const char *where);
