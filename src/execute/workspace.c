/* Readies a form's stages for one thread's run, in its workspace: first the registers, which all stages
 * share, and then the stages themselves. */
#include "execute/block.h"

static kn_routine term_routine(const kn_stage_form *stage, const kn_term *term) {
    if (term->kind != KN_TERM_OPERATION || term->op == KN_OP_BITCAST) return (kn_routine){0};
    kerna_dtype dtype = stage->terms[term->args[kn_ops[term->op].arity - 1]].dtype;
    if (term->op == KN_OP_CAST) return (kn_routine){KN_ROUTINE_CAST, dtype, term->dtype};
    return (kn_routine){KN_ROUTINE_OPERATION, dtype, term->op};
}

static kn_routine cast_between(kerna_dtype from, kerna_dtype to) {
    return from == to ? (kn_routine){0} : (kn_routine){KN_ROUTINE_CAST, from, to};
}

static void list_reduction_routines(const kn_stage_form *stage, const kn_result *result,
                                    kn_routine *routines) {
    kerna_dtype dtype = stage->terms[result->term].dtype;
    routines[KN_RESULT_ALONG] = (kn_routine){KN_ROUTINE_REDUCE_ALONG, dtype, result->reduction};
    routines[KN_RESULT_ACROSS] = (kn_routine){KN_ROUTINE_REDUCE_ACROSS, dtype, result->reduction};
    kn_accumulator a = kn_routine_accumulator(routines[KN_RESULT_ALONG]);
    if (result->position != KN_NONE)
        routines[KN_RESULT_COMPANION_CAST] =
            cast_between(stage->terms[result->position].dtype, a.has_exponent ? dtype : a.position_dtype);
    if (a.has_exponent && result->best_access == KN_NONE)
        routines[KN_RESULT_SCALE] = (kn_routine){KN_ROUTINE_OPERATION, a.total_dtype, KN_OP_SCALE};
    routines[KN_RESULT_CAST] = cast_between(a.position_dtype ? a.position_dtype : a.total_dtype,
                                            stage->accesses[result->access].dtype);
}

/* Fills in those of the KN_RESULT_ROUTINE_COUNT routines that it needs. */
static void list_result_routines(const kn_stage_form *stage, const kn_result *result, kn_routine *routines) {
    const kn_term *term = &stage->terms[result->term];
    kerna_dtype stored = stage->accesses[result->access].dtype;
    if (result->reduces)
        list_reduction_routines(stage, result, routines);
    else if (result->accumulates && !result->keeps_dtype)
        routines[KN_RESULT_ACCUMULATE] = (kn_routine){KN_ROUTINE_ACCUMULATE, term->dtype, result->reduction};
    else if (term->kind == KN_TERM_LOAD && term->dtype == KERNA_BOOL) /* any true byte is stored as 1 */
        routines[KN_RESULT_CAST] = (kn_routine){KN_ROUTINE_CAST, KERNA_BOOL, stored};
    else
        routines[KN_RESULT_CAST] = cast_between(term->dtype, stored);
}

void kn_visit_routines(const kn_form *form, void (*visit)(void *work, kn_routine routine), void *work) {
    for (const kn_stage_form *stage = form->stages; stage < form->stages + form->stage_count; stage++) {
        for (int i = 0; i < stage->term_count; i++) {
            kn_routine routine = term_routine(stage, &stage->terms[i]);
            if (routine.kind) visit(work, routine);
        }
        for (int i = 0; i < stage->result_count; i++) {
            kn_routine routines[KN_RESULT_ROUTINE_COUNT] = {0};
            list_result_routines(stage, &stage->results[i], routines);
            for (int k = 0; k < KN_RESULT_ROUTINE_COUNT; k++) {
                if (routines[k].kind) visit(work, routines[k]);
            }
        }
    }
}

