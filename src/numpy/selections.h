/* A *selection* is x[mask]. The length of its *selected axis* depends on values, so it is never made. It
 * stays all the values, with the mask's axes in the place of that axis, beside the mask. Work on it is done
 * on every element, until a reduction or an assignment leaves out those that the mask does not select.
 *
 * If x has the shape (4, 5, 3) and the mask (4, 5), NumPy's x[mask] has the shape (count, 3). Its values here
 * are x itself, and one axis trails the mask's. */
#pragma once

#include "numpy/lowerer.h"

typedef struct kn_selection {
    const kn_tensor *values;
    const kn_tensor *mask; /* with at least one axis */
    int trailing;          /* how many axes follow the selected one */
} kn_selection;

kn_object kn_object_of_selection(kn_lowerer *lowerer, kn_selection selection);
/* The mask, in a shape that broadcasts to that of the values. */
const kn_tensor *kn_aligned_mask(kn_lowerer *lowerer, const kn_selection *selection);
/* An operand beside a selection, made to line up with its values. Another selection must have the same mask.
 * An array is repeated along the selected axis, or else has a value there for each selected element. */
kn_object kn_align_with_selection(kn_lowerer *lowerer, const kn_selection *selection, kn_object operand);

/* Lowers the present call, some of whose `count` arguments are selections. It may change the arguments. */
kn_object kn_call_on_selections(kn_lowerer *lowerer, kn_object *args, size_t count);
/* `use` is what it cannot be, such as "an output". */
_Noreturn void kn_refuse_selection(const kn_lowerer *lowerer, const char *use);
