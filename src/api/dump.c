/* A call's tensors, plan, IR or assembly, as text. */
#include "api/call.h"
#include "execute/evaluator.h"
#include "numpy/scalar_names.h"
#include "runtime/compiler.h"
#include "runtime/perf.h"
#include "support/stack.h"

/* The code that runs a call: its kernels, or else the routines that the evaluator may call for it. */
typedef struct expansion {
    const kerna_call *call;
    kn_arena arena;
    KN_LIST(kn_code) codes;
    kn_map listed_routines;
    const char *comment; /* what starts one */
    kn_text keys;        /* a comment for each kernel */
} expansion;

static void add_routine(void *argument, kn_routine routine) {
    expansion *e = argument;
    routine = kn_routine_in_table(routine);
    size_t *is_listed = kn_map_at(&e->arena, &e->listed_routines, &routine, sizeof routine);
    if (!*is_listed) KN_PUSH(&e->arena, e->codes, kn_routine_code(&e->arena, e->call->target, routine));
    *is_listed = true;
}

/* All scalars share one buffer, so a form has no names for them. A step tells which ones it is passed. */
static kn_form with_scalar_names(expansion *e, const kn_step *step, const char *const *names) {
    kn_form form = kn_form_copy(&e->arena, &step->kernel->form);
    for (kn_stage_form *stage = form.stages; stage < form.stages + form.stage_count; stage++) {
        for (int i = 0; i < stage->access_count; i++) {
            kn_access_form *access = &stage->accesses[i];
            const kn_pointer *pointer =
                access->space == KN_SPACE_BUFFER ? &step->buffers[access->start.value] : NULL;
            if (!pointer || pointer->home != KN_HOME_SCALARS) continue;
            const char *name = e->call->scalars ? names[(size_t)pointer->offset / sizeof(uint64_t)] : NULL;
            access->name = name ? name : "literal";
        }
    }
    return form;
}

/* A kernel that several steps share has the names of the first. */
static void add_kernels(void *argument) {
    expansion *e = argument;
    const kn_plan *plan = &e->call->plan;
    const kn_scalars *scalars = e->call->scalars;
    const char *const *names =
        kn_name_scalars(&e->arena, scalars, scalars ? scalars->slot_count : 0, e->call->program->graph);
    kn_map listed = {0};
    for (const kn_wave *wave = plan->waves; wave < plan->waves + plan->wave_count; wave++) {
        for (const kn_step *step = wave->steps; step < wave->steps + wave->step_count; step++) {
            const kn_plan_kernel *kernel = step->kernel;
            size_t *is_listed = kn_map_at(&e->arena, &listed, &kernel->key, sizeof kernel->key);
            if (*is_listed) continue;
            *is_listed = true;
            kn_form form = with_scalar_names(e, step, names);
            KN_PUSH(&e->arena, e->codes, kn_form_expand(&e->arena, &form, kernel->name));
            kn_print(&e->arena, &e->keys, "%s%s has the key " KN_KEY "\n", e->comment, kernel->name,
                     kernel->key.low);
        }
    }
}

static void add_routines(void *argument) {
    expansion *e = argument;
    for (size_t i = 0; i < e->call->plan.kernel_count; i++)
        kn_visit_routines(&e->call->plan.kernels[i]->form, add_routine, e);
}

static bool precedes_code(kerna_stage stage) {
    return stage == KERNA_STAGE_TENSORS || stage == KERNA_STAGE_PLAN;
}

/* Every target's assembler takes a line that starts with # for a comment. */
static const char *comment_at(kerna_stage stage) {
    if (precedes_code(stage)) return "";
    return stage == KERNA_STAGE_ASM ? "# " : "; ";
}

/* Replaces the text, which becomes NULL on failure. */
static kerna_status prepend(const kn_text *head, char **text) {
    size_t bytes = strlen(*text) + 1;
    char *whole = malloc(head->count + bytes);
    if (whole) memcpy(mempcpy(whole, head->items, head->count), *text, bytes);
    free(*text);
    *text = whole;
    return whole ? KERNA_OK : kn_fail_memory(head->count + bytes);
}

static kerna_status dump_plain(const kerna_call *call, kerna_stage stage, char **text) {
    if (precedes_code(stage)) return kn_call_describe(call, stage, text);
    expansion e = {call, .comment = comment_at(stage)};
    kerna_status status = kn_need_compiler(&call->program->context->store);
    if (status == KERNA_OK)
        status = kn_try_on_large_stack(kn_is_evaluated(call) ? add_routines : add_kernels, &e);
    if (status == KERNA_OK) status = kn_compile_text(e.codes.items, e.codes.count, call->target, stage, text);
    if (status == KERNA_OK && e.keys.count) status = prepend(&e.keys, text);
    kn_arena_free(&e.arena);
    return status;
}

typedef struct listing {
    const kerna_call *call;
    kerna_stage stage;
    kn_arena arena;
    char *part; /* kept here so that a raise does not lose it */
    char *text;
} listing;

static void list_sections(void *argument) {
    listing *l = argument;
    const char *comment = comment_at(l->stage);
    kn_text all = {0};
    for (size_t i = 0; i < l->call->section_count; i++) {
        const kerna_call *section = l->call->section_calls[i];
        kn_check(dump_plain(section, l->stage, &l->part));
        kn_print(&l->arena, &all, "%s%ssection %zu of %zu\n%s", i ? "\n" : "", comment, i + 1,
                 l->call->section_count, l->part);
        free(l->part);
        l->part = NULL;
    }
    if (!(l->text = strdup(all.items ? all.items : ""))) kn_check(kn_fail_memory(all.count));
}

kerna_status kerna_dump(const kerna_call *call, kerna_stage stage, char **text) {
    if (text) *text = NULL;
    if (!call || !text) return kn_fail(KERNA_ERROR_VALUE, "the call, or the place for the text, is NULL");
    if ((unsigned)stage > KERNA_STAGE_TENSORS)
        return kn_fail(KERNA_ERROR_VALUE, "there is no stage %d", (int)stage);
    if (!call->section_count) return dump_plain(call, stage, text);
    listing l = {call, stage};
    kerna_status status = kn_try(list_sections, &l);
    free(l.part);
    kn_arena_free(&l.arena);
    *text = l.text;
    return status;
}

void kerna_text_free(char *text) {
    free(text);
}