/* As if no terms shared a register. Those that are never used are never touched. */
static size_t most_registers(const kn_form *form) {
    int most = 0;
    for (const kn_stage_form *stage = form->stages; stage < form->stages + form->stage_count; stage++) {
        int count = stage->term_count;
        for (int i = 0; i < stage->result_count; i++) count += kn_has_totals(&stage->results[i]) ? 2 : 0;
        most = KN_MAX(most, count);
    }
    return KN_SPARE_COUNT + (size_t)most;
}

size_t kn_workspace_bytes(const kn_form *form) {
    size_t bytes = most_registers(form) * KN_REGISTER_BYTES;
    for (const kn_stage_form *stage = form->stages; stage < form->stages + form->stage_count; stage++) {
        size_t access_bytes = sizeof(kn_ready_access) + (size_t)(stage->rank + 1) * sizeof(int64_t);
        bytes += sizeof(kn_ready_stage) + (size_t)stage->access_count * access_bytes +
                 (size_t)stage->term_count * sizeof(kn_ready_term) +
                 (size_t)stage->result_count * sizeof(kn_ready_result);
    }
    return bytes;
}

/* Each of the types that it serves has a size that is a multiple of 8. */
static void *take(kn_evaluation *e, int count, size_t size) {
    char *taken = e->workspace_end;
    e->workspace_end += (size_t)count * size;
    return taken;
}

static kn_ready_access ready_access(kn_evaluation *e, const kn_stage_form *stage,
                                    const kn_access_form *form) {
    const kn_evaluated_step *step = e->step;
    kn_ready_access access = {.strides = take(e, stage->rank + 1, sizeof(int64_t)),
                              .index_count = form->index_count,
                              .dtype = form->dtype};
    if (form->space == KN_SPACE_BUFFER) {
        access.memory = step->buffers[form->start.value];
    } else {
        access.memory = form->space == KN_SPACE_SCRATCH ? step->scratch : NULL;
        access.start = kn_number_for(step, form->start);
    }
    for (int i = 0; i < stage->rank; i++) access.strides[i] = kn_number_for(step, form->strides[i]);
    access.strides[stage->rank] = 0;
    if (form->sliver_lanes) {
        int64_t *along_lanes = &access.strides[stage->rank - 1];
        access.sliver_lanes = form->sliver_lanes;
        access.sliver_gap = (*along_lanes - kn_size(form->dtype)) * form->sliver_lanes;
        *along_lanes = kn_size(form->dtype);
    }
    for (int i = 0; i < form->index_count; i++)
        access.index_strides[i] = kn_number_for(step, form->index_strides[i]);
    return access;
}

/* The planner lets a stage store over what it loads only point for point, so the two start together. */
static bool stores_where_it_loads(const kn_ready_stage *stage) {
    const kn_stage_form *form = stage->form;
    for (int i = 0; i < form->result_count; i++) {
        const kn_ready_access *store = &stage->accesses[form->results[i].access];
        for (const kn_term *term = form->terms; term < form->terms + form->term_count; term++) {
            if (term->kind != KN_TERM_LOAD) continue;
            const kn_ready_access *load = &stage->accesses[term->access];
            if (load->memory == store->memory && load->start == store->start) return true;
        }
    }
    return false;
}

static void find_last_uses(const kn_ready_stage *stage) {
    const kn_stage_form *form = stage->form;
    for (int i = 0; i < form->term_count; i++) {
        for (int k = 0; k < kn_term_argument_count(form, &form->terms[i]); k++)
            stage->terms[form->terms[i].args[k]].last_use = i;
    }
    for (const kn_result *result = form->results; result < form->results + form->result_count; result++) {
        stage->terms[result->term].last_use = form->term_count;
        if (result->position != KN_NONE) stage->terms[result->position].last_use = form->term_count;
        for (int k = 0; k < form->accesses[result->access].index_count; k++)
            stage->terms[result->indices[k]].last_use = form->term_count;
    }
}

/* A term never shares a register with its arguments, since a routine may compute some points twice. The
 * register that was freed last is taken first, as it is still in the cache. */
