/* What the planner is given for one call. */
#pragma once

#include "ir/tensor.h"
#include "runtime/machine.h"
#include "tuning/tuning.h"

/* How an operand shares memory with those on the other side of the call. An input that starts where one
 * output starts, and meets no other, has that output's index + 1. An output that meets an input has 1. */
typedef size_t kn_alias;
#define KN_ALIAS_TANGLED SIZE_MAX /* an input that overlaps outputs in any other way */

typedef struct kn_plan_request {
    const kn_lowered *lowered;
    const kerna_array *inputs, *outputs; /* with dtypes and strides */
    const char *const *output_names;
    size_t input_count, output_count;
    const kn_alias *aliases; /* the inputs' and then the outputs', or NULL if nothing overlaps */
    /* The kernels are to suit a class of shapes, and not just these extents. That changes no result's bits.
     */
    bool is_flexible;
    const kn_machine *machine;
    const kn_tuning *tuning;
    const struct kn_known_forms *known_forms; /* which the plan may share, or NULL */
    kn_arena *arena;                          /* for working data */
    kn_arena *fleeting;   /* for what one stage or kernel needs; the planner empties it as it goes */
    kn_arena *lasting;    /* for the plan */
    kn_text *description; /* if not NULL, gets the plan as text, in `arena` */
    const char *title;    /* the first word of that text */
} kn_plan_request;
