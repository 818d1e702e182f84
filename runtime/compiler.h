/* The way to the code generator, a module that holds LLVM and is opened at the first compile.
 * Any number of threads may compile at once, and a fork waits for them. */
#pragma once

#include "runtime/image.h"

struct kn_code;

/* The version of LLVM, or NULL in a build without it. This does not open the module. */
const char *kn_compiler_version(void);
kerna_status kn_open_compiler(void);

/* The caller frees image->bytes. */
kerna_status kn_compile(const struct kn_code *code, kn_target target, kn_image *image);
/* The image of a group, with a slot for each code. Names must differ, and a code with none is an empty slot.
 */
kerna_status kn_compile_group(const struct kn_code *codes, size_t count, kn_target target, kn_image *image);
/* One module that holds all the kernels, at a stage other than the plan. The caller frees the text. */
kerna_status kn_compile_text(const struct kn_code *codes, size_t count, kn_target target, kerna_stage stage,
                             char **text);
