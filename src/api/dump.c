#include "api/call.h"
#include "runtime/compiler.h"
#include "support/stack.h"

typedef struct expansion {
    const kn_plan *plan;
    kn_arena arena;
    kn_code *codes;
} expansion;

static void expand(void *argument) {
    expansion *e = argument;
    e->codes = KN_NEW(&e->arena, kn_code, e->plan->kernel_count);
    for (size_t i = 0; i < e->plan->kernel_count; i++)
        e->codes[i] = kn_form_expand(&e->arena, &e->plan->kernels[i]->form, e->plan->kernels[i]->name);
}

static kerna_status dump_plain(const kerna_call *call, kerna_stage stage, char **text) {
    if (stage == KERNA_STAGE_PLAN) return kn_call_describe(call, text);
    expansion e = {&call->plan};
    kerna_status status = kn_need_compiler(call->program->context);
    if (status == KERNA_OK) status = kn_try_on_large_stack(expand, &e);
    if (status == KERNA_OK)
        status = kn_compile_text(e.codes, call->plan.kernel_count, call->target, stage, text);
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
    const char *comment = l->stage == KERNA_STAGE_PLAN ? "" : l->stage == KERNA_STAGE_ASM ? "# " : "; ";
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
    if ((unsigned)stage > KERNA_STAGE_ASM)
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
