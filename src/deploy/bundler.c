/* Gathers the kernels and the manifest lines of calls, and compiles them into a bundle. Beside the kernels, a
 * bundle holds the evaluator's whole table of routines, so it serves any other call too. */
#include "deploy/bundler.h"

#include "api/line.h"
#include "deploy/sweep.h"
#include "deploy/variants.h"
#include "runtime/cpu.h"
#include "runtime/interrupt.h"
#include "runtime/threads.h"

#include <stdio.h>

/* One image of the bundle. */
typedef struct member {
    kn_image_source source;
    const char *program; /* the first that uses it */
    kn_image image;      /* zeroed until it is compiled */
} member;

/* One row of the bundle: a program's use of a member. */
typedef struct use {
    const member *member;
    const char *program;
} use;

struct kerna_bundler {
    kerna_context *context;
    unsigned targets; /* a bit for each */
    kn_arena arena;
    kn_arena output; /* for the latest kerna_bundler_finish */
    kn_map members_by_key, known_uses;
    KN_LIST(member *) members;
    KN_LIST(use) uses;
    KN_LIST(const char *) lines;
};

typedef struct start {
    kerna_bundler *bundler;
    const char *targets;
} start;

static void read_targets(void *argument) {
    const start *s = argument;
    char *rest = kn_arena_format(&s->bundler->arena, "%s", s->targets);
    for (char *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " ");
        for (size_t end = strlen(name); end && name[end - 1] == ' ';) name[--end] = '\0';
        kn_target target;
        kn_check(kn_parse_target(name, &target));
        s->bundler->targets |= 1U << target;
    }
}

kerna_status kerna_bundler_new(kerna_context *context, const char *targets, kerna_bundler **bundler) {
    if (bundler) *bundler = NULL;
    if (!context || !bundler)
        return kn_fail(KERNA_ERROR_VALUE, "the context, or the place for the bundler, is NULL");
    kerna_bundler *made = calloc(1, sizeof *made);
    if (!made) return kn_fail_memory(sizeof *made);
    kn_context_retain(made->context = context);
    kerna_status status =
        kn_try(read_targets, &(start){made, targets ? targets : kerna_context_target(context)});
    if (status == KERNA_OK)
        *bundler = made;
    else
        kerna_bundler_free(made);
    return status;
}

void kerna_bundler_free(kerna_bundler *bundler) {
    if (!bundler) return;
    for (size_t i = 0; i < bundler->members.count; i++) free(bundler->members.items[i]->image.bytes);
    kn_arena_free(&bundler->arena);
    kn_arena_free(&bundler->output);
    kerna_context_free(bundler->context);
    free(bundler);
}

static const member *member_for(kerna_bundler *b, kn_image_source source, const char *program) {
    size_t *number = kn_map_at(&b->arena, &b->members_by_key, &source.key, sizeof source.key);
    if (!*number) {
        if (source.form) {
            kn_form form = kn_form_copy(&b->arena, source.form);
            source.form = KN_COPY(&b->arena, &form, 1);
        }
        source.line = b->lines.items[b->lines.count - 1];
        member added = {source, program};
        KN_PUSH(&b->arena, b->members, KN_COPY(&b->arena, &added, 1));
        *number = b->members.count;
    }
    return b->members.items[*number - 1];
}

static void add_image(kerna_bundler *b, kn_image_source source, const char *program) {
    kn_hash both = kn_hash_extend(source.key, program, strlen(program));
    size_t *is_known = kn_map_at(&b->arena, &b->known_uses, &both, sizeof both);
    if (*is_known) return;
    use added = {member_for(b, source, program), program};
    KN_PUSH(&b->arena, b->uses, added);
    *is_known = true;
}

/* Every program may use every routine. */
static void add_routines(kerna_bundler *b, const char *program) {
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
        for (int group = 0; b->targets & 1U << target && group < KN_ROUTINE_GROUPS; group++)
            add_image(b, (kn_image_source){kn_routine_group_key(target, group), target, .group = group},
                      program);
    }
}

/* Returns the summary that names the program in the bundle's rows. */
static const char *add_line(kerna_bundler *b, const kerna_program *program, const char *line) {
    KN_PUSH(&b->arena, b->lines, line);
    const char *summary = kn_arena_format(&b->arena, "%s", kn_graph_summary(program->graph));
    add_routines(b, summary);
    return summary;
}

typedef struct addition {
    kerna_bundler *bundler;
    const char *program; /* its summary, once the line is written */

    /* Unless the call comes as arrays */
    kn_entry *entry;
    kerna_progress progress;
    void *user;
} addition;

static void take_plan(void *work, const kerna_call *call) {
    addition *a = work;
    kerna_bundler *b = a->bundler;
    if (!a->program) a->program = add_line(b, call->program, kn_manifest_line(&b->arena, call));
    for (size_t i = 0; i < call->plan.kernel_count; i++) {
        const kn_plan_kernel *kernel = call->plan.kernels[i];
        add_image(b, (kn_image_source){kernel->key, call->target, &kernel->form}, a->program);
    }
}

