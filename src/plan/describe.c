#include "plan/describe.h"

#include "fuse/sources.h"
#include "ir/print.h"
#include "runtime/cpu.h"
#include "runtime/functions.h"
#include "runtime/perf.h"
#include "schedule/nest.h"
#include "support/printable.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct printer {
    kn_arena *arena;
    kn_text *text;
    const kn_lowered *lowered;
    int depth;
} printer;

#define SAY(out, ...) kn_print((out)->arena, (out)->text, __VA_ARGS__)

static void begin_line(printer *out) {
    SAY(out, "%*s", 2 * out->depth, "");
}

static void end_line(printer *out, const char *reason) {
    SAY(out, "%s%s\n", reason ? "  # " : "", reason ? reason : "");
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static void print_buffer(printer *out, const kn_buffer *buffer) {
    if (buffer->home == KN_HOME_TEMPORARY || buffer->home == KN_HOME_SCRATCH)
        SAY(out, "%s%zu%s", buffer->home == KN_HOME_SCRATCH ? "scratch" : "temporary", buffer->index,
            buffer->name ? ":" : "");
    if (buffer->name) SAY(out, "%s", kn_printable(out->arena, buffer->name, KN_LONGEST_SHOWN_NAME));
}

/* A weak input's value is left out, since the plan serves other values too. */
static void print_scalar(printer *out, const kn_access *access) {
    const kn_provenance *provenance = out->lowered->provenance;
    int64_t slot = access->offset / (int64_t)sizeof(uint64_t);
    const char *name = provenance ? provenance->scalar_names[slot] : NULL;
    SAY(out, "%s",
        name ? name : kn_format_bits(out->arena, out->lowered->scalar_values[slot], access->dtype));
}

static void print_access(printer *out, const kn_stage *stage, const kn_access *access, const int *indices) {
    if (access->buffer && access->buffer->home == KN_HOME_SCALARS) {
        print_scalar(out, access);
        return;
    }
    if (access->buffer) print_buffer(out, access->buffer);
    SAY(out, "%s[", access->buffer ? "" : "position");
    const char *separator = "";
    for (int i = 0; i < stage->rank; i++) {
        if (access->strides[i]) {
            SAY(out, "%s%" PRId64 "*i%d", separator, access->strides[i], i);
            separator = " + ";
        }
    }
    for (int i = 0; i < access->index_count; i++, separator = " + ")
        SAY(out, "%s%" PRId64 "*v%d", separator, access->index_strides[i], indices[i]);
    if (access->offset || !*separator) SAY(out, "%s%" PRId64, separator, access->offset);
    SAY(out, "]");
}

static const char *prefetch_text(kn_arena *arena, const kn_prefetch *prefetch) {
    if (!prefetch->distance) return NULL;
    if (prefetch->kind == KN_PREFETCH_BAND)
        return kn_arena_format(arena, "large: later rows are prefetched in order, %" PRId64 " bytes ahead",
                               prefetch->distance);
    if (prefetch->kind != KN_PREFETCH_PICKED)
        return kn_arena_format(arena, "large: prefetched %" PRId64 " bytes ahead", prefetch->distance);
    return kn_arena_format(arena, "a large table: prefetched %" PRId64 " ahead along i%d", prefetch->distance,
                           prefetch->axis);
}

static void print_term(printer *out, const kn_nest *nest, int index) {
    const kn_stage *stage = nest->stage;
    const kn_term *term = &stage->terms.items[index];
    const char *reason = NULL;
    begin_line(out);
    SAY(out, "v%d: %s = ", index, kn_dtypes[term->dtype].name);
    if (term->kind == KN_TERM_OPERATION) {
        SAY(out, "%s(", kn_ops[term->op].name);
        for (int i = 0; i < kn_ops[term->op].arity; i++) SAY(out, "%sv%d", i ? ", " : "", term->args[i]);
        SAY(out, ")");
    } else if (term->kind == KN_TERM_CALL) {
        SAY(out, term->bits == KN_FUNCTION_FIND ? "find(" : "sort(");
        print_buffer(out, stage->accesses.items[term->access].buffer);
        SAY(out, ", v%d, v%d)", term->args[0], term->args[1]);
    } else if (term->kind == KN_TERM_CONSTANT) {
        SAY(out, "%s", kn_format_bits(out->arena, term->bits, term->dtype));
        reason = "compiled in";
    } else {
        const kn_access *access = &stage->accesses.items[term->access];
        print_access(out, stage, access, term->args);
        reason = prefetch_text(out->arena, &nest->prefetches[term->access]);
    }
    end_line(out, reason);
}

static void print_result(printer *out, const kn_nest *nest, const kn_result *result) {
    const kn_stage *stage = nest->stage;
    begin_line(out);
    print_access(out, stage, &stage->accesses.items[result->access], result->indices);
    if (result->accumulates)
        SAY(out, " = %s of itself and v%d%s", kn_reduction_names[result->reduction], result->term,
            result->keeps_dtype ? "" : ", for each task");
    else if (result->scans)
        SAY(out, " = running %s of v%d", kn_reduction_names[result->reduction], result->term);
    else if (result->reduces)
        SAY(out, " = %s of v%d", kn_reduction_names[result->reduction], result->term);
    else
        SAY(out, " = v%d", result->term);
    if (result->scans && result->position != KN_NONE) SAY(out, ", from v%d on", result->position);
    if (result->reduces && stage->split_axis != KN_NONE) SAY(out, ", for each part");
    end_line(out, NULL);
}

static void print_staging(printer *out, const kn_nest *nest, const kn_staging *staging) {
    begin_line(out);
    if (staging->kind == KN_STAGING_BLOCK) {
        SAY(out, "keep a block in registers%s", staging->stops_early ? ", and stop once it is settled" : "");
    } else if (staging->kind == KN_STAGING_TOTALS) {
        SAY(out, "keep totals in scratch: %" PRId64 " slots", staging->count);
    } else {
        SAY(out, "keep a %s of ", staging->kind == KN_STAGING_TILE ? "tile" : "run");
        print_buffer(out, nest->stage->accesses.items[staging->access].buffer);
        if (staging->kind == KN_STAGING_TILE)
            SAY(out, ": %" PRId64 " bytes", staging->bytes);
        else
            SAY(out, " in %" PRId64 " stream%s", staging->count, plural((size_t)staging->count));
    }
    end_line(out, staging->reason);
}

static const char *tail_text(kn_tail tail) {
    switch (tail) {
    case KN_TAIL_OVERLAP: return ", the last overlapping";
    case KN_TAIL_MASK: return ", the last masked";
    case KN_TAIL_SINGLE: return ", the rest singly";
    case KN_TAIL_PADDED: return ", the last running past the row or the tile";
    case KN_TAIL_OVERRUN: return ", the last running past the row";
    default: return "";
    }
}

static void print_range(printer *out, const kn_nest *nest, int axis) {
    kn_role role = nest->stage->axes[axis].role;
    if (role == KN_ROLE_DENSE)
        SAY(out, " < %" PRId64, kn_longest_tile(nest, axis));
    else if (role == KN_ROLE_ROWS)
        SAY(out, " over the task's rows");
    else
        SAY(out, " over the %s's entries", kn_is_ragged(nest->stage) ? "row" : "task");
}

static const kn_loop *body_loop(const kn_nest *nest, int axis) {
    for (int at = nest->first_body; at < nest->loop_count; at++) {
        if (nest->loops[at].axis == axis) return &nest->loops[at];
    }
    return NULL;
}

/* A point loop shares a line with the body's loop over the same axis. */
static void print_loop(printer *out, const kn_nest *nest, const kn_loop *loop) {
    const char *reason = loop->reason;
    begin_line(out);
    const char *reducing = kn_scans(nest->stage) ? "scan" : "reduce";
    SAY(out, "%s i%d", nest->stage->axes[loop->axis].reduced ? reducing : "for", loop->axis);
    if (kn_is_point_loop(loop)) {
        print_range(out, nest, loop->axis);
        const kn_loop *body = body_loop(nest, loop->axis);
        if (body) {
            SAY(out, " %s %" PRId64, body->kind == KN_LOOP_VECTOR ? "in vectors of" : "unrolled by",
                loop->size);
            if (loop->narrow_lanes) SAY(out, " and then %d", loop->narrow_lanes);
            SAY(out, "%s", tail_text(loop->tail));
            reason = body->reason;
        }
    } else if (kn_is_block_loop(loop)) {
        SAY(out, " in blocks of %" PRId64, loop->size);
    } else if (loop->kind == KN_LOOP_ROUNDS) {
        SAY(out, " in rounds of %" PRId64 " from each stream", loop->size);
    } else if (loop->kind == KN_LOOP_STREAMS) {
        SAY(out, " across %" PRId64 " streams", loop->count);
    } else {
        SAY(out, " < %" PRId64 " unrolled%s", loop->size, loop->kind == KN_LOOP_PACKED ? " and packed" : "");
    }
    end_line(out, reason);
    out->depth++;
}

static void print_rules(printer *out, kn_rule_set rules) {
    if (!rules) return;
    begin_line(out);
    SAY(out, "rules:");
    for (; rules; rules &= rules - 1) SAY(out, " %s", kn_rule_names[__builtin_ctzll(rules)]);
    end_line(out, NULL);
}

static int compare_statements(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Quotes the statements that the stage does work for, once each and in the program's order. */
static void print_sources(printer *out, const kn_stage *stage) {
    KN_LIST(uint32_t) statements = {0};
    for (const kn_source *source = stage->sources; source; source = source->next)
        KN_PUSH(out->arena, statements, source->statement);
    if (!statements.count) return;
    qsort(statements.items, statements.count, sizeof *statements.items, compare_statements);
    for (size_t i = 0; i < statements.count; i++) {
        if (i > 0 && statements.items[i] == statements.items[i - 1]) continue;
        begin_line(out);
        SAY(out, "%s\n", out->lowered->provenance->statements[statements.items[i]]);
    }
}

static void print_stage(printer out, const kn_nest *nest) {
    const kn_stage *stage = nest->stage;
    begin_line(&out);
    SAY(&out, "stage %" PRIu32 "%s", stage->index, stage->in_place ? ", in place" : "");
    end_line(&out, stage->index ? "fused: it needs only this tile of the stages before" : NULL);
    out.depth++;
    print_sources(&out, stage);
    print_rules(&out, stage->rules);
    for (int at = nest->first_stepping; at <= nest->loop_count; at++) {
        KN_EACH(staging, nest->stagings) {
            if (staging->loop == at) print_staging(&out, nest, staging);
        }
        if (at < nest->first_body ||
            (at < nest->loop_count && kn_outer_loop(nest, nest->loops[at].axis) == KN_NONE))
            print_loop(&out, nest, &nest->loops[at]);
    }
    for (size_t i = 0; i < stage->terms.count; i++) print_term(&out, nest, (int)i);
    KN_EACH(result, stage->results) print_result(&out, nest, result);
}

/* The nests share these loops, so they are printed once. A table's rows and entries make one loop. */
static void print_tasks(printer *out, const kn_nest *nest) {
    const kn_segments *segments = nest->stage->segments;
    for (int at = 0; at < (segments ? 1 : nest->first_stepping); at++) {
        const kn_loop *tasks = &nest->loops[at];
        if (!segments && tasks->count == 1) continue;
        begin_line(out);
        if (nest->stage->sorted_keys)
            SAY(out, "parallel for runs of sorted values");
        else if (segments)
            SAY(out, "parallel for runs of rows with at most %" PRId64 " entries", segments->task_entries);
        else
            SAY(out, "parallel for %" PRId64 " tiles of %" PRId64 " out of %" PRId64, tasks->count,
                tasks->size, nest->stage->axes[tasks->axis].extent - nest->stage->axes[tasks->axis].halo);
        end_line(out, tasks->reason);
        out->depth++;
    }
}

void kn_describe_kernel(const kn_plan_request *request, kn_text *text, const kn_schedule *schedule,
                        const kn_plan_kernel *code) {
    kn_arena *arena = request->arena;
    const kn_kernel *kernel = schedule->kernel;
    printer out = {arena, text, request->lowered, .depth = 1};
    SAY(&out, "\nwave %" PRIu32 ": %s, %" PRId64 " task%s, %" PRId64 " bytes of scratch", kernel->wave,
        code->name, schedule->task_count, plural((size_t)schedule->task_count), schedule->scratch_bytes);
    end_line(&out, kernel->why_apart ? kn_arena_format(arena, "not fused: %s", kernel->why_apart) : NULL);
    SAY(&out, "  key: " KN_KEY "\n", code->key.low);
    print_tasks(&out, &schedule->nests.items[schedule->nests.count - 1]);
    KN_EACH(nest, schedule->nests) print_stage(out, nest);
}

void kn_describe_plan(const kn_plan_request *request, const kn_plan *plan, const kn_text *kernel_texts) {
    printer out = {request->arena, request->description};
    size_t step_count = 0;
    for (size_t i = 0; i < plan->wave_count; i++) step_count += plan->waves[i].step_count;
    SAY(&out, "%s plan for %s: %zu kernel%s, %zu step%s, %zu wave%s\n", request->title,
        kn_target_name(request->machine->target), plan->kernel_count, plural(plan->kernel_count), step_count,
        plural(step_count), plan->wave_count, plural(plan->wave_count));
    SAY(&out, "temporaries: %zu bytes; scratch: %zu bytes a thread\n", plan->temporary_bytes,
        plan->scratch_bytes);
    if (plan->is_flexible) SAY(&out, "this plan is flexible: its kernels also suit other extents\n");
    if (plan->flaw)
        SAY(&out, "this is the plainest plan, since the first one failed its proof: %s\n", plan->flaw);
    if (kernel_texts->count) SAY(&out, "%s", kernel_texts->items);
}
