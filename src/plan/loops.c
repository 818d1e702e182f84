/* Starts from one loop for each axis, in the order of memory, and rewrites that list. */
#include "plan/stage.h"

typedef struct nest {
    kn_planner *p;
    kn_stage *stage;
    kn_loop loops[2 * KN_MAX_RANK + 4];
    int count;
    int block_axis; /* the reduced axis whose loop is innermost, or KN_NONE */
} nest;

static void insert(nest *n, int at, kn_loop loop) {
    memmove(n->loops + at + 1, n->loops + at, (size_t)(n->count++ - at) * sizeof loop);
    n->loops[at] = loop;
}

static void move(nest *n, int from, int to) {
    kn_loop loop = n->loops[from];
    memmove(n->loops + from, n->loops + from + 1, (size_t)(--n->count - from) * sizeof loop);
    insert(n, to, loop);
}

static int find(const nest *n, int axis) {
    for (int i = 0; i < n->count; i++) {
        if (n->loops[i].axis == axis) return i;
    }
    return KN_NONE;
}

static const kn_axis *axis_at(const nest *n, int loop) {
    return &n->stage->axes[n->loops[loop].axis];
}

static bool adds_up(const kn_stage *stage) {
    KN_EACH(result, stage->results) {
        if (result->reduces && (result->reduction == KN_REDUCE_SUM || result->reduction == KN_REDUCE_PROD))
            return true;
    }
    return false;
}

static kn_tail tail_for(const nest *n, int axis, int size) {
    const kn_axis *a = &n->stage->axes[axis];
    bool general = n->p->request->general;
    if (size == 1 || (!general && kn_has_fixed_extent(n->stage, axis) && a->extent % size == 0))
        return KN_TAIL_NONE;
    if (general || n->stage->in_place) return KN_TAIL_SINGLE;
    return a->reduced && adds_up(n->stage) ? KN_TAIL_MASK : KN_TAIL_OVERLAP;
}

static void list_axes(nest *n) {
    const kn_schedule *schedule = &n->stage->schedule;
    for (int axis = 0; axis < n->stage->rank; axis++) {
        if (axis == schedule->unrolled_axis && !n->stage->fills_panel) continue;
        int size = axis == schedule->vector_axis ? schedule->lanes : 1;
        size = axis == schedule->unrolled_axis ? schedule->copies : size;
        insert(n, n->count, (kn_loop){KN_LOOP_POINTS, axis, size, .tail = tail_for(n, axis, size)});
        n->block_axis = n->stage->axes[axis].reduced ? axis : n->block_axis;
    }
}

/* If rows are shuffled into lanes, a loop that they do not move with goes inside, to use them many times. */
static void reuse_shuffles(nest *n) {
    const kn_schedule *schedule = &n->stage->schedule;
    int last = n->count - 1;
    if (schedule->copies == 1 || schedule->packed || n->block_axis != KN_NONE || last < 1 ||
        n->loops[last].axis != schedule->vector_axis)
        return;
    KN_EACH(access, n->stage->accesses) {
        bool is_shuffled = llabs(access->strides[schedule->vector_axis]) > kn_size(access->dtype);
        if (access->buffer && is_shuffled && access->strides[n->loops[last - 1].axis]) return;
    }
    move(n, last - 1, last);
}

/* The bytes of the main operand that one point of an axis covers, within a tile. */
static int64_t bytes_inside(const nest *n, int axis) {
    const kn_access *main = kn_main_access(n->stage);
    int64_t bytes = kn_size(main->dtype);
    for (int i = 0; i < n->stage->rank; i++) {
        if (main->strides[i] && (i > axis || i == n->stage->schedule.unrolled_axis) && i != axis)
            bytes *= n->stage->axes[i].most;
    }
    return bytes;
}

static bool goes_down_columns(const nest *n) {
    return n->block_axis != KN_NONE && n->block_axis < n->stage->schedule.vector_axis;
}

/* The most iterations of the innermost loop */
static int64_t block_limit(const nest *n) {
    if (goes_down_columns(n))
        return bytes_inside(n, n->block_axis) >= KN_RUN_BYTES / 2 ? KN_STREAMS : KN_CHAIN;
    return adds_up(n->stage) ? KN_CHAIN : INT32_MAX / KN_MAX_LANES;
}

