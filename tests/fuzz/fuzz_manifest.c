/* An input is a manifest. Its calls are planned for a bundle, and nothing is compiled. */
#include "harness.h"

#include <kerna/deploy.h>
#include <time.h>

/* A short line with wide ranges may rightly take minutes. */
static bool is_late(void *deadline) {
    return time(NULL) > *(const time_t *)deadline;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    static const char *const targets[] = {"x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"};
    kerna_options options = isolated_options();
    kerna_context *context = NULL;
    kerna_bundler *bundler = NULL;
    REQUIRE(kerna_context_new(&options, &context) == KERNA_OK);
    kerna_manifest manifest = {KERNA_MANIFEST_BYTES, "manifest", bytes, length};
    bool is_from_file = length / 4 % 2;
    if (is_from_file) manifest = (kerna_manifest){KERNA_MANIFEST_PATH, file_with(bytes, length)};
    time_t deadline = time(NULL) + 1;
    kerna_set_interrupt((kerna_interrupt){is_late, &deadline});
    bool is_read =
        succeeded(kerna_bundler_from_manifests(context, targets[length % 4], &manifest, 1, NULL, &bundler));
    kerna_set_interrupt((kerna_interrupt){0});
    REQUIRE(is_read == (bundler != NULL));
    kerna_bundler_free(bundler);
    kerna_context_free(context);
    return 0;
}
