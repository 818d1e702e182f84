/* Tells what bundles and the disk cache hold. */
#include "api/context.h"

#include <kerna/deploy.h>
#include <stdlib.h>

typedef struct visitor {
    kerna_visitor visit;
    void *user;
} visitor;

/* Visits each row of a bundle, or else reports the fault of a file that could not be opened as one. */
static void visit_file(void *work, const char *file, const kn_bundle *bundle, const char *fault) {
    const visitor *v = work;
    if (!bundle) v->visit(v->user, &(kerna_stored_kernel){file, fault});
    for (size_t i = 0; bundle && i < bundle->row_count; i++) {
        kn_bundle_row row = kn_bundle_row_at(bundle, i);
        bool is_repeat = i && kn_hash_equal(row.key, kn_bundle_row_at(bundle, i - 1).key);
        v->visit(v->user, &(kerna_stored_kernel){file, NULL, row.program, row.target, bundle->release,
                                                 kn_bundle_is_current(bundle), is_repeat, row.image.size});
    }
}

kerna_status kerna_bundle_list(const char *path, kerna_visitor visit, void *user) {
    if (!path || !visit) return kn_fail(KERNA_ERROR_VALUE, "the bundle's path or the visitor is NULL");
    char *bytes = NULL;
    kn_bundle bundle = {0};
    kerna_status status = kn_read_bundle_file(path, &bytes, &bundle);
    if (status == KERNA_OK) visit_file(&(visitor){visit, user}, path, &bundle, NULL);
    free(bytes);
    return status;
}

kerna_status kerna_bundle_manifest(const char *path, char **text) {
    if (text) *text = NULL;
    if (!path || !text)
        return kn_fail(KERNA_ERROR_VALUE, "the bundle's path or the place for the text is NULL");
    char *bytes = NULL;
    kn_bundle bundle = {.manifest = ""};
    kerna_status status = kn_read_bundle_file(path, &bytes, &bundle);
    if (status == KERNA_OK && !(*text = strndup(bundle.manifest, bundle.manifest_bytes)))
        status = kn_fail_memory(bundle.manifest_bytes);
    free(bytes);
    return status;
}

kerna_status kerna_cache_list(const kerna_context *context, kerna_visitor visit, void *user) {
    if (!context || !visit) return kn_fail(KERNA_ERROR_VALUE, "the context or the visitor is NULL");
    return kn_disk_list(&context->store.disk, visit_file, &(visitor){visit, user});
}

kerna_status kerna_cache_clear(const kerna_context *context, size_t *kernels) {
    size_t count = 0;
    if (!context) return kn_fail(KERNA_ERROR_VALUE, "the context is NULL");
    return kn_disk_clear(&context->store.disk, kernels ? kernels : &count);
}

const char *kerna_cache_dir(const kerna_context *context) {
    return context ? context->store.disk.folder : NULL;
}
