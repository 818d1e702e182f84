/* Reads manifests, makes bundles, and looks into bundles and the disk cache, as `kerna precompile` and `kerna
 * cache` do. To run from them needs only <kerna/kerna.h>. */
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

/* Adds a call's kernels, and the evaluator's routines, which serve all other calls. The operands are as for
 * kerna_prepare. `hints` is NULL, or the member of that name on a recorded line. A call that is refused adds
 * nothing. */
KERNA_API kerna_status kerna_bundler_add(kerna_bundler *bundler, kerna_program *program,
                                         const kerna_array *inputs, size_t input_count,
                                         const kerna_array *outputs, size_t output_count, const char *hints);

typedef enum kerna_manifest_kind {
    KERNA_MANIFEST_PATH = 1,  /* the file at `name` */
    KERNA_MANIFEST_BYTES,     /* the `length` bytes at `bytes` */
    KERNA_MANIFEST_DESCRIPTOR /* the rest of an open file or pipe, which stays open */
} kerna_manifest_kind;

/* Where to read a manifest: JSON Lines with a call, or a range of calls, on each. A path or bytes may also
 * hold a bundle of any release so far, which stands for the manifest that it carries. Zero the members that
 * you do not set. */
typedef struct kerna_manifest {
    kerna_manifest_kind kind;
    const char *name; /* which messages use */
    const void *bytes;
    size_t length;
    int descriptor;
} kerna_manifest;

/* Makes a bundler, and adds the calls of the manifests, of which there must be at least one. If `targets` is
 * NULL, they are those of the bundles among the manifests, or else the context's. A bad line's message starts
 * with "NAME: line NUMBER". Nothing is written, but if `destination` is the path where the bundle is to go, a
 * manifest that it would overwrite is refused. `destination` may be NULL. */
KERNA_API kerna_status kerna_bundler_from_manifests(kerna_context *context, const char *targets,
                                                    const kerna_manifest *manifests, size_t count,
                                                    const char *destination, kerna_bundler **bundler);

/* Called from one thread at a time, and at last with `done` equal to `total`. */
typedef void (*kerna_progress)(void *user, size_t done, size_t total);

/* As kerna_bundler_from_manifests. A line with wide ranges takes long to plan, so for each line with ranges,
 * `progress` gets how many of its calls are planned. It may be NULL. */
KERNA_API kerna_status kerna_bundler_from_manifests_with_progress(kerna_context *context, const char *targets,
                                                                  const kerna_manifest *manifests,
                                                                  size_t count, const char *destination,
                                                                  kerna_progress progress, void *user,
                                                                  kerna_bundler **bundler);

/* Compiles on the context's threads. The same calls give the same bytes, which last until the bundler is used
 * again or freed. `progress` may be NULL. */
KERNA_API kerna_status kerna_bundler_finish(kerna_bundler *bundler, kerna_progress progress, void *user,
                                            const void **bytes, size_t *length);

/* The manifest that a bundle of any release so far carries. Free the text with kerna_text_free. */
KERNA_API kerna_status kerna_bundle_manifest(const char *path, char **text);

/* An operand as manifests and the command describe it: "float32[1000,500]:order=F", "csr:int8[90,90]@0.1", or
 * a weak number such as "2.5". */
typedef struct kerna_spec kerna_spec;

/* Text that is no number and has no '[' is KERNA_ERROR_SYNTAX. A spec with a mistake is KERNA_ERROR_VALUE. */
KERNA_API kerna_status kerna_spec_parse(const char *text, kerna_spec **spec);
/* For kerna_prepare or kerna_bundler_add. It lives as long as the spec, and only a number has data. */
KERNA_API const kerna_array *kerna_spec_array(const kerna_spec *spec);
KERNA_API void kerna_spec_free(kerna_spec *spec);
/* Writes an operand's spec. Free the text with kerna_text_free. */
KERNA_API kerna_status kerna_spec_format(const kerna_array *operand, char **text);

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
