/* Calls with sparse operands. Their plans follow from the patterns, so each run looks at those afresh.
 *
 *   pattern  Where a matrix has entries: its index arrays, without its values.
 *   leader   For each input, the first input that has the same pattern.
 *   recipe   How to get a pattern that the program needs, such as an input's, or the union of two others.
 *   survey   A call that has only been lowered, which gives the list of recipes.
 *   facts    The few numbers about a pattern that a plan depends on, such as its count of entries.
 *   prelude  A small plan that computes the rows or columns to pick, for a recipe such as s[i + 1].
 *   tables   The arrays through which kernels see each pattern.
 *
 * Take s + t, for two CSR matrices. The survey lists three recipes: the two inputs and their union. The run
 * checks the first two patterns and merges them into the third. Their facts then complete the key of the call
 * that has the kernels, which runs over the union's entries. Both calls stay among the program's recent ones.
 */
#pragma once

#include "api/call.h"
#include "pattern/pattern.h"

/* A pattern that a run has made or checked */
typedef struct kn_ready_pattern {
    kn_pattern pattern;
    kn_pattern given;       /* an input's or a selection's own, of which `pattern` may be a canonical copy */
    kn_canonical canonical; /* zeroed unless it is */
    const void *picked_values; /* those of a selection, in the order of `given` */
} kn_ready_pattern;

/* One run or preparation of a sparse call. */
typedef struct kn_sparse_run {
    kerna_program *program;
    kn_operands operands; /* as the caller gave them */
    kerna_array *outputs; /* if they are to be computed; NULL if the call is only prepared */
    bool estimates;       /* see kn_estimate_sparse */
    kerna_array *kept;    /* see kn_prepare_sparse */
    kn_workshop shop;     /* holds the run's memory */
    kn_hash key;          /* of the survey */
    kn_sparse_lowering sparse;
    kerna_call *survey, *call;
    /* For each recipe: */
    kn_pattern_facts *facts;
    kn_ready_pattern *patterns;
    const void **tables; /* KN_TABLE_COUNT for each */
    void **data;         /* for each operand: where kernels find its elements or its stored values */
    bool *is_new;        /* for each output: this run has allocated it */
} kn_sparse_run;

static inline bool kn_has_sparse_input(const kn_operands *operands) {
    for (size_t i = 0; i < operands->input_count; i++) {
        if (operands->inputs[i].pattern) return true;
    }
    return false;
}

/* sparse.c. The counts of the operands are checked already. */

/* If `kept` is not NULL, it gets each sparse result whose index arrays are known, with no values. */
kerna_status kn_prepare_sparse(kerna_program *program, const kn_operands *operands, kerna_array *kept,
                               kerna_call **call);
/* The same for a bundle, so it chooses no runner. `leaders`, if not NULL, takes the place of those that the
 * index arrays would show. */
kerna_status kn_estimate_sparse(kerna_program *program, const kn_operands *operands, const size_t *leaders,
                                kerna_call **call);
/* kerna_run */
kerna_status kn_run_sparse(kerna_program *program, const kerna_array *inputs, kerna_array *outputs);
/* kerna_call_run */
kerna_status kn_run_sparse_call(const kerna_call *call, const void *const *inputs, void *const *outputs);
/* The input to name in a message about a pattern. */
kn_pattern_owner kn_owner_of(const kn_sparse_run *run, size_t pattern);

/* sparse_outputs.c. These raise. */

/* Checks a given output against its result, and returns where the kernels are to put the values. */
void *kn_accept_output(kn_sparse_run *run, size_t index);
/* Allocates an output, and returns the same. */
void *kn_allocate_output(kn_sparse_run *run, size_t index);
/* Fills in the output's place in `kept`. */
void kn_keep_pattern(kn_sparse_run *run, size_t index);
/* Once the kernels have run, writes what they have not. */
void kn_finish_output(kn_sparse_run *run, size_t index);
