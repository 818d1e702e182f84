/* Reads the items between the brackets of x[index], for both reading and assignment. */
#pragma once

#include "ir/view.h"
#include "numpy/selections.h"

/* Integers, slices, None and ... make a view. Beside them there may be index arrays, or else one mask. Their
 * axes are the *picked* ones. */
typedef struct kn_subscripts {
    kn_view view; /* of the indexed tensor, less the axes that arrays or the mask index */
    const kn_tensor *arrays[KERNA_MAX_RANK]; /* in range */
    int axes[KERNA_MAX_RANK];                /* of the view's source, for each array */
    int array_count;
    const kn_tensor *mask; /* or NULL */
    int mask_axis;         /* the first of the source's axes that it covers */
    int place;             /* where the picked axes go among the view's */
} kn_subscripts;

void kn_parse_subscripts(kn_lowerer *lowerer, kn_subscripts *s, const kn_tensor *x, kn_object index);

/* For a caller that adds the items itself */
void kn_start_subscripts(kn_lowerer *lowerer, kn_subscripts *s, const kn_tensor *x);
void kn_add_index_array(kn_lowerer *lowerer, kn_subscripts *s, int axis, const kn_tensor *array);
/* An empty one may have any dtype, since an empty Python list comes as floats. */
const kn_tensor *kn_as_index_array(kn_lowerer *lowerer, kn_object index);

/* The rank of the shape that the arrays broadcast to. Raises if there is none. */
int kn_index_arrays_rank(const kn_lowerer *lowerer, const kn_subscripts *s);
/* The view, with `rank` more axes at `place`. They are the mask's if there is one. Otherwise they repeat an
 * element, with the extents in `shape`, or 1 if that is NULL. */
kn_view kn_view_with_picked_axes(const kn_subscripts *s, int place, const int64_t *shape, int rank);
/* What subscripts with a mask select. Sets `view` to the view that gives its values. */
kn_selection kn_masked_part(const kn_subscripts *s, kn_view *view);
/* What subscripts without a mask read. This is in indexing.c. */
kn_object kn_read_subscripted(kn_lowerer *lowerer, const kn_subscripts *s);
