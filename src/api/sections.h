/* A long program with sparse operands runs as sections: small programs that hand arrays on to each other.
 * Each is planned, recorded and bundled as any program is. numpy/cuts.h says why, and chooses the cuts. */
#pragma once

#include "api/call.h"

/* The values are numbered: the whole program's inputs, and then each section's outputs in turn. */
typedef struct kn_section {
    kerna_program *program;
    const size_t *inputs; /* the value for each of its inputs */
    size_t first_output;  /* the last section's outputs are the whole program's, and are not numbered */
} kn_section;

typedef struct kn_sections {
    KN_LIST(kn_section) list;
    size_t value_count;
    size_t *last_readers; /* for each value, a section */
    kn_graph *unfinished; /* so that a raise does not lose it */
} kn_sections;

/* sections.c */

/* If the program is worth cutting, gives the survey its sections, sets the results and scalars in `lowered`,
 * and returns true. Raises as kn_lower does. */
bool kn_cut_program(kerna_call *survey, const kn_lowering *request, kn_lowered *lowered);
void kn_sections_free(kn_sections *sections);

/* section_calls.c. Each takes a survey that has sections, and the operands that it was found for. */

kerna_status kn_run_sections(const kerna_call *survey, const kerna_array *inputs, kerna_array *outputs);
/* Makes a call that holds a call for each section. With `estimates`, each is planned as by
 * kn_estimate_sparse, and otherwise as by kerna_prepare. It may leave a call when it fails. */
kerna_status kn_prepare_sections(kerna_call *survey, const kn_operands *operands, bool estimates,
                                 kerna_call **call);
