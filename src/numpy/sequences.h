/* What operators do to tuples and lists. */
#pragma once

#include "numpy/lowerer.h"

/* `a + b` */
kn_object kn_join_sequences(kn_lowerer *lowerer, kn_object a, kn_object b);
/* `sequence[index]`, for an integer or a slice */
kn_object kn_index_sequence(kn_lowerer *lowerer, kn_object sequence, kn_object index);
