/* A small static linker, which turns LLVM's object file into an image (runtime/image.h). */
#pragma once

#include "codegen/code.h"
#include "runtime/image.h"
#include "support/arena.h"

/* Links the ELF object in `bytes`, which LLVM has just compiled from `codes`. If `slot_count` is 0, the
 * image holds one kernel. Otherwise it holds a group with a slot for each of `codes`, where a code without
 * a name leaves its slot empty. Raises if the object has an undefined symbol. The image must be loaded at
 * the start of a page. */
void kn_link(kn_arena *arena, const char *bytes, size_t size, const kn_code *codes, size_t slot_count,
             kn_image *image);
