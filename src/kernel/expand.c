/* The loop over tasks, which finds each task's tile and runs the stages on it. */
#include "kernel/body.h"
#include "kernel/parameter_names.h"
#include "kernel/streams.h"

/* One task's tile, along each of the form's tiled axes */
typedef struct tile {
    kn_ref index[KN_MAX_RANK], extent[KN_MAX_RANK];
} tile;

/* Takes the task's number apart, with a digit for each tiled axis. */
static tile locate(kn_writer *w, const kn_form *form, kn_ref task) {
    tile found = {0};
    for (int i = form->tile_count - 1; i >= 0; i--) {
        kn_ref count = kn_named(w, kn_quantity_value(w, form->tiles[i].count), "tiles");
        kn_ref outer = i > 0 ? kn_int64_divide(w, task, count) : kn_int64(w, 0);
        found.index[i] = kn_named(w, kn_int64_subtract(w, task, kn_int64_multiply(w, outer, count)), "tile");
        kn_ref is_last =
            kn_operate(w, KN_OP_EQUAL, found.index[i], kn_int64_subtract(w, count, kn_int64(w, 1)));
        kn_ref extent = kn_where(w, is_last, kn_quantity_value(w, form->tiles[i].last_extent),
                                 kn_quantity_value(w, form->tiles[i].extent));
        found.extent[i] = kn_named(w, extent, "extent");
        task = outer;
    }
    return found;
}

/* The table holds a first row and a first entry for each task, and the next task's are its ends. */
static tile look_up(kn_writer *w, const kn_form *form, kn_ref task) {
    enum { FIRST_ROW, FIRST_ENTRY, END_ROW, END_ENTRY, BOUND_COUNT };
    const int64_t size = sizeof(int64_t);
    kn_ref table =
        kn_named(w, kn_pure(w, (kn_node){KN_NODE_BUFFER, .lanes = 1, .number = form->task_table}), "tasks");
    kn_ref own = kn_address(w, table, kn_int64_multiply(w, task, kn_int64(w, 2 * size)));
    kn_ref bounds[BOUND_COUNT];
    for (int i = 0; i < BOUND_COUNT; i++) {
        bounds[i] = kn_pure(w, (kn_node){KN_NODE_LOAD, KERNA_INT64, 1,
                                         .args = {kn_address(w, own, kn_int64(w, i * size))},
                                         .name = i == FIRST_ROW || i == END_ROW ? "row" : "entry"});
    }
    return (tile){{bounds[FIRST_ROW], bounds[FIRST_ENTRY], task},
                  {kn_named(w, kn_int64_subtract(w, bounds[END_ROW], bounds[FIRST_ROW]), "rows"),
                   kn_named(w, kn_int64_subtract(w, bounds[END_ENTRY], bounds[FIRST_ENTRY]), "entries")}};
}

/* The address of the tile's first point. */
static kn_ref base_of(kn_writer *w, const kn_form *form, const kn_access_form *access, const tile *tile) {
    bool is_buffer = access->space == KN_SPACE_BUFFER;
    kn_ref offset = is_buffer ? kn_int64(w, 0) : kn_quantity_value(w, access->start);
    for (int i = 0; i < form->tile_count; i++)
        offset = kn_int64_add(
            w, offset, kn_int64_multiply(w, tile->index[i], kn_quantity_value(w, access->tile_strides[i])));
    if (access->space == KN_SPACE_NUMBERS) return offset;
    kn_node start = is_buffer ? (kn_node){KN_NODE_BUFFER, .lanes = 1, .number = access->start.value}
                              : (kn_node){KN_NODE_SCRATCH, .lanes = 1};
    const char *name = access->name ? kn_arena_format(w->arena, "%s.data", access->name) : NULL;
    return kn_named(w, kn_address(w, kn_named(w, kn_pure(w, start), is_buffer ? name : "scratch"), offset),
                    name);
}

static void write_stage(kn_writer *w, const kn_form *form, const kn_stage_form *stage, const tile *tile) {
    kn_ref extents[KN_MAX_RANK];
    for (int i = 0; i < stage->rank; i++) {
        const kn_axis_form *axis = &stage->axes[i];
        extents[i] = axis->tile == KN_NONE
                         ? kn_named(w, kn_quantity_value(w, axis->extent), "extent")
                         : kn_int64_add(w, tile->extent[axis->tile], kn_int64(w, axis->halo));
    }
    kn_ref *bases = KN_NEW(w->arena, kn_ref, stage->access_count);
    for (int i = 0; i < stage->access_count; i++) bases[i] = base_of(w, form, &stage->accesses[i], tile);
    kn_write_stage(w, stage, extents, bases);
}

static void load_tactics(kn_writer *w, const kn_form *form) {
    kn_ref values =
        kn_pure(w, (kn_node){KN_NODE_BUFFER, .lanes = 1, .number = form->tactics, .name = "tactics"});
    for (int i = 0; i < KN_TACTIC_COUNT; i++) {
        kn_ref address = kn_address(w, values, kn_int64(w, i * (int64_t)sizeof(int64_t)));
        w->tactics[i] = kn_pure(
            w, (kn_node){KN_NODE_LOAD, KERNA_INT64, 1, .args = {address}, .name = kn_tactics[i].name});
    }
}

kn_code kn_form_expand(kn_arena *arena, const kn_form *form, const char *name) {
    kn_writer w = kn_writer_new(arena);
    w.machine = kn_machine_of(form->target);
    w.polls = form->polls;
    tile tile = {0};
    if (form->tactics != KN_NONE) load_tactics(&w, form);
    kn_open_streams(&w, form);
    if (form->tile_count) {
        kn_ref begin = kn_pure(&w, (kn_node){KN_NODE_FIRST_TASK, KERNA_INT64, 1});
        kn_ref end = kn_pure(&w, (kn_node){KN_NODE_END_TASK, KERNA_INT64, 1});
        kn_ref task = kn_open_loop(&w, begin, end, kn_int64(&w, 1), true, "task");
        tile = form->task_table == KN_NONE ? locate(&w, form, task) : look_up(&w, form, task);
    }
    for (int i = 0; i < form->stage_count; i++) write_stage(&w, form, &form->stages[i], &tile);
    if (form->tile_count) kn_close_loop(&w);
    kn_close_streams(&w, form);
    kn_name_parameters(&w, form);
    return kn_writer_finish(&w, name);
}
