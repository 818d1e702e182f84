/* An input is a bundle. It is tried as it is, and again with its size and checksum put right. Its code is
 * looked up and mapped, but never run. */
#include "harness.h"

#include <kerna/deploy.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SIZE_AT = 16 };

static void check_kernel(void *user, const kerna_stored_kernel *kernel) {
    size_t length = *(const size_t *)user;
    REQUIRE(!kernel->fault && kernel->bytes < length);
    REQUIRE(strlen(kernel->program) < length && strlen(kernel->target) < length &&
            strlen(kernel->release) < length);
}

/* The seeds hold this call. A dense call runs nothing when it is bound. */
static void bind_call(kerna_context *context) {
    kerna_program *program = NULL;
    kerna_call *call = NULL;
    REQUIRE(kerna_parse(context, "-a", &program) == KERNA_OK);
    kerna_status status = kerna_bind(program, &(kerna_array){.dtype = KERNA_INT8}, 1, NULL, 0, &call);
    REQUIRE(status == KERNA_OK || status == KERNA_ERROR_COMPILE);
    kerna_call_free(call);
    kerna_program_free(program);
}

/* Every way to read it must give the same verdict. */
static void try_bundle(const uint8_t *bytes, size_t length) {
    kerna_options options = isolated_options();
    kerna_context *context = NULL;
    char *manifest = NULL;
    const char *path = file_with(bytes, length);
    REQUIRE(kerna_context_new(&options, &context) == KERNA_OK);
    kerna_status status = kerna_load_bundle_bytes(context, bytes, length);
    REQUIRE(succeeded(status) || status == KERNA_ERROR_VALUE);
    REQUIRE(kerna_load_bundle(context, path) == status);
    REQUIRE(kerna_bundle_list(path, check_kernel, &length) == status);
    REQUIRE(kerna_bundle_manifest(path, &manifest) == status);
    if (status == KERNA_OK) bind_call(context);
    kerna_text_free(manifest);
    kerna_context_free(context);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    try_bundle(bytes, length);
    uint64_t size = length, checksum = 0;
    if (length < SIZE_AT + sizeof size + sizeof checksum) return 0;
    uint8_t *repaired = malloc(length);
    REQUIRE(repaired);
    memcpy(repaired, bytes, length);
    memcpy(repaired + SIZE_AT, &size, sizeof size);
    checksum = XXH3_64bits(repaired, length - sizeof checksum);
    memcpy(repaired + length - sizeof checksum, &checksum, sizeof checksum);
    try_bundle(repaired, length);
    free(repaired);
    return 0;
}