/* Moves the innermost reduced loop inside all others, and leaves a loop over its blocks in its place. */
static void make_block(nest *n) {
    int at = find(n, n->block_axis);
    int64_t points = block_limit(n) * n->loops[at].size;
    bool is_one_block = axis_at(n, at)->most <= points || (!adds_up(n->stage) && !goes_down_columns(n));
    move(n, at, n->count - 1);
    if (!is_one_block || n->p->request->general)
        insert(n, at,
               (kn_loop){KN_LOOP_BLOCKS, n->block_axis, (int)(n->p->request->general ? KN_CHAIN : points)});
}

static int stream_count(const kn_stage *stage) {
    int64_t main = kn_footprint(stage, kn_main_access(stage));
    int large = 0;
    KN_EACH(access, stage->accesses) {
        if (kn_footprint(stage, access) < main / 2) continue;
        if (access->stores || access->buffer->home == KN_HOME_SCRATCH) return 1;
        large++;
    }
    return KN_STREAMS / KN_MAX(large, 1);
}

/* The outermost axis that a tile has enough of to part it, or KN_NONE. */
static int stream_axis(const nest *n, int streams) {
    const kn_access *main = kn_main_access(n->stage);
    for (int i = 0; i < n->count; i++) {
        int axis = n->loops[i].axis;
        int64_t part = axis_at(n, i)->least / streams;
        if (main->strides[axis] && part * bytes_inside(n, axis) >= KN_RUN_BYTES / 2) return axis;
        if (main->strides[axis] && axis == n->block_axis && goes_down_columns(n)) break;
    }
    return KN_NONE;
}

/* Takes turns between far-apart runs of the operand. */
static void read_in_streams(nest *n) {
    int streams = stream_count(n->stage), axis = streams > 1 ? stream_axis(n, streams) : KN_NONE;
    if (axis == KN_NONE) return;
    int last = n->count - 1, at = find(n, axis);
    int64_t inside = bytes_inside(n, axis);
    bool has_long_columns = goes_down_columns(n) && bytes_inside(n, n->block_axis) >= KN_TURN_BYTES / 4;
    if (has_long_columns && axis != n->block_axis && bytes_inside(n, n->block_axis) >= KN_RUN_BYTES / 2)
        return; /* the rows of a block are streams already */
    int width = axis == n->stage->schedule.vector_axis ? n->stage->schedule.lanes : 1;
    int64_t size = KN_MAX(kn_power_of_two_below(KN_TURN_BYTES / inside), width);
    if (axis == n->block_axis) size = has_long_columns ? 1 : KN_MIN(size, block_limit(n) * width);
    kn_loop rounds = {KN_LOOP_ROUNDS, axis, (int)size, streams},
            turns = {KN_LOOP_STREAMS, axis, (int)size, streams};
    n->stage->why_streams = "memory serves several far-apart streams faster than one";

    if (axis == n->block_axis && size == 1) {
        n->loops[last] = turns;
        if (at == last) insert(n, at, rounds);
        n->loops[at] = rounds;
    } else if (size > 1) {
        if (n->loops[at].kind == KN_LOOP_BLOCKS)
            n->loops[at] = turns;
        else
            insert(n, at, turns);
        insert(n, at, rounds);
    } else if (n->block_axis != n->stage->schedule.vector_axis) {
        n->loops[at] = turns;
        insert(n, at, rounds);
    } else {
        n->loops[at] = rounds;
        int lanes = n->loops[last].size, first = find(n, n->block_axis);
        int64_t turn = kn_power_of_two_below(KN_TURN_BYTES / bytes_inside(n, n->block_axis));
        turn = KN_MIN(KN_MAX(turn, lanes), block_limit(n) * lanes);
        insert(n, last, turns);
        if (axis_at(n, last + 1)->most > 2 * turn) {
            if (first == last) insert(n, last, (kn_loop){KN_LOOP_BLOCKS, n->block_axis});
            n->loops[first].size = (int)turn;
        }
    }
}

/* How many points or streams a loop visits at most. */
static int64_t reach(const nest *n, int at) {
    const kn_loop *loop = &n->loops[at];
    if (loop->kind == KN_LOOP_STREAMS) return loop->streams;
    for (int i = at - 1; i >= 0; i--) {
        if (n->loops[i].axis == loop->axis) return n->loops[i].size;
    }
    return kn_round_up(axis_at(n, at)->most, loop->size);
}

static int first_reduced(const nest *n, int end) {
    int at = 0;
    while (at < end && !axis_at(n, at)->reduced) at++;
    return at;
}

