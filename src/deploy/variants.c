#include "deploy/variants.h"

#include "api/sections.h"
#include "api/sparse.h"
#include "deploy/sampler.h"

/* The search for the general plan's forms ends when so many samples in a row bring no new kernel, or when it
 * has lowered so much program text. */
#ifndef KN_PATIENCE /* which fuzzing lowers */
#define KN_PATIENCE 600
#endif
enum { MOST_SAMPLES = 20000, MOST_TEXT_BYTES = 16 << 20, FEWEST_SAMPLES = 2 };
/* A section whose first samples bring no new kernel is like an earlier one. */
enum { PATIENCE_WITH_SECTIONS = KN_PATIENCE / 64 + 1 };

typedef struct varier {
    kn_variants v;
    kn_arena arena, sample_arena;
    kerna_call *base, *planned; /* kept here so that a raise leaves neither behind */
    kerna_call *sections;       /* the same */
    struct varier *whole;       /* itself, unless its program is a section */
    kn_map seen, seen_cuts;     /* in the whole: the keys of kernels, and of ways to cut a program */
} varier;

static kerna_status plan_variants(const kn_variants *variants, varier *whole);

static void drop(kerna_call **call) {
    if (*call) kn_call_release(*call);
    *call = NULL;
}

static kerna_status prepare_base(varier *x, const kn_operands *operands, const size_t *leaders,
                                 bool general) {
    drop(&x->base);
    return kn_has_sparse_input(operands)
               ? kn_estimate_sparse(x->v.program, operands, leaders, general, &x->base)
               : kn_prepare_dense(x->v.program, operands, general, &x->base);
}

static bool goes_through(kerna_status status) {
    if (status == KERNA_ERROR_MEMORY || status == KERNA_ERROR_INTERRUPTED) kn_check(status);
    return status == KERNA_OK;
}

static bool has_new_kernel(varier *x, const kn_plan *plan) {
    varier *whole = x->whole;
    size_t known = whole->seen.count;
    for (size_t i = 0; i < plan->kernel_count; i++)
        kn_map_at(&whole->arena, &whole->seen, &plan->kernels[i]->key, sizeof(kn_hash));
    return whole->seen.count > known;
}

/* A general plan that brings nothing new on one target brings nothing on the others. */
static kerna_status take_plans(varier *x, const kn_call_request *request, bool is_own) {
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
        if (!(x->v.targets >> target & 1)) continue;
        drop(&x->planned);
        kerna_status status = kn_plan_call(x->v.program, request, target, &x->planned);
        if (!x->planned || (request->general && !has_new_kernel(x, &x->planned->plan))) return status;
        x->v.take(x->v.work, x->planned, is_own && x->whole == x);
    }
    return KERNA_OK;
}

/* The plans that list the rows or columns to pick. */
static void take_preludes(varier *x, kn_call_request request) {
    if (!request.sparse) return;
    kn_sparse_lowering sparse = *request.sparse;
    request = (kn_call_request){request.operands, .sparse = &sparse, request.general};
    request.operands.outputs = NULL;
    for (sparse.prelude = 1; sparse.prelude < sparse.recipes.count; sparse.prelude++) {
        if (kn_needs_prelude(&sparse.recipes.items[sparse.prelude]))
            goes_through(take_plans(x, &request, false));
    }
}

static bool are_new_cuts(varier *x, const kn_sections *sections) {
    kn_hash chain[2] = {0};
    for (size_t i = 0; i < sections->list.count; i++) {
        const char *text = kn_graph_text(sections->list.items[i].program->graph);
        chain[1] = kn_hash_bytes(text, strlen(text));
        chain[0] = kn_hash_bytes(chain, sizeof chain);
    }
    size_t known = x->seen_cuts.count;
    kn_map_at(&x->arena, &x->seen_cuts, chain, sizeof *chain);
    return x->seen_cuts.count > known;
}

/* Each section has the variants that it would have as a line of its own. */
static void take_sections(varier *x, const kerna_call *cut) {
    for (size_t i = 0; i < cut->section_count; i++) {
        const kerna_call *section = cut->section_calls[i];
        kn_variants own = x->v;
        own.program = section->program;
        own.operands = kn_request_of(section).operands;
        own.hints = NULL;
        kerna_array *outputs = KN_NEW(&x->sample_arena, kerna_array, own.operands.output_count);
        for (size_t k = 0; k < own.operands.output_count; k++) {
            if (section->is_given[k]) outputs[k] = own.operands.outputs[k];
        }
        own.operands.outputs = outputs;
        kn_check(plan_variants(&own, x->whole));
    }
}

