/* The IR as text, for `kerna dump --stage tensors` and for the verifier's messages. docs/command.md explains
 * the notation. */
#pragma once

#include "ir/tensor.h"

enum { KN_LONGEST_SHOWN_NAME = 200 /* bytes */ };

/* A value of a dtype, as Python would write it. */
const char *kn_format_bits(kn_arena *arena, uint64_t bits, kerna_dtype dtype);
/* One line, without its newline, such as "t3: float32[4, 3] = subtract(t0, t2)". */
void kn_print_tensor(kn_arena *arena, kn_text *text, const kn_lowered *lowered, const kn_tensor *tensor);
/* A line for each tensor that an output needs, and one that lists the outputs. */
void kn_print_tensors(kn_arena *arena, kn_text *text, const kn_lowered *lowered);