static int slots_per_point(const nest *n) {
    const kn_schedule *schedule = &n->stage->schedule;
    return n->stage->axes[schedule->vector_axis].reduced ? KN_TOTAL_LANES : 1;
}

/* Moves kept loops, or blocks of them, outside the totals until those fit in the cache. */
static void bound_totals(nest *n) {
    int tail = n->block_axis != KN_NONE; /* the loops from the end that are settled */
    int front = first_reduced(n, n->count - tail);
    int outside = 0;
    int64_t room = KN_TOTAL_SLOTS / slots_per_point(n) / (int64_t)n->stage->results.count;
    for (int at = n->count - 1 - tail; at >= front + outside; at = n->count - 1 - tail) {
        kn_loop loop = n->loops[at];
        bool is_plain = loop.kind == KN_LOOP_POINTS && find(n, loop.axis) == at;
        bool is_vector = loop.axis == n->stage->schedule.vector_axis;
        if (axis_at(n, at)->reduced) {
            tail++;
        } else if (loop.kind == KN_LOOP_ROUNDS ||
                   (is_plain && !is_vector && (room < 2 || n->p->request->general))) {
            move(n, at, front);
            outside++;
        } else {
            if (is_plain && (reach(n, at) > room || n->p->request->general)) {
                int size = (int)KN_MAX(kn_power_of_two_below(room), loop.size);
                insert(n, front, (kn_loop){KN_LOOP_BLOCKS, loop.axis, size});
                outside++;
                at++;
            }
            room /= reach(n, at);
            tail++;
        }
    }
}

static void number_totals(nest *n) {
    kn_stage *stage = n->stage;
    const kn_schedule *schedule = &stage->schedule;
    stage->slot_strides = KN_NEW(n->p->arena, int64_t, n->count);
    if (schedule->totals_at == schedule->block_at) return;
    int64_t slots = slots_per_point(n);
    /* A vector's totals are neighbours, wherever its loop is. */
    for (int round = 0; round < 2; round++) {
        for (int at = schedule->block_at - 1; at >= schedule->totals_at; at--) {
            bool is_vector =
                n->loops[at].axis == schedule->vector_axis && n->loops[at].kind == KN_LOOP_POINTS;
            if (!axis_at(n, at)->reduced && is_vector == (round == 0)) {
                stage->slot_strides[at] = slots;
                slots *= reach(n, at);
            }
        }
    }
    stage->total_count = kn_round_up(slots, KN_LINE_BYTES / sizeof(int64_t));
    int64_t arrays = 2 * (int64_t)stage->results.count * schedule->copies;
    int64_t end = stage->kernel->totals_offset + arrays * stage->total_count * (int64_t)sizeof(int64_t);
    stage->kernel->scratch_bytes = KN_MAX(stage->kernel->scratch_bytes, end);
}

static bool meets_positions_in_order(const nest *n) {
    const kn_stage *stage = n->stage;
    int unrolled = stage->schedule.unrolled_axis;
    KN_EACH(result, stage->results) {
        if (!kn_finds_position(result)) continue;
        const kn_term *position = &stage->terms.items[result->position];
        if (position->kind != KN_TERM_POSITION) return false;
        const int64_t *strides = stage->accesses.items[position->access].strides;
        if (n->block_axis != KN_NONE && unrolled != KN_NONE && strides[n->block_axis] < strides[unrolled])
            return false;
    }
    return true;
}

void kn_choose_loops(kn_planner *p, kn_stage *stage) {
    kn_schedule *schedule = &stage->schedule;
    nest n = {p, stage, .block_axis = KN_NONE};
    list_axes(&n);
    if (stage->fills_panel)
        move(&n, find(&n, schedule->unrolled_axis), n.count - 1);
    else
        reuse_shuffles(&n);
    if (n.block_axis != KN_NONE) make_block(&n);
    if (stage->kernel->is_streaming && !stage->kernel->reuses && kn_reduces(stage) && stage->rank)
        read_in_streams(&n);
    if (n.block_axis != KN_NONE) bound_totals(&n);
    schedule->loops = KN_COPY(p->arena, n.loops, n.count);
    schedule->loop_count = n.count;
    schedule->block_at = n.count - (n.block_axis != KN_NONE);
    schedule->totals_at = first_reduced(&n, schedule->block_at);
    schedule->ordered = meets_positions_in_order(&n);
    number_totals(&n);
}
