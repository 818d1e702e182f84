/* An input is a program, which is parsed, planned, and expanded to the loops that LLVM would get. Comments
 * give its operands as on the command line, so a finding is easy to repeat with `kerna dump`:
 *
 *     #a=float32[3,4]:order=F    a spec or a number; an input that has none is float32[4,4]
 *     #out0=a                    an output by its position: a spec, or an input whose memory it shares
 *     #--target=aarch64
 *     #--plan=general
 */
#include "api/call.h"
#include "attempt.h"
#include "harness.h"
#include "tools/kerna/fail.h"
#include "tools/kerna/operand.h"
#include "tools/kerna/scan.h"
#include "tools/kerna/sparse.h"
#include "tools/kerna/spec.h"

#include <stdio.h>

/* As in codegen/emit.h, which needs LLVM's headers. */
void kn_check_code(kn_arena *arena, const kn_code *code);

enum { MOST_OPERANDS = 32, SETTING_BYTES = 256, MOST_FILLED = 2000 };

typedef struct trial {
    const char *text;
    size_t length;
    kerna_context *context;
    kerna_program *program;
    size_t input_count, output_count;
    array arrays[MOST_OPERANDS];
    kerna_array views[MOST_OPERANDS];
    kerna_call *call;
    kn_arena arena;
} trial;

/* The rest of the first line that has "#NAME=", or else the fallback. */
static const char *setting(const trial *t, const char *name, const char *fallback, char *value) {
    snprintf(value, SETTING_BYTES, "#%s=", name);
    const char *found = memmem(t->text, t->length, value, strlen(value));
    if (!found) return fallback;
    size_t length = 0;
    for (const char *at = found + strlen(value); at < t->text + t->length && *at >= ' ' && *at <= '~'; at++)
        if (length < SETTING_BYTES - 1) value[length++] = *at;
    value[length] = '\0';
    return value;
}

static bool is_number(const char *text) {
    char *end = NULL;
    (void)strtod(text, &end);
    return (end > text && scan_end((const char **)&end)) || strcmp(text, "True") == 0;
}

/* Planning reads a sparse matrix's pattern, so a small one gets one. No text is ever taken for a path. */
static void describe(const trial *t, const char *text, array *array) {
    if (is_number(text)) {
        operand_load(&(operand){"", text, t->context}, array);
        return;
    }
    if (!spec_parse(text, t->context, array)) fail("%s", kerna_last_error());
    if (array_is_sparse(array) && sparse_line_count(array) < MOST_FILLED &&
        array->pattern.count < MOST_FILLED)
        spec_fill(array, t->context, text, (filling){(uint64_t)(array - t->arrays) % 2, .integers = {0, 99}});
}

/* Planning compares a dense operand's address, and never reads there. */
static void share_memory(trial *t, size_t input, size_t output) {
    if (!t->views[input].pattern && !t->views[input].data)
        t->views[input].data = (void *)((UINT64_C(1) << 62) + 64 * input);
    t->views[output] = t->views[input];
}

static void describe_operands(void *argument) {
    trial *t = argument;
    char value[SETTING_BYTES], position[32];
    for (size_t i = 0; i < t->input_count + t->output_count; i++) {
        bool is_input = i < t->input_count;
        snprintf(position, sizeof position, "out%zu", i - t->input_count);
        const char *text = is_input
                               ? setting(t, kerna_program_input_name(t->program, i), "float32[4,4]", value)
                               : setting(t, position, NULL, value);
        ptrdiff_t shared = text && !is_input ? kerna_program_input_index(t->program, text) : -1;
        if (shared >= 0) {
            share_memory(t, (size_t)shared, i);
        } else if (text) {
            describe(t, text, &t->arrays[i]);
            t->views[i] = array_view(&t->arrays[i]);
        }
    }
}

static void check_kernels(void *argument) {
    trial *t = argument;
    for (size_t i = 0; i < t->call->plan.kernel_count; i++) {
        const kn_plan_kernel *kernel = t->call->plan.kernels[i];
        kn_code code = kn_form_expand(&t->arena, &kernel->form, kernel->name);
        kn_check_code(&t->arena, &code);
    }
}

static void plan(trial *t) {
    t->input_count = kerna_program_input_count(t->program);
    t->output_count = kerna_program_output_count(t->program);
    if (t->input_count + t->output_count > MOST_OPERANDS || !attempt(describe_operands, t)) return;
    if (succeeded(kerna_prepare(t->program, t->views, t->input_count, t->views + t->input_count,
                                t->output_count, &t->call))) {
        char *description = NULL;
        if (succeeded(kerna_dump(t->call, KERNA_STAGE_PLAN, &description))) kerna_text_free(description);
        REQUIRE(kn_try(check_kernels, t) == KERNA_OK);
    }
    kerna_call_free(t->call);
    for (size_t i = 0; i < MOST_OPERANDS; i++) array_free(&t->arrays[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    trial t = {(const char *)bytes, length};
    char target[SETTING_BYTES], plan_name[SETTING_BYTES];
    kerna_options options = isolated_options();
    options.target = setting(&t, "--target", "x86-64-v3", target);
    options.plan = setting(&t, "--plan", "specialized", plan_name);
    if (kerna_context_new(&options, &t.context) != KERNA_OK) return UNINTERESTING;
    if (succeeded(kerna_parse_bytes(t.context, t.text, length, &t.program))) plan(&t);
    kn_arena_free(&t.arena);
    kerna_program_free(t.program);
    kerna_context_free(t.context);
    return 0;
}
