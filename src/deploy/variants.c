#include "deploy/variants.h"

#include "api/sections.h"
#include "api/sparse.h"

typedef struct varier {
    kn_variants v;
    kn_arena arena;
    /* Calls are kept here so that a raise leaves none behind. */
    kerna_call *base;    /* as the context would prepare it, if its overlaps or its patterns are needed */
    kerna_call *planned; /* for one target */
} varier;

static void take_plan(varier *x, const kn_call_request *request, kn_target target) {
    kn_call_release(x->planned);
    kn_check(kn_plan_call(x->v.program, request, target, &x->planned));
    x->v.take(x->v.work, x->planned);
}

static void take_plans(varier *x, const kn_call_request *request) {
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
        if (x->v.targets & 1U << target) take_plan(x, request, target);
    }
}

/* A plan that need not leave any extent open is the exact one too, which saves planning that. */
static void take_dense_plans(varier *x, kn_call_request exact) {
    bool generalizes = x->v.generalizes && x->v.program->flexibility != KN_FLEXIBLE_NEVER;
    kn_call_request flexible = exact;
    flexible.is_flexible = true;
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
        if (!(x->v.targets & 1U << target)) continue;
        if (generalizes) take_plan(x, &flexible, target);
        if (!generalizes || x->planned->plan.is_flexible) take_plan(x, &exact, target);
    }
}

static void take_preludes(varier *x, const kn_call_request *own) {
    kn_sparse_lowering sparse = *own->sparse;
    kn_call_request request = {own->operands, .sparse = &sparse};
    request.operands.outputs = NULL;
    for (sparse.prelude = 1; sparse.prelude < sparse.recipes.count; sparse.prelude++) {
        if (kn_needs_prelude(&sparse.recipes.items[sparse.prelude])) take_plans(x, &request);
    }
}

/* Each section has the plans that it would have as a line of its own. */
static void take_sections(varier *x) {
    for (size_t i = 0; i < x->base->section_count; i++) {
        const kerna_call *section = x->base->section_calls[i];
        kn_variants own = x->v;
        own.program = section->program;
        own.operands = kn_request_of(section).operands;
        own.hints = NULL;
        kerna_array *outputs = KN_NEW(&x->arena, kerna_array, own.operands.output_count);
        for (size_t k = 0; k < own.operands.output_count; k++) {
            if (section->is_given[k]) outputs[k] = own.operands.outputs[k];
        }
        own.operands.outputs = outputs;
        kn_check(kn_plan_variants(&own));
    }
}

/* An output with no address overlaps nothing. */
static bool has_placed_output(const kn_operands *operands) {
    for (size_t i = 0; operands->outputs && i < operands->output_count; i++) {
        if (operands->outputs[i].dtype && operands->outputs[i].data) return true;
    }
    return false;
}

static void take_with_preludes(varier *x, const kn_call_request *request) {
    take_plans(x, request);
    take_preludes(x, request);
}

/* Plans for even rows, and for each kind of uneven ones. */
static void take_guesses(varier *x, kn_call_request request) {
    const kn_sparse_lowering *even = x->base->sparse;
    bool is_even_taken = request.sparse == even;
    kn_sparse_lowering guessed = *even;
    request.sparse = &guessed;
    if (!is_even_taken) take_with_preludes(x, &request);
    size_t count = even->recipes.count;
    kn_pattern_facts *facts = KN_NEW(&x->arena, kn_pattern_facts, count);
    guessed.facts = facts;
    for (kn_unevenness unevenness = 0; unevenness < KN_UNEVENNESS_COUNT; unevenness++) {
        for (size_t i = 0; i < count; i++)
            facts[i] = kn_guess_uneven(even->facts[i], &even->recipes.items[i], unevenness);
        if (memcmp(facts, even->facts, count * sizeof *facts) != 0) take_with_preludes(x, &request);
    }
}

static void vary(void *argument) {
    varier *x = argument;
    const kn_operands *operands = &x->v.operands;
    kn_hash unused;
    kn_check(kn_operands_key(operands, &unused)); /* which checks that they can be read */
    kn_hints hints = kn_hints_read(&x->arena, x->v.hints ? x->v.hints : "", operands);
    if (!kn_has_sparse_input(operands) && !has_placed_output(operands)) {
        take_dense_plans(x, (kn_call_request){*operands, .aliases = hints.aliases});
        return;
    }
    kerna_status status = kn_has_sparse_input(operands)
                              ? kn_estimate_sparse(x->v.program, operands, hints.leaders, &x->base)
                              : kn_plan_dense(x->v.program, operands, &x->base);
    if (status != KERNA_OK || !x->base) kn_raise(status, "%s", kerna_last_error());
    if (x->base->section_count) {
        x->v.take(x->v.work, x->base);
        take_sections(x);
        return;
    }
    kn_call_request request = {*operands, .aliases = hints.aliases ? hints.aliases : x->base->aliases,
                               kn_with_hinted_facts(&x->arena, x->base->sparse, &hints)};
    if (!request.sparse) {
        take_dense_plans(x, request);
        return;
    }
    take_with_preludes(x, &request);
    if (x->v.guesses_rows) take_guesses(x, request);
}

/* A section is never cut again, so this recurses once at most. */
kerna_status kn_plan_variants(const kn_variants *variants) {
    varier x = {*variants};
    kerna_status status = kn_try(vary, &x);
    kn_call_release(x.base);
    kn_call_release(x.planned);
    kn_arena_free(&x.arena);
    return status;
}
