/* Expansions for rows of elementwise.c's table. The operands have been converted to one type. */
#pragma once

#include "numpy/lowerer.h"

kn_object kn_expand_fmin(kn_lowerer *lowerer, const kn_object *x);
kn_object kn_expand_fmax(kn_lowerer *lowerer, const kn_object *x);
kn_object kn_expand_xlogy(kn_lowerer *lowerer, const kn_object *x);
