/* The general plan's kernels take any extents and strides, but which of them it uses still depends on a few
 * things: what is empty, what overlaps, which sparse operands share a pattern, and whose rows are cut. Each
 * is varied here, and what the program refuses is passed over. */
#include "deploy/variants.h"

#include "api/sparse.h"

enum { ORDINARY_EXTENT = 7, MOST_EXTENTS = 8, MOST_SHARINGS = 16, MOST_CROSSED_PATTERNS = 4 };

typedef enum rows { EVEN_ROWS, CUT_ROWS, NO_ENTRIES, ROWS_COUNT } rows;

typedef struct varier {
    kn_variants v;
    kn_arena arena;
    kerna_call *base, *planned; /* kept here so that a raise leaves neither behind */
    int sharings_left;
} varier;

static void replace_call(kerna_call **call, kerna_call *with) {
    if (*call) kn_call_release(*call);
    *call = with;
}

static kerna_status prepare_base(varier *x, const kn_operands *operands, const size_t *leaders,
                                 bool general) {
    replace_call(&x->base, NULL);
    return kn_has_sparse_input(operands)
               ? kn_estimate_sparse(x->v.program, operands, leaders, general, &x->base)
               : kn_prepare_dense(x->v.program, operands, general, &x->base);
}

static bool goes_through(kerna_status status) {
    if (status == KERNA_ERROR_MEMORY) kn_check(status);
    return status == KERNA_OK;
}

static kerna_status take_plans(varier *x, const kn_call_request *request, bool is_own) {
    for (kn_target target = 0; target < KN_TARGET_COUNT; target++) {
        if (!(x->v.targets >> target & 1)) continue;
        replace_call(&x->planned, NULL);
        kerna_status status = kn_plan_call(x->v.program, request, target, &x->planned);
        if (status != KERNA_OK) return status;
        x->v.take(x->v.work, x->planned, is_own);
    }
    return KERNA_OK;
}

/* The plans that list the rows or columns to pick. */
static void take_preludes(varier *x, kn_call_request request) {
    if (!request.sparse) return;
    kn_sparse_lowering sparse = *request.sparse;
    request = (kn_call_request){request.operands, .sparse = &sparse, request.general};
    request.operands.outputs = NULL;
    for (sparse.prelude = 1; sparse.prelude < sparse.recipes.count; sparse.prelude++) {
        if (sparse.recipes.items[sparse.prelude].is_picked) goes_through(take_plans(x, &request, false));
    }
}

static bool has_tasks(const kn_pattern_facts *facts) {
    return facts->tasks[KN_SHARE_FINELY].count > 0;
}

/* Takes what a hint says of the rows, within what the planner counts on. */
static kn_pattern_facts with_hint(kn_pattern_facts facts, kn_pattern_facts hint) {
    if (!has_tasks(&facts)) return facts;
    hint.segments = hint.longest_cut ? KN_MAX(hint.segments, 1) : facts.segments;
    hint.index_size = hint.index_size == sizeof(int64_t) ? hint.index_size : facts.index_size;
    hint.is_canonical = facts.is_canonical;
    for (int i = 0; i < (hint.longest_cut ? KN_SHARING_COUNT : KN_SHARE_CUT_ROWS); i++) {
        struct kn_task_facts *tasks = &hint.tasks[i];
        *tasks = (struct kn_task_facts){KN_MAX(tasks->count, 1), KN_MAX(tasks->segments, 1),
                                        KN_MAX(tasks->entries, 1)};
    }
    return hint;
}

