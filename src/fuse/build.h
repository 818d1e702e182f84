/* Builds and edits stages. */
#pragma once

#include "fuse/fusion.h"

/* One stage is built at a time. It grows in lists that are used again for the next, and kn_finish_stage gives
 * it copies of the exact size, which matters in a program of millions of operations. Pointers to its terms,
 * accesses and results do not outlast that. */
kn_stage *kn_start_stage(kn_fusion *fusion, const kn_axis *axes, int rank);
void kn_finish_stage(kn_fusion *fusion, kn_stage *stage);
/* In the place of finishing one that has no result yet. */
void kn_abandon_stage(kn_fusion *fusion, const kn_stage *stage);

kn_buffer *kn_temporary_new(kn_fusion *fusion, int64_t points, kerna_dtype dtype, const char *name);

/* These return the index of an equal item if the stage has one. An access's strides are copied. */
int kn_add_access(kn_fusion *fusion, kn_stage *stage, kn_access access);
int kn_add_term(kn_fusion *fusion, kn_stage *stage, kn_term term);
int kn_add_load(kn_fusion *fusion, kn_stage *stage, kn_access access);
int kn_add_indexed_load(kn_fusion *fusion, kn_stage *stage, kn_access access, const int *indices);
/* Copies a term of a stage with the same axes, and first those that it needs. `copies` holds, for each of
 * that stage's terms, the index + 1 of its copy so far, or 0. */
int kn_copy_term(kn_fusion *fusion, kn_stage *into, const kn_stage *from, int index, int *copies);
void kn_add_store(kn_fusion *fusion, kn_stage *stage, int term, kn_access access);

/* Makes axis i of the stage what was axis order[i], and drops those that are not listed. */
void kn_select_axes(kn_stage *stage, const int *order, int rank);
void kn_drop_unit_axes(kn_stage *stage);
