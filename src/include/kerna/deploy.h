/* Makes bundles, and looks into bundles and the disk cache, as `kerna precompile` and `kerna cache` do.
 * To run from them needs only <kerna/kerna.h>. */
#ifndef KERNA_DEPLOY_H
#define KERNA_DEPLOY_H

#include <kerna/kerna.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gathers calls, and compiles them into a bundle. It belongs to one thread at a time. */
typedef struct kerna_bundler kerna_bundler;

/* `targets` are separated by commas, and this CPU need not run them. NULL means the context's. */
KERNA_API kerna_status kerna_bundler_new(kerna_context *context, const char *targets,
                                         kerna_bundler **bundler);
KERNA_API void kerna_bundler_free(kerna_bundler *bundler);

/* Adds a call's specialized kernels, and its general plan's. The operands are as for kerna_prepare. `hints`
 * is NULL, or the member of that name on a recorded line. A call that is refused adds nothing. */
KERNA_API kerna_status kerna_bundler_add(kerna_bundler *bundler, kerna_program *program,
                                         const kerna_array *inputs, size_t input_count,
                                         const kerna_array *outputs, size_t output_count, const char *hints);

/* Called from one thread at a time, and at last with `done` equal to `total`. */
typedef void (*kerna_progress)(void *user, size_t done, size_t total);

/* Compiles on the context's threads. The same calls give the same bytes, which last until the bundler is used
 * again or freed. `progress` may be NULL. */
KERNA_API kerna_status kerna_bundler_finish(kerna_bundler *bundler, kerna_progress progress, void *user,
                                            const void **bytes, size_t *length);

/* The manifest that a bundle of any release so far carries. Free the text with kerna_text_free. */
KERNA_API kerna_status kerna_bundle_manifest(const char *path, char **text);

/* Valid during the visit. Later releases add members at the end. */
typedef struct kerna_stored_kernel {
    const char *file;    /* its name in the disk cache, or the bundle's path */
    const char *fault;   /* NULL; or what is wrong with a file of the disk cache, and then the rest is zero */
    const char *program; /* the start of the text of a program that uses it */
    const char *target;
    const char *release; /* that made it */
    bool is_current;     /* this build can run it, on a CPU of its target */
    bool is_repeat;      /* the last visit was to the same code, for another program */
    size_t bytes;
} kerna_stored_kernel;

typedef void (*kerna_visitor)(void *user, const kerna_stored_kernel *kernel);

/* Both check all that they read. A damaged bundle is KERNA_ERROR_VALUE. */
KERNA_API kerna_status kerna_bundle_list(const char *path, kerna_visitor visit, void *user);
KERNA_API kerna_status kerna_cache_list(const kerna_context *context, kerna_visitor visit, void *user);
/* Removes Kerna's own files from the context's disk cache. `kernels`, unless NULL, gets how many it held. */
KERNA_API kerna_status kerna_cache_clear(const kerna_context *context, size_t *kernels);
/* The folder of the context's disk cache, or NULL if it has none. */
KERNA_API const char *kerna_cache_dir(const kerna_context *context);

#ifdef __cplusplus
}
#endif

#endif