static void assign_registers(const kn_evaluation *e, const kn_ready_stage *stage) {
    const kn_stage_form *form = stage->form;
    int fresh = KN_SPARE_COUNT, first_free = KN_NONE;
    for (int i = 0; i < form->result_count; i++) {
        for (int part = 0; part < 2 && kn_has_totals(&form->results[i]); part++)
            stage->results[i].totals[part] = kn_spare(e, fresh++);
    }
    for (int i = 0; i < form->term_count; i++) {
        if (first_free == KN_NONE) {
            stage->terms[i].own_register = kn_spare(e, fresh++);
        } else {
            stage->terms[i].own_register = stage->terms[first_free].own_register;
            first_free = stage->terms[first_free].next_free;
        }
        for (int k = 0; k < kn_term_argument_count(form, &form->terms[i]); k++) {
            kn_ready_term *argument = &stage->terms[form->terms[i].args[k]];
            if (argument->last_use != i) continue;
            argument->last_use = KN_NONE; /* so that an argument that is named twice is freed once */
            argument->next_free = first_free;
            first_free = form->terms[i].args[k];
        }
    }
}

static void ready_result(const kn_evaluation *e, kn_ready_stage *stage, int index) {
    const kn_result *result = &stage->form->results[index];
    kn_ready_result *ready = &stage->results[index];
    kn_routine routines[KN_RESULT_ROUTINE_COUNT] = {0};
    list_result_routines(stage->form, result, routines);
    for (int i = 0; i < KN_RESULT_ROUTINE_COUNT; i++)
        ready->routines[i] = kn_find_routine(e->step->routines, e->step->form->target, routines[i]);
    if (result->reduces) {
        ready->accumulator = kn_routine_accumulator(routines[KN_RESULT_ALONG]);
        stage->reduces = true;
        return;
    }
    if (result->scans) {
        kerna_dtype dtype = stage->form->terms[result->term].dtype;
        ready->accumulator = (kn_accumulator){result->reduction, dtype, dtype};
        stage->reduces = true;
        return;
    }
    const kn_ready_access *store = &stage->accesses[result->access];
    bool is_indexed = store->index_count || (stage->is_ragged && store->strides[KN_RAGGED_ROWS]);
    if (!result->accumulates && !is_indexed && !routines[KN_RESULT_CAST].kind && !stage->is_in_place)
        stage->terms[result->term].direct_store = result->access;
}

static void ready_stage(kn_evaluation *e, const kn_stage_form *form, kn_ready_stage *stage) {
    *stage = (kn_ready_stage){form, .is_ragged = form->pointers != KN_NONE};
    stage->accesses = take(e, form->access_count, sizeof *stage->accesses);
    stage->terms = take(e, form->term_count, sizeof *stage->terms);
    stage->results = take(e, form->result_count, sizeof *stage->results);
    for (int i = 0; i < form->access_count; i++)
        stage->accesses[i] = ready_access(e, form, &form->accesses[i]);
    stage->is_in_place = stores_where_it_loads(stage);
    for (int i = 0; i < form->term_count; i++) {
        kn_routine routine = term_routine(form, &form->terms[i]);
        stage->terms[i] = (kn_ready_term){kn_find_routine(e->step->routines, e->step->form->target, routine),
                                          .direct_store = KN_NONE, .last_use = KN_NONE};
    }
    for (int i = 0; i < form->result_count; i++) ready_result(e, stage, i);
    find_last_uses(stage);
    assign_registers(e, stage);
    kn_shape_blocks(e->step, stage);
}

void kn_prepare_stages(kn_evaluation *e) {
    const kn_form *form = e->step->form;
    e->spares = e->step->scratch + e->step->kernel_bytes;
    e->workspace_end = e->spares + most_registers(form) * KN_REGISTER_BYTES;
    e->stages = take(e, form->stage_count, sizeof *e->stages);
    for (int i = 0; i < form->stage_count; i++) ready_stage(e, &form->stages[i], &e->stages[i]);
}
