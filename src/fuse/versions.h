/* An update makes a new array out of an old one. If nothing needs the old one afterwards, the update *takes
 * it over*: the two are versions of one buffer, and the update stores only what it changes. An assignment
 * that only the next assignment needs is *absorbed*: it has no version of its own, and is written along with
 * that.
 *
 * Time counts in the ids of tensors, since their stages come in that order. */
#pragma once

#include "fuse/fusion.h"

typedef struct kn_lifetime {
    uint32_t last_use;     /* the last time at which a stage may need it */
    uint32_t use_count;    /* as an argument or an output */
    const kn_tensor *heir; /* the update that may take it over, or NULL */
    bool is_absorbed;
} kn_lifetime;

/* By a tensor's id, in the request's fleeting arena. NULL if the program has no update of a dense array. */
kn_lifetime *kn_find_lifetimes(const kn_plan_request *request);
/* The array that an update starts from, before any assignments that it has absorbed. */
const kn_tensor *kn_origin_of(const kn_lifetime *lifetimes, const kn_tensor *update);
/* If an output is a chain of updates that each take over the last, from an input that the caller has passed
 * as that output: the input. Else NULL. The chain may be empty. */
const kn_tensor *kn_input_updated_in_place(const kn_plan_request *request, const kn_lifetime *lifetimes,
                                           size_t output);
