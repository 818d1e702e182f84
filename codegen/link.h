#pragma once

#include "runtime/image.h"
#include "support/arena.h"

/* Makes an image of an ELF object that LLVM has just written, with one function in it.
 * Raises if the object needs a symbol from outside. The image must be loaded at the start of a page. */
void kn_link(kn_arena *arena, const char *bytes, size_t size, kn_image *image);
