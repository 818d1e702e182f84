/* What the reader of manifests needs of a bundler, beyond <kerna/deploy.h>. */
#pragma once

#include "deploy/entry.h"

#include <kerna/deploy.h>

/* Adds the line, and the kernels of all of its calls. A failure's message starts with the entry's `where`,
 * and the bundler is then only fit to be freed. */
kerna_status kn_bundler_add_entry(kerna_bundler *bundler, kn_entry *entry, kerna_progress progress,
                                  void *user);
