/* All that the code generator's module exports. codegen/module.c defines it, and runtime/compiler.c looks it
 * up by name. Its functions are those of runtime/compiler.h. */
#pragma once

#include "runtime/compiler.h"

typedef struct kn_generator {
    const char *identity; /* kn_build_identity */
    kerna_status (*compile)(const struct kn_code *code, kn_target target, kn_image *image);
    kerna_status (*compile_group)(const struct kn_code *codes, size_t count, kn_target target,
                                  kn_image *image);
    kerna_status (*compile_text)(const struct kn_code *codes, size_t count, kn_target target,
                                 kerna_stage stage, char **text);
    /* The module keeps its own message for each thread. */
    const char *(*last_error)(void);
} kn_generator;

extern __attribute__((visibility("default"))) const kn_generator kn_llvm_generator;
