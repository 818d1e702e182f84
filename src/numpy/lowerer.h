/* The state of one lowering, which each function of the language is given. Whatever takes it raises on a
 * fault in the program. */
#pragma once

#include "numpy/lower.h"
#include "numpy/object.h"
#include "numpy/promotion.h"
#include "rewrite/takes.h"
#include "syntax/quotes.h"

#include <inttypes.h>

struct kn_lowerer {
    kn_builder builder; /* first, so that its address is the lowerer's */
    kn_sparse_analysis analysis;
    kn_takes takes;
    const kn_lowering *request;
    kn_arena *scratch;         /* for objects and messages */
    kn_object *objects;        /* by id, for the nodes that have been lowered */
    const kn_expr *node;       /* being lowered */
    const kn_builtin *builtin; /* of the call being lowered */
    kn_quotes quotes;          /* zeroed unless the provenance is kept */
    /* For weak.c */
    KN_LIST(struct kn_scalar_step) steps;
    kn_map step_numbers;  /* from a step to its index + 1 */
    kn_map input_scalars; /* from a step and a dtype to the SCALAR that holds its result */
    /* For joins.c */
    int list_depth;     /* of the lists that are being made arrays */
    kn_map list_arrays; /* from the items of such a list to what has been made of them */
};

/* The lowerer points into itself, so it must not be moved. */
void kn_lowerer_start(kn_lowerer *lowerer, const kn_lowering *request);
/* Needs the objects of the node's arguments, and sets its own. */
void kn_lower_node(kn_lowerer *lowerer, const kn_expr *node);
/* An output's result, fitted to the caller's array if there is one. */
const kn_tensor *kn_lower_output(kn_lowerer *lowerer, size_t index);

/* Messages */

/* Raises at the node being lowered. It takes a status, a format and the format's arguments. */
#define kn_reject(lowerer, ...) kn_builder_reject(&(lowerer)->builder, __VA_ARGS__)

/* The name of the function being lowered. */
static inline const char *kn_callee(const kn_lowerer *lowerer) {
    return lowerer->builtin->names[0];
}

static inline const char *kn_shape_text(const kn_lowerer *lowerer, const kn_tensor *tensor) {
    return kn_format_tuple(lowerer->scratch, tensor->shape, tensor->rank);
}

/* Such as "an array of float32 with shape (2, 3)". */
const char *kn_describe(const kn_lowerer *lowerer, kn_object object);
