/* The public kerna_line: one line of a manifest, from which its call can be planned or made again. */
#include "api/hints.h"
#include "api/index_bounds.h"
#include "api/sparse.h"
#include "deploy/entry.h"
#include "deploy/manifest.h"

#include <inttypes.h>
#include <kerna/inspect.h>

struct kerna_line {
    kn_arena arena;
    kn_entry entry;
    kerna_range ranges[KN_MAX_RANGES];
    /* What follows from the ranges' values. It is made when it is first asked for. */
    kn_arena chosen;
    const kerna_line_operand *operands;
};

kerna_status kerna_line_read(kerna_context *context, const kerna_manifest *manifest, size_t number,
                             kerna_line **line) {
    if (line) *line = NULL;
    if (!context || !manifest || !line)
        return kn_fail(KERNA_ERROR_VALUE, "the context, the manifest or the place for the line is NULL");
    kerna_line *made = calloc(1, sizeof *made);
    if (!made) return kn_fail_memory(sizeof *made);
    kn_found_line found = {0};
    kerna_status status = kn_find_line(&made->arena, manifest, number, &found);
    if (status == KERNA_OK) status = kn_entry_read(context, found.text, found.where, &made->entry);
    if (status != KERNA_OK) {
        kerna_line_free(made);
        kn_clean_message(status);
        return status;
    }
    for (int i = 0; i < made->entry.ranges.count; i++) {
        const kn_range *range = &made->entry.ranges.items[i];
        made->ranges[i] = (kerna_range){range->name, range->low, range->high, .value = range->high};
    }
    *line = made;
    return KERNA_OK;
}

void kerna_line_free(kerna_line *line) {
    if (!line) return;
    kn_arena_free(&line->chosen);
    kn_entry_free(&line->entry);
    kn_arena_free(&line->arena);
    free(line);
}

kerna_program *kerna_line_program(const kerna_line *line) {
    return line ? line->entry.program : NULL;
}

/* Ranges */

const kerna_range *kerna_line_range(const kerna_line *line, size_t index) {
    return line && index < (size_t)line->entry.ranges.count ? &line->ranges[index] : NULL;
}

kerna_status kerna_line_choose(kerna_line *line, const char *name, int64_t value) {
    if (!line || !name) return kn_fail(KERNA_ERROR_VALUE, "the line or the range's name is NULL");
    for (kerna_range *range = line->ranges; range < line->ranges + line->entry.ranges.count; range++) {
        if (!*name || strcmp(range->name, name) != 0) continue;
        if (value < range->low || value > range->high)
            return kn_fail(KERNA_ERROR_VALUE,
                           "%s: %s=%" PRId64 " is outside its range, %" PRId64 "..%" PRId64,
                           line->entry.where, name, value, range->low, range->high);
        range->value = value;
        line->operands = NULL;
        return KERNA_OK;
    }
    return kn_fail(KERNA_ERROR_VALUE, "%s: it has no range called '%s'", line->entry.where, name);
}

static kn_point chosen_point(const kerna_line *line) {
    kn_point point = {0};
    for (int i = 0; i < line->entry.ranges.count; i++) point.values[i] = line->ranges[i].value;
    return point;
}

/* The recorded call */

typedef struct replay {
    kerna_line *line;
    const kerna_array *arrays; /* the inputs and then the outputs; NULL until they are known */
    kn_arena arena;
    kn_operands operands;
    kn_hints hints;
    /* Calls are kept here so that a raise leaves none behind. */
    kerna_call *estimate, *call;
} replay;

static void read_hints(replay *r, kn_arena *arena) {
    const kn_entry *entry = &r->line->entry;
    kn_point point = chosen_point(r->line);
    if (!r->arrays) r->arrays = kn_entry_operands_at(arena, entry, &point);
    r->operands = (kn_operands){entry->program->graph, r->arrays, r->arrays + entry->input_count,
                                entry->input_count, entry->output_count};
    kn_hash unused;
    kn_check(kn_operands_key(&r->operands, &unused)); /* which checks that they can be read */
    r->hints = kn_hints_read(&r->arena, entry->hints ? entry->hints : "", &r->operands);
    if (r->hints.is_flexible) entry->program->flexibility = KN_FLEXIBLE_ALWAYS;
    if (entry->ranges.count) r->hints.facts = NULL; /* which are those of one point at most */
}

/* Plans the call as its operands alone would have it. */
static void make_estimate(void *argument) {
    replay *r = argument;
    kerna_program *program = r->line->entry.program;
    kn_check(kn_has_sparse_input(&r->operands)
                 ? kn_estimate_sparse(program, &r->operands, r->hints.leaders, &r->estimate)
                 : kn_plan_dense(program, &r->operands, &r->estimate));
}

/* Does the work, and frees all that it has made but `call`. */
static kerna_status attempt(replay *r, void (*work)(void *)) {
    kerna_status status = kn_try(work, r);
    kn_call_release(r->estimate);
    kn_arena_free(&r->arena);
    if (status != KERNA_OK) kn_clean_message(status);
    return status;
}

