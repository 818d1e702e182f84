/* The plan as text: each kernel as an indented loop nest, with the reason for each choice after a #. */
#include "fuse/stage.h"
#include "runtime/cpu.h"

#include <inttypes.h>

typedef struct printer {
    kn_arena *arena;
    kn_text *text;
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

static void print_access(printer *out, const kn_stage *stage, const kn_access *access, const int *indices) {
    const kn_buffer *buffer = access->buffer;
    bool is_internal = buffer && (buffer->home == KN_HOME_TEMPORARY || buffer->home == KN_HOME_SCRATCH);
    if (buffer && buffer->home == KN_HOME_SCALARS) {
        SAY(out, "scalar %" PRId64, access->offset / (int64_t)sizeof(uint64_t));
        return;
    }
    if (is_internal)
        SAY(out, "%s%zu%s", buffer->home == KN_HOME_SCRATCH ? "scratch" : "temporary", buffer->index,
            buffer->name ? ":" : "");
    SAY(out, "%s[", !buffer ? "position" : buffer->name ? buffer->name : "");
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

static void print_term(printer *out, const kn_stage *stage, int index) {
    const kn_term *term = &stage->terms.items[index];
    const char *reason = NULL;
    begin_line(out);
    SAY(out, "v%d: %s = ", index, kn_dtypes[term->dtype].name);
    if (term->kind == KN_TERM_OPERATION) {
        SAY(out, "%s(", kn_ops[term->op].name);
        for (int i = 0; i < kn_ops[term->op].arity; i++) SAY(out, "%sv%d", i ? ", " : "", term->args[i]);
        SAY(out, ")");
    } else if (term->kind == KN_TERM_FIND) {
        SAY(out, "find(%s, v%d, v%d)", stage->accesses.items[term->access].buffer->name, term->args[0],
            term->args[1]);
    } else if (term->kind == KN_TERM_CONSTANT) {
        SAY(out, "bits 0x%" PRIx64, term->bits);
    } else {
        const kn_access *access = &stage->accesses.items[term->access];
        print_access(out, stage, access, term->args);
        if (access->prefetch && access->index_count)
            reason = kn_arena_format(out->arena, "a large table: prefetched %" PRId64 " ahead along i%d",
                                     access->prefetch, access->lookahead.axis);
        else if (access->prefetch)
            reason =
                kn_arena_format(out->arena, "large: prefetched %" PRId64 " bytes ahead", access->prefetch);
    }
    end_line(out, reason);
}

static void print_result(printer *out, const kn_stage *stage, const kn_result *result) {
    const kn_access *access = &stage->accesses.items[result->access];
    begin_line(out);
    print_access(out, stage, access, result->indices);
    if (result->accumulates)
        SAY(out, " = %s of itself and v%d, for each task", kn_reduction_names[result->reduction],
            result->term);
    else if (result->reduces)
        SAY(out, " = %s of v%d", kn_reduction_names[result->reduction], result->term);
    else
        SAY(out, " = v%d", result->term);
    if (result->reduces && kn_is_split(stage)) SAY(out, ", for each part");
    const char *streams = stage->kernel->mixes_stores
                              ? "a little too large for the cache: streaming stores for half of it"
                              : "too large for the cache: streaming stores";
    end_line(out, access->stream_count ? streams : NULL);
}

static const char *tail_text(kn_tail tail) {
    static const char *const texts[] = {[KN_TAIL_NONE] = "",
                                        [KN_TAIL_OVERLAP] = ", the last overlapping",
                                        [KN_TAIL_MASK] = ", the last masked",
                                        [KN_TAIL_SINGLE] = ", the rest singly",
                                        [KN_TAIL_OVERRUN] = ", the last running past the row"};
    return texts[tail];
}

static void print_loop(printer *out, const kn_stage *stage, const kn_loop *loop) {
    const kn_axis *axis = &stage->axes[loop->axis];
    const char *reason = NULL;
    begin_line(out);
    SAY(out, "%s i%d", axis->reduced ? "reduce" : "for", loop->axis);
    if (loop->kind == KN_LOOP_POINTS) {
        if (axis->role)
            SAY(out, " over the %s",
                axis->role == KN_ROLE_ROWS ? "task's rows"
                : kn_is_ragged(stage)      ? "row's entries"
                                           : "task's entries");
        else
            SAY(out, " < %" PRId64, axis->most);
        if (loop->axis == stage->schedule.vector_axis) {
            SAY(out, " in vectors of %d%s", loop->size, tail_text(loop->tail));
            reason = stage->why_vector;
        } else if (loop->size > 1) {
            SAY(out, " unrolled by %d%s", loop->size, tail_text(loop->tail));
        }
    } else if (loop->kind == KN_LOOP_BLOCKS) {
        SAY(out, " in blocks of %d", loop->size);
        reason = axis->reduced        ? "a block adds up in registers, and then to a wider total"
                 : stage->total_count ? "so the totals stay in the cache"
                                      : "a block goes to memory in one run";
    } else if (loop->kind == KN_LOOP_ROUNDS) {
        SAY(out, " in rounds of %d from each stream", loop->size);
    } else {
        SAY(out, " across %d streams", loop->streams);
        reason = stage->why_streams;
    }
    end_line(out, reason);
    out->depth++;
}

static void print_stage(printer out, const kn_stage *stage) {
    const kn_schedule *schedule = &stage->schedule;
    begin_line(&out);
    SAY(&out, "stage %zu%s", stage->index, stage->in_place ? ", in place" : "");
    end_line(&out, stage->index ? "fused: it needs only this tile of the stages before" : NULL);
    out.depth++;
    for (int i = 0; i < schedule->loop_count; i++) print_loop(&out, stage, &schedule->loops[i]);
    if (schedule->unrolled_axis != KN_NONE && !stage->fills_panel) {
        begin_line(&out);
        SAY(&out, "%s i%d < %d unrolled\n", stage->axes[schedule->unrolled_axis].reduced ? "reduce" : "for",
            schedule->unrolled_axis, schedule->copies);
        out.depth++;
    }
    for (size_t i = 0; i < stage->terms.count; i++) print_term(&out, stage, (int)i);
    KN_EACH(result, stage->results) print_result(&out, stage, result);
}

static void print_kernel(printer out, const kn_kernel *kernel) {
    SAY(&out, "\nwave %zu: %s, %" PRId64 " task%s, %" PRId64 " bytes of scratch", kernel->wave,
        kernel->code->name, kernel->task_count, plural((size_t)kernel->task_count), kernel->scratch_bytes);
    end_line(&out, kernel->why_apart ? kn_arena_format(out.arena, "not fused: %s", kernel->why_apart) : NULL);
    const kn_stage *last = kernel->stages.items[kernel->stages.count - 1];
    out.depth++;
    if (kernel->segments) {
        begin_line(&out);
        SAY(&out, "parallel for runs of rows with at most %" PRId64 " entries",
            kernel->segments->task_entries);
        end_line(&out, last->background && last->results.items[0].accumulates
                           ? "few, since each has its own totals for all columns"
                           : "balanced by their entries");
        out.depth++;
    }
    for (int tile = 0; tile < kernel->tile_count && !kernel->segments; tile++, out.depth++) {
        const kn_axis *axis = last->axes;
        while (axis->tile != tile) axis++;
        begin_line(&out);
        SAY(&out, "parallel for %" PRId64 " tiles of %" PRId64 " out of %" PRId64, kernel->tiles[tile].count,
            kernel->tiles[tile].extent, axis->extent);
        const char *reason = kernel->reuses ? "sized so that each stage finds its data in the cache"
                                            : "shares for the threads";
        end_line(&out, axis->reduced
                           ? "too few kept points for the threads, so a reduced axis is cut into parts"
                           : reason);
    }
    KN_EACH(stage, kernel->stages) print_stage(out, *stage);
}

void kn_describe_plan(kn_planner *p, const kn_plan *plan) {
    printer out = {p->arena, p->request->description};
    SAY(&out, "%s plan for %s: %zu kernel%s, %zu step%s, %zu wave%s\n", p->request->title,
        kn_target_name(p->request->target), plan->kernel_count, plural(plan->kernel_count), p->kernels.count,
        plural(p->kernels.count), plan->wave_count, plural(plan->wave_count));
    SAY(&out, "temporaries: %zu bytes; scratch: %zu bytes a thread\n", plan->temporary_bytes,
        plan->scratch_bytes);
    KN_EACH(kernel, p->kernels) print_kernel(out, *kernel);
}
