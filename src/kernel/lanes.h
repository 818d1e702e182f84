/* Rearrangements of lanes, as shuffles that are cheap on every target. */
#pragma once

#include "kernel/writer.h"

/* Repeats a scalar. A value that has the lanes already is returned as it is. */
kn_ref kn_splat(kn_writer *w, kn_ref value, int lanes);
kn_ref kn_slice_lanes(kn_writer *w, kn_ref value, int first, int lanes);
kn_ref kn_reverse(kn_writer *w, kn_ref value);
/* Joins a power of two of equal values, overwriting the list. */
kn_ref kn_concatenate(kn_writer *w, kn_ref *values, int count);
/* Lane i of the result is lane picks[i] of the values laid end to end. */
kn_ref kn_pick_lanes(kn_writer *w, const kn_ref *values, const int *picks, int lanes);

/* The vectors hold rows of `count` elements end to end. Afterwards vector j holds element j of each row. */
void kn_deinterleave(kn_writer *w, kn_ref *vectors, int count);
/* The inverse of kn_deinterleave. */
void kn_interleave(kn_writer *w, kn_ref *vectors, int count);
/* Transposes each square that `count` lanes of the `count` vectors form. `count` is a power of two. */
void kn_transpose_squares(kn_writer *w, kn_ref *vectors, int count);