static _Noreturn void refuse_call(replay *r, kerna_status status) {
    const kn_entry *entry = &r->line->entry;
    kn_point point = chosen_point(r->line);
    const char *place = entry->ranges.count ? kn_format_point(&r->arena, &entry->ranges, &point) : NULL;
    kn_raise(status, "%s: the call is refused%s%s: %s", entry->where, place ? " at " : "", place ? place : "",
             kerna_last_error());
}

static void estimate_or_refuse(replay *r) {
    kerna_status status = kn_try(make_estimate, r);
    if (status != KERNA_OK) refuse_call(r, status);
}

static void prepare(void *argument) {
    replay *r = argument;
    read_hints(r, &r->arena);
    estimate_or_refuse(r);
    kerna_call *estimate = r->estimate;
    if (estimate->section_count) { /* A recorded section has a line of its own, so these have no hints. */
        for (size_t i = 0; i < estimate->section_count; i++)
            kn_check(kn_choose_runner(&estimate->section_calls[i]));
        r->call = kn_call_retain(estimate);
        return;
    }
    kn_call_request request = {r->operands,
                               .aliases = r->hints.aliases ? r->hints.aliases : estimate->aliases,
                               kn_with_hinted_facts(&r->arena, estimate->sparse, &r->hints)};
    kn_check(kn_plan_new_shape(estimate->program, &request, &r->call));
    kn_check(kn_choose_runner(&r->call));
}

kerna_status kerna_line_prepare(kerna_line *line, const kerna_array *operands, kerna_call **call) {
    if (call) *call = NULL;
    if (!line || !call) return kn_fail(KERNA_ERROR_VALUE, "the line, or the place for the call, is NULL");
    replay r = {line, operands};
    kerna_status status = attempt(&r, prepare);
    if (status != KERNA_OK) {
        kn_call_release(r.call);
        return status;
    }
    line->entry.program->references++; /* for the caller, as in kerna_prepare */
    *call = r.call;
    return KERNA_OK;
}

/* Its operands */

static void describe_overlaps(const replay *r, kerna_line_operand *operands) {
    const kn_alias *aliases = r->hints.aliases;
    size_t inputs = r->operands.input_count, count = inputs + r->operands.output_count;
    for (size_t i = 0; i < count; i++) {
        size_t replaced = r->line->entry.operands[i].replaced;
        if (i >= inputs) {
            operands[i].overlaps = aliases ? aliases[i] != 0 : replaced != 0;
            if (replaced && !aliases) operands[replaced - 1].starts_at = i - inputs + 1;
        } else if (aliases) {
            operands[i].overlaps = aliases[i] == KN_ALIAS_TANGLED;
            operands[i].starts_at = operands[i].overlaps ? 0 : aliases[i];
        }
    }
}

static void describe_patterns(const replay *r, kerna_line_operand *inputs) {
    const kn_sparse_lowering *sparse = r->estimate->sparse;
    const kn_hints *hints = &r->hints;
    bool has_facts = sparse && hints->facts && hints->fact_count == sparse->recipes.count;
    for (size_t i = 0; i < r->operands.input_count; i++) {
        if (hints->leaders && hints->leaders[i] != i) inputs[i].shares_pattern = hints->leaders[i] + 1;
        if (!has_facts || !inputs[i].array.pattern) continue;
        const kn_pattern_facts *facts = &hints->facts[sparse->patterns[i]];
        __int128 longest = (__int128)facts->longest * KN_MAX(facts->longest_cut - 1, 1);
        inputs[i].longest_row = (int64_t)KN_MIN(longest, inputs[i].array.pattern->count);
    }
}

static void describe_operands(void *argument) {
    replay *r = argument;
    kerna_line *line = r->line;
    kn_arena_free(&line->chosen);
    read_hints(r, &line->chosen);
    estimate_or_refuse(r);
    size_t inputs = r->operands.input_count, count = inputs + r->operands.output_count;
    kerna_line_operand *operands = KN_NEW(&line->chosen, kerna_line_operand, count);
    const int64_t *bounds = kn_find_index_bounds(&r->arena, line->entry.program, r->arrays);
    for (size_t i = 0; i < count; i++) {
        operands[i] = (kerna_line_operand){r->arrays[i], .index_bound = i < inputs ? bounds[i] : 0};
        if (!(operands[i].array.flags & KERNA_ARRAY_WEAK)) operands[i].array.data = NULL;
    }
    describe_overlaps(r, operands);
    describe_patterns(r, operands);
    line->operands = operands;
}

kerna_status kerna_line_describe(kerna_line *line, size_t index, const kerna_line_operand **operand) {
    if (operand) *operand = NULL;
    if (!line || !operand)
        return kn_fail(KERNA_ERROR_VALUE, "the line, or the place for the operand, is NULL");
    if (index >= line->entry.input_count + line->entry.output_count)
        return kn_fail(KERNA_ERROR_VALUE, "the line has no operand %zu", index);
    kerna_status status = line->operands ? KERNA_OK : attempt(&(replay){line}, describe_operands);
    if (status == KERNA_OK) *operand = &line->operands[index];
    return status;
}
