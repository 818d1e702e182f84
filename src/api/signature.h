/* A call's signature is its program, and the kind of each input: its dtype, byte order, rank, sparse format
 * and index width, or only that it is a number. A bundle promises to serve every call of the signatures that
 * it lists, whatever their shapes, strides, overlaps and patterns. */
#pragma once

#include "api/program.h"

/* The inputs have passed kn_operands_key. It takes time linear in the program's text. */
kn_hash kn_signature(const kerna_program *program, const kerna_array *inputs);
/* Whether a loaded bundle lists the signature, or that of the call which this one is a section of. */
bool kn_is_promised(const kerna_program *program, const kerna_array *inputs);