kerna_status kerna_bundler_add(kerna_bundler *bundler, kerna_program *program, const kerna_array *inputs,
                               size_t input_count, const kerna_array *outputs, size_t output_count,
                               const char *hints) {
    if (!bundler || !program) return kn_fail(KERNA_ERROR_VALUE, "the bundler or the program is NULL");
    kn_operands operands = {program->graph, inputs, outputs, input_count,
                            outputs ? output_count : program->output_count};
    kerna_status status = kn_check_counts(program, &operands);
    if (status != KERNA_OK) return status;
    return kn_plan_variants(&(kn_variants){program, operands, hints, bundler->targets, take_plan,
                                           &(addition){bundler}, .generalizes = true});
}

static void take_swept_kernel(void *work, kn_image_source source) {
    const addition *a = work;
    add_image(a->bundler, source, a->program);
}

static void add_entry(void *argument) {
    addition *a = argument;
    kerna_bundler *b = a->bundler;
    kn_entry *entry = a->entry;
    if (entry->ranges.count) {
        a->program = add_line(b, entry->program, kn_entry_line(&b->arena, entry));
        kn_check(
            kn_sweep(&(kn_sweep_request){entry, b->targets, take_swept_kernel, a, a->progress, a->user}));
        return;
    }
    const kerna_array *operands = kn_entry_operands_at(&entry->arena, entry, &(kn_point){0});
    kerna_status status = kerna_bundler_add(b, entry->program, operands, entry->input_count,
                                            operands + entry->input_count, entry->output_count, entry->hints);
    if (status != KERNA_OK) kn_raise(status, "%s: the call is refused: %s", entry->where, kerna_last_error());
}

kerna_status kn_bundler_add_entry(kerna_bundler *bundler, kn_entry *entry, kerna_progress progress,
                                  void *user) {
    return kn_try(add_entry, &(addition){bundler, .entry = entry, progress, user});
}

typedef struct compilation {
    kerna_bundler *bundler;
    kerna_progress progress;
    void *user;
    atomic_size_t next, done;
    atomic_flag is_reporting;
    _Atomic kerna_status status; /* of the first failure, whose thread copies its message */
    char message[KN_MESSAGE_BYTES];
    const char *bytes;
    size_t length;
} compilation;

/* Kernels take unequal times, so each thread takes the next until none is left. */
static void compile_members(void *work, int thread, int64_t begin, int64_t end) {
    (void)thread, (void)begin, (void)end;
    compilation *c = work;
    size_t total = c->bundler->members.count;
    for (size_t i; c->status == KERNA_OK && !kn_should_stop() && (i = c->next++) < total;) {
        member *m = c->bundler->members.items[i];
        kerna_status ok = KERNA_OK;
        kerna_status status = m->image.bytes ? ok
                                             : kn_image_for_bundle(&c->bundler->context->store, &m->source,
                                                                   m->program, &m->image);
        if (status != KERNA_OK && atomic_compare_exchange_strong(&c->status, &ok, status))
            (void)snprintf(c->message, sizeof c->message, "%s", kerna_last_error());
        c->done++;
        if (!c->progress || atomic_flag_test_and_set(&c->is_reporting)) continue;
        size_t done = c->done;
        if (done < total) c->progress(c->user, done, total);
        atomic_flag_clear(&c->is_reporting);
    }
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* In an order that does not depend on which process recorded a line first. */
static const char *join_lines(kerna_bundler *b) {
    const char **lines = b->lines.items;
    if (b->lines.count) qsort((void *)lines, b->lines.count, sizeof *lines, by_text);
    kn_text manifest = {0};
    for (size_t i = 0; i < b->lines.count; i++) {
        if (i == 0 || strcmp(lines[i - 1], lines[i]) != 0) kn_print(&b->output, &manifest, "%s\n", lines[i]);
    }
    return manifest.items ? manifest.items : "";
}

static void write_bundle(void *argument) {
    compilation *c = argument;
    kerna_bundler *b = c->bundler;
    kn_bundle_row *rows = KN_NEW(&b->output, kn_bundle_row, b->uses.count);
    for (size_t i = 0; i < b->uses.count; i++) {
        const member *used = b->uses.items[i].member;
        rows[i] = (kn_bundle_row){used->source.key, kn_target_name(used->source.target),
                                  b->uses.items[i].program, used->image};
    }
    c->bytes = kn_bundle_write(&b->output, rows, b->uses.count, join_lines(b), &c->length);
}

kerna_status kerna_bundler_finish(kerna_bundler *bundler, kerna_progress progress, void *user,
                                  const void **bytes, size_t *length) {
    if (!bundler || !bytes || !length)
        return kn_fail(KERNA_ERROR_VALUE, "the bundler, or the place for the bytes, is NULL");
    *bytes = NULL;
    *length = 0;
    kn_arena_free(&bundler->output);
    kerna_status status = kn_need_compiler(&bundler->context->store);
    if (status != KERNA_OK) return kn_fail(status, "cannot compile a bundle: %s", kerna_last_error());
    compilation c = {bundler, progress, user};
    int threads = kerna_context_threads(bundler->context);
    status = kn_interruptible_for(bundler->context->executor, threads, threads, 1, compile_members, &c);
    if (status != KERNA_OK) return status;
    if (c.status != KERNA_OK) return kn_fail(c.status, "%s", c.message);
    if (progress) progress(user, bundler->members.count, bundler->members.count);
    if ((status = kn_try(write_bundle, &c)) != KERNA_OK) return status;
    *bytes = c.bytes;
    *length = c.length;
    return KERNA_OK;
}
