/* A spec is text that describes an operand. Manifests and the command line both use them.
 *
 *     2   0.5   -inf   True                     a weak number
 *     float32[1000,500]                         a dense array in C order
 *     int16[9,4]:strides=[16,4]:bytes=swapped   with an order (C or F) or strides, and then a byte order
 *     csr:float32[1000,500]@0.01:index=int64    a sparse matrix, with @DENSITY or :entries=COUNT
 *
 * Words match in any letter case, and blanks may come between tokens. All of these functions raise, and the
 * readers begin their messages with `where`. What they return lies in the arena. */
#pragma once

#include "support/arena.h"

/* Whether the text is meant as the spec of an array, well formed or not. */
static inline bool kn_is_array_spec(const char *text) {
    return strchr(text, '[') != NULL;
}

/* The array has no data, and a sparse one's pattern has no index arrays. */
kerna_array kn_read_array_spec(kn_arena *arena, const char *text, const char *where);
/* A weak number with its value, or an array of KERNA_DTYPE_NONE if the text is no number. */
kerna_array kn_read_number_spec(kn_arena *arena, const char *text, const char *where);
/* A weak number that holds a copy of `value`. */
kerna_array kn_number_spec(kn_arena *arena, kerna_dtype dtype, const void *value);

/* Text that reads back as this operand, which has a valid dtype and rank. It needs no escapes in JSON. */
const char *kn_format_spec(kn_arena *arena, const kerna_array *operand);