static void take_specialized(varier *x, kn_hints hints) {
    kerna_status status = prepare_base(x, &x->v.operands, hints.leaders, false);
    if (status != KERNA_OK || !x->base) kn_raise(status, "%s", kerna_last_error());
    kn_call_request request = {x->v.operands, .aliases = hints.aliases ? hints.aliases : x->base->aliases,
                               x->base->sparse};
    if (request.sparse && hints.facts && hints.fact_count == request.sparse->recipes.count) {
        kn_sparse_lowering *sparse = KN_COPY(&x->arena, request.sparse, 1);
        kn_pattern_facts *facts = KN_NEW(&x->arena, kn_pattern_facts, hints.fact_count);
        for (size_t i = 0; i < hints.fact_count; i++) facts[i] = with_hint(sparse->facts[i], hints.facts[i]);
        sparse->facts = facts;
        request.sparse = sparse;
    }
    kn_check(take_plans(x, &request, true));
    take_preludes(x, request);
}

/* With operands apart, and with every output on its way round through a temporary. */
static void take_general(varier *x, const kn_sparse_lowering *sparse) {
    kn_call_request request = kn_request_of(x->base);
    size_t inputs = request.operands.input_count, count = inputs + request.operands.output_count;
    request.sparse = sparse;
    request.aliases = NULL;
    goes_through(take_plans(x, &request, false));
    take_preludes(x, request);
    kn_alias *aliases = KN_NEW(&x->arena, kn_alias, count);
    for (size_t i = 0; i < count; i++) aliases[i] = i < inputs ? KN_ALIAS_TANGLED : 1;
    request.aliases = aliases;
    goes_through(take_plans(x, &request, false));
}

static void take_with_rows(varier *x, const rows *kinds) {
    kn_sparse_lowering sparse = *x->base->sparse;
    kn_pattern_facts *facts = KN_COPY(&x->arena, sparse.facts, sparse.recipes.count);
    for (size_t i = 0; i < sparse.recipes.count; i++) {
        kn_pattern_facts hint = facts[i];
        hint.entries = kinds[i] == NO_ENTRIES ? 0 : KN_MAX(hint.entries, ORDINARY_EXTENT);
        hint.longest_cut = kinds[i] == CUT_ROWS ? 2 : 0;
        hint.segments = sparse.recipes.items[i].rows + 1;
        facts[i].segments = sparse.recipes.items[i].rows;
        facts[i] = with_hint(facts[i], hint);
    }
    sparse.facts = facts;
    take_general(x, &sparse);
}

/* Every mix of a few patterns' kinds of rows. Of many, those in which all but one agree. */
static void vary_rows(varier *x) {
    size_t count = x->base->sparse->recipes.count;
    rows *kinds = KN_NEW(&x->arena, rows, count);
    for (size_t carry = 0; count <= MOST_CROSSED_PATTERNS && carry < count;) {
        take_with_rows(x, kinds);
        for (carry = 0; carry < count && ++kinds[carry] == ROWS_COUNT;) kinds[carry++] = EVEN_ROWS;
    }
    size_t odd_ones = KN_MIN(count, (size_t)MOST_SHARINGS);
    for (size_t odd = 0; count > MOST_CROSSED_PATTERNS && odd < odd_ones; odd++) {
        for (int mix = 0; mix < ROWS_COUNT * ROWS_COUNT; mix++) {
            for (size_t i = 0; i < count; i++) kinds[i] = i == odd ? mix % ROWS_COUNT : mix / ROWS_COUNT;
            take_with_rows(x, kinds);
        }
    }
}

static size_t *apart(varier *x) {
    size_t *leaders = KN_NEW(&x->arena, size_t, x->v.operands.input_count);
    for (size_t i = 0; i < x->v.operands.input_count; i++) leaders[i] = i;
    return leaders;
}

/* Takes these leaders, and then those in which an input from `first` on joins an earlier one. */
static void vary_sharing(varier *x, const kn_operands *operands, size_t *leaders, size_t first) {
    x->sharings_left--;
    if (goes_through(prepare_base(x, operands, leaders, true))) vary_rows(x);
    for (size_t i = first; i < operands->input_count; i++) {
        for (size_t leader = 0; operands->inputs[i].pattern && leader < i && x->sharings_left > 0; leader++) {
            if (leaders[leader] != leader ||
                !kn_could_share_pattern(&operands->inputs[leader], &operands->inputs[i]))
                continue;
            leaders[i] = leader;
            vary_sharing(x, operands, leaders, i + 1);
            leaders[i] = i;
        }
    }
}

