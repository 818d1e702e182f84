/* A call's tensors, plan, IR or assembly, as text. */
#include "api/call.h"
#include "execute/evaluator.h"
#include "runtime/compiler.h"
#include "support/stack.h"

/* The code that runs a call: its kernels, or else the routines that the evaluator may call for it. */
typedef struct expansion {
    const kerna_call *call;
    kn_arena arena;
    KN_LIST(kn_code) codes;
    kn_map listed_routines;
} expansion;

static void add_routine(void *argument, kn_routine routine) {
    expansion *e = argument;
    routine = kn_routine_in_table(routine);
    size_t *is_listed = kn_map_at(&e->arena, &e->listed_routines, &routine, sizeof routine);
    if (!*is_listed) KN_PUSH(&e->arena, e->codes, kn_routine_code(&e->arena, e->call->target, routine));
    *is_listed = true;
}

static void expand(void *argument) {
    expansion *e = argument;
    for (size_t i = 0; i < e->call->plan.kernel_count; i++) {
        const kn_plan_kernel *kernel = e->call->plan.kernels[i];
        if (kn_is_evaluated(e->call))
            kn_visit_routines(&kernel->form, add_routine, e);
        else
            KN_PUSH(&e->arena, e->codes, kn_form_expand(&e->arena, &kernel->form, kernel->name));
    }
}

static bool precedes_code(kerna_stage stage) {
    return stage == KERNA_STAGE_TENSORS || stage == KERNA_STAGE_PLAN;
}

static kerna_status dump_plain(const kerna_call *call, kerna_stage stage, char **text) {
    if (precedes_code(stage)) return kn_call_describe(call, stage, text);
    expansion e = {call};
    kerna_status status = kn_need_compiler(&call->program->context->store);
    if (status == KERNA_OK) status = kn_try_on_large_stack(expand, &e);
    if (status == KERNA_OK) status = kn_compile_text(e.codes.items, e.codes.count, call->target, stage, text);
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
    const char *comment = precedes_code(l->stage) ? "" : l->stage == KERNA_STAGE_ASM ? "# " : "; ";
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
