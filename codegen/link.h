#pragma once

#include "codegen/code.h"
#include "runtime/image.h"
#include "support/arena.h"

/* Makes an image of an ELF object that LLVM has just written, from `codes`. With a `slot_count` of 0
 * that is one kernel, and otherwise a group. Raises if the object needs a symbol from outside. The image must
 * be loaded at the start of a page. */
void kn_link(kn_arena *arena, const char *bytes, size_t size, const kn_code *codes, size_t slot_count,
             kn_image *image);
