/* Takes the place of compiler.c in a build without LLVM. */
#include "runtime/compiler.h"

#include "support/error.h"

const char *kn_compiler_version(void) {
    return NULL;
}

kerna_status kn_open_compiler(void) {
    return kn_fail(KERNA_ERROR_COMPILE, "this build of Kerna has no code generator");
}

kerna_status kn_compile(const struct kn_code *code, kn_target target, kn_image *image) {
    (void)code, (void)target;
    *image = (kn_image){0};
    return kn_open_compiler();
}

kerna_status kn_compile_group(const struct kn_code *codes, size_t count, kn_target target, kn_image *image) {
    (void)count;
    return kn_compile(codes, target, image);
}

kerna_status kn_compile_text(const struct kn_code *codes, size_t count, kn_target target, kerna_stage stage,
                             char **text) {
    (void)codes, (void)count, (void)target, (void)stage;
    *text = NULL;
    return kn_open_compiler();
}