/* The operands in C order and with no memory, where each extent that was `from` is `to`. */
static kn_operands with_extent(varier *x, const kn_operands *operands, int64_t from, int64_t to) {
    size_t inputs = operands->input_count, count = inputs + (operands->outputs ? operands->output_count : 0);
    kerna_array *arrays = KN_NEW(&x->arena, kerna_array, inputs + operands->output_count);
    for (size_t i = 0; i < count; i++) {
        const kerna_array *given = i < inputs ? &operands->inputs[i] : &operands->outputs[i - inputs];
        if (!given->dtype) continue;
        int64_t *shape = KN_COPY(&x->arena, given->shape, given->rank);
        for (int axis = 0; axis < given->rank; axis++) shape[axis] = shape[axis] == from ? to : shape[axis];
        arrays[i] = (kerna_array){given->flags & KERNA_ARRAY_WEAK ? given->data : NULL, given->dtype,
                                  given->rank, shape, .flags = given->flags};
        if (!given->pattern) continue;
        kerna_pattern pattern = {given->pattern->format, given->pattern->index_dtype,
                                 shape[0] && shape[1] ? given->pattern->count : 0};
        arrays[i].pattern = KN_COPY(&x->arena, &pattern, 1);
    }
    return (kn_operands){operands->graph, arrays, arrays + inputs, inputs, operands->output_count};
}

static void vary_extents(varier *x, const kn_operands *operands, const size_t *leaders) {
    int64_t seen[MOST_EXTENTS];
    int count = 0;
    for (const kerna_array *input = operands->inputs; input < operands->inputs + operands->input_count;
         input++) {
        for (int axis = 0; axis < input->rank && count < MOST_EXTENTS; axis++) {
            int at = 0;
            while (at < count && seen[at] != input->shape[axis]) at++;
            if (at == count) seen[count++] = input->shape[axis];
        }
    }
    for (int i = 0; i < 2 * count; i++) {
        int64_t from = seen[i / 2], to = i % 2 == 0 ? 0 : from == 1 ? ORDINARY_EXTENT : 1;
        kn_operands changed = with_extent(x, operands, from, to);
        if (goes_through(prepare_base(x, &changed, leaders, true))) take_general(x, x->base->sparse);
    }
}

static void vary(void *argument) {
    varier *x = argument;
    kn_hash unused;
    kn_check(kn_operands_key(&x->v.operands, &unused)); /* which checks that they can be read */
    kn_hints hints = kn_hints_read(&x->arena, x->v.hints ? x->v.hints : "", &x->v.operands);
    take_specialized(x, hints);
    const size_t *leaders =
        x->base->sparse ? KN_COPY(&x->arena, x->base->sparse->leaders, x->v.operands.input_count) : NULL;

    kn_operands operands = with_extent(x, &x->v.operands, 0, ORDINARY_EXTENT);
    if (!goes_through(prepare_base(x, &operands, leaders, true))) {
        operands = with_extent(x, &x->v.operands, 0, 0);
        if (!goes_through(prepare_base(x, &operands, leaders, true))) return;
    }
    take_general(x, x->base->sparse);
    if (leaders) {
        vary_rows(x);
        vary_sharing(x, &operands, apart(x), 0);
    }
    vary_extents(x, &operands, leaders);
}

kerna_status kn_plan_variants(const kn_variants *variants) {
    varier x = {*variants, .sharings_left = MOST_SHARINGS};
    kerna_status status = kn_try(vary, &x);
    replace_call(&x.base, NULL);
    replace_call(&x.planned, NULL);
    kn_arena_free(&x.arena);
    return status;
}
