/* An input is a manifest. Its calls are planned for a bundle, and nothing is compiled. */
#include "attempt.h"
#include "harness.h"
#include "tools/kerna/manifest.h"

typedef struct reading {
    FILE *file;
    kerna_context *context;
    kerna_bundler *bundler;
} reading;

static void read_calls(void *argument) {
    const reading *r = argument;
    manifest_read(r->file, "manifest", r->context, r->bundler);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    static const char *const targets[] = {"x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"};
    kerna_options options = isolated_options();
    reading r = {fopen(file_with(bytes, length), "rb")};
    REQUIRE(r.file && kerna_context_new(&options, &r.context) == KERNA_OK);
    REQUIRE(kerna_bundler_new(r.context, targets[length % 4], &r.bundler) == KERNA_OK);
    attempt(read_calls, &r);
    kerna_bundler_free(r.bundler);
    kerna_context_free(r.context);
    fclose(r.file);
    return 0;
}