/* Shapes can move the cuts. */
static void take_sampled_sections(varier *x, const kn_operands *operands) {
    if (!are_new_cuts(x, x->base->sections)) return;
    drop(&x->sections);
    if (goes_through(kn_prepare_sections(x->base, operands, true, &x->sections)))
        take_sections(x, x->sections);
}

static void take_specialized(varier *x) {
    kn_hash unused;
    kn_check(kn_operands_key(&x->v.operands, &unused)); /* which checks that they can be read */
    kn_hints hints = kn_hints_read(&x->arena, x->v.hints ? x->v.hints : "", &x->v.operands);
    kerna_status status = prepare_base(x, &x->v.operands, hints.leaders, false);
    if (status != KERNA_OK || !x->base) kn_raise(status, "%s", kerna_last_error());
    if (x->base->section_count) {
        x->v.take(x->v.work, x->base, x->whole == x);
        are_new_cuts(x, x->base->survey->sections);
        take_sections(x, x->base);
        return;
    }
    kn_call_request request = {x->v.operands, .aliases = hints.aliases ? hints.aliases : x->base->aliases,
                               x->base->sparse};
    if (request.sparse && hints.facts && hints.fact_count == request.sparse->recipes.count) {
        kn_sparse_lowering *sparse = KN_COPY(&x->arena, request.sparse, 1);
        kn_pattern_facts *facts = KN_NEW(&x->arena, kn_pattern_facts, hints.fact_count);
        for (size_t i = 0; i < hints.fact_count; i++)
            facts[i] = kn_with_hint(sparse->facts[i], hints.facts[i], &sparse->recipes.items[i]);
        sparse->facts = facts;
        request.sparse = sparse;
    }
    kn_check(take_plans(x, &request, true));
    take_preludes(x, request);
}

/* Every output goes round through a temporary, as it does in a general plan with any overlap. */
static const kn_alias *all_overlapping(kn_arena *arena, const kn_operands *operands) {
    size_t count = operands->input_count + operands->output_count;
    kn_alias *aliases = KN_NEW(arena, kn_alias, count);
    for (size_t i = 0; i < count; i++) aliases[i] = i < operands->input_count ? KN_ALIAS_TANGLED : 1;
    return aliases;
}

/* Returns false if the program refuses the sample. */
static bool take_sample(varier *x, kn_sampler *sampler) {
    kn_arena *arena = &x->sample_arena;
    kn_operands operands = kn_sample_inputs(sampler, arena);
    const size_t *leaders = kn_sample_leaders(sampler, arena, &operands);
    if (!goes_through(prepare_base(x, &operands, leaders, true)) || !x->base) return false;
    operands.outputs = kn_sample_outputs(sampler, arena, x->base);
    if (operands.outputs && (!goes_through(prepare_base(x, &operands, leaders, true)) || !x->base))
        return false;
    if (x->base->sections) {
        take_sampled_sections(x, &operands);
        return true;
    }

    kn_call_request request = kn_request_of(x->base);
    if (request.sparse) {
        kn_sparse_lowering *sparse = KN_COPY(arena, request.sparse, 1);
        sparse->facts = kn_sample_facts(sampler, arena, sparse);
        request.sparse = sparse;
    }
    goes_through(take_plans(x, &request, false));
    take_preludes(x, request);
    request.aliases = all_overlapping(arena, &operands);
    goes_through(take_plans(x, &request, false));
    return true;
}

static void vary(void *argument) {
    varier *x = argument;
    take_specialized(x);
    kn_sampler sampler = kn_sampler_for(&x->v.operands);
    size_t affordable = MOST_TEXT_BYTES / (strlen(kn_graph_text(x->v.program->graph)) + 1);
    size_t most = KN_MIN(KN_MAX(affordable, FEWEST_SAMPLES), MOST_SAMPLES);
    size_t patience = x->whole == x ? KN_PATIENCE : PATIENCE_WITH_SECTIONS;
    for (size_t drawn = 0, fruitless = 0; drawn < most && fruitless < patience; drawn++) {
        size_t known = x->whole->seen.count;
        fruitless += take_sample(x, &sampler);
        if (x->whole->seen.count > known) {
            fruitless = 0;
            patience = KN_PATIENCE;
        }
        kn_arena_free(&x->sample_arena);
    }
}

static kerna_status plan_variants(const kn_variants *variants, varier *whole) {
    varier x = {*variants};
    x.whole = whole ? whole : &x;
    kerna_status status = kn_try(vary, &x);
    drop(&x.base);
    drop(&x.planned);
    drop(&x.sections);
    kn_arena_free(&x.arena);
    kn_arena_free(&x.sample_arena);
    return status;
}

kerna_status kn_plan_variants(const kn_variants *variants) {
    return plan_variants(variants, NULL);
}
