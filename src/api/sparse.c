#include "api/sparse.h"

#include "api/sections.h"

static kn_pattern pattern_of(const kerna_array *array) {
    const kerna_pattern *given = array->pattern;
    int row_axis = given->format == KERNA_CSC;
    return (kn_pattern){array->shape[row_axis], array->shape[!row_axis], given->count,
                        given->pointers,        given->indices,          given->index_dtype == KERNA_INT64};
}

static bool have_equal_bytes(const void *a, const void *b, size_t bytes) {
    return a == b || !bytes || memcmp(a, b, bytes) == 0;
}

/* Finds the inputs that share a pattern, in the same arrays or in equal ones. A few samples of each pattern
 * make a key, and only patterns with the same key are compared in full. */
static size_t *find_leaders(kn_sparse_run *run) {
    const kn_operands *operands = &run->operands;
    size_t *leaders = KN_NEW(&run->shop.arena, size_t, operands->input_count);
    kn_map seen = {0};
    for (size_t i = 0; i < operands->input_count; i++) {
        leaders[i] = i;
        if (!operands->inputs[i].pattern || !operands->inputs[i].pattern->pointers) continue;
        kn_pattern own = pattern_of(&operands->inputs[i]);
        int64_t key[8] = {own.rows, own.columns, own.entries, own.is_wide, kn_row_start(&own, own.rows / 2)};
        for (int k = 0; k < 3 && own.entries; k++) key[5 + k] = kn_column_of(&own, (own.entries - 1) / 2 * k);
        size_t *earlier = kn_map_at(&run->shop.arena, &seen, key, sizeof key);
        kn_pattern other = *earlier ? pattern_of(&operands->inputs[*earlier - 1]) : own;
        if (*earlier &&
            have_equal_bytes(own.pointers, other.pointers, (size_t)(own.rows + 1) * kn_index_size(&own)) &&
            have_equal_bytes(own.indices, other.indices, (size_t)own.entries * kn_index_size(&own)))
            leaders[i] = *earlier - 1;
        else
            *earlier = i + 1;
    }
    return leaders;
}

kn_pattern_owner kn_owner_of(const kn_sparse_run *run, size_t pattern) {
    const kn_recipe *recipes = run->survey->sparse->recipes.items;
    while (recipes[pattern].kind != KN_RECIPE_INPUT) pattern = recipes[pattern].first;
    size_t input = recipes[pattern].first;
    return (kn_pattern_owner){kn_operand_name(&run->operands, input),
                              run->operands.inputs[input].pattern->format};
}

/* Makes a canonical copy of a pattern, with sorted columns and no duplicates, if the recipe needs one and the
 * pattern is not so already. Its pointers have been checked. */
static void put_in_order(kn_sparse_run *run, size_t index, const kn_recipe *recipe) {
    kn_ready_pattern *ready = &run->patterns[index];
    ready->pattern = ready->given;
    /* A kernel replaces a bad column by a good one. With no columns there is none, so the check is made here.
     */
    bool must_check = recipe->needs_canonical || recipe->columns == 0;
    if (!ready->given.pointers || !must_check ||
        kn_check_columns(&run->shop, &ready->given, kn_owner_of(run, index)))
        return;
    ready->canonical = kn_canonicalize(&run->shop, &ready->given);
    ready->pattern = ready->canonical.pattern;
}

static const void *values_in_order(kn_sparse_run *run, size_t pattern, const void *values,
                                   kerna_dtype dtype) {
    const kn_canonical *canonical = &run->patterns[pattern].canonical;
    return canonical->sorted && values ? kn_sum_duplicates(&run->shop, canonical, values, dtype) : values;
}

/* Points kernels to each input's data. If its pattern has been put in order by now, its values follow suit.
 */
static void settle_inputs(kn_sparse_run *run) {
    for (size_t i = 0; i < run->operands.input_count; i++) {
        const kerna_array *input = &run->operands.inputs[i];
        if (!run->data[i]) run->data[i] = input->data;
        if (input->pattern && run->data[i] == input->data)
            run->data[i] =
                (void *)values_in_order(run, run->survey->sparse->patterns[i], input->data, input->dtype);
    }
}

static kn_call_request request_for_facts(const kn_sparse_run *run) {
    return (kn_call_request){
        run->operands, kn_hash_extend(run->key, run->facts, run->sparse.recipes.count * sizeof *run->facts),
        .sparse = &run->sparse};
}

static void get_kernels(kerna_call *call) {
    if (!call->is_compiled) kn_check(kn_call_compile(call));
}

static void run_kernels(kn_sparse_run *run, kerna_call *call, void *const *outputs) {
    kerna_status status =
        kn_run_prepared(call, (kn_data){(const void *const *)run->data, outputs, run->tables});
    /* For a sparse matrix's column, a kernel says only that some index is bad. */
    for (size_t i = 0; status == KERNA_ERROR_INDEX && i < run->sparse.recipes.count; i++) {
        if (run->patterns[i].pattern.pointers)
            kn_check_columns(&run->shop, &run->patterns[i].pattern, kn_owner_of(run, i));
    }
    kn_check(status);
}

/* Runs the part of the program that lists a pattern's rows or columns. */
static const int64_t *run_prelude(kn_sparse_run *run, size_t pattern, int64_t count) {
    void **outputs = KN_NEW(&run->shop.arena, void *, run->operands.output_count);
    outputs[0] = kn_workshop_take(&run->shop, count, sizeof(int64_t));
    kn_sparse_lowering prelude = run->sparse;
    prelude.prelude = pattern;
    kn_call_request request = request_for_facts(run);
    request = (kn_call_request){request.operands, kn_hash_extend(request.key, &pattern, sizeof pattern),
                                .sparse = &prelude};
    request.operands.outputs = NULL;
    settle_inputs(run);
    kn_check(kn_find_or_plan(run->program, &request, &run->call));
    kn_check(kn_choose_runner(&run->call));
    get_kernels(run->call);
    run_kernels(run, run->call, outputs);
    kn_call_release(run->call);
    run->call = NULL;
    return outputs[0];
}

/* Picks rows or columns of a matrix. A call that is only prepared runs no prelude, and estimates the result.
 */
static void ready_selection(kn_sparse_run *run, size_t index, const kn_recipe *recipe, const void **tables) {
    const kerna_array *input = &run->operands.inputs[recipe->second];
    const kn_ready_pattern *parent = &run->patterns[recipe->first];
    kn_matrix from = {parent->given, parent->picked_values ? parent->picked_values : input->data,
                      kerna_dtype_size(input->dtype)};
    const int64_t *listed =
        run->outputs && kn_needs_prelude(recipe)
            ? run_prelude(run, index, recipe->kind == KN_RECIPE_ROWS ? recipe->rows : recipe->columns)
            : NULL;
    kn_matrix made = run->outputs ? kn_pick_lines(&run->shop, recipe, from, listed, kn_owner_of(run, index))
                                  : kn_estimate_lines(recipe, from);
    run->patterns[index] = (kn_ready_pattern){.given = made.pattern, .picked_values = made.values};
    put_in_order(run, index, recipe);
    tables[KN_TABLE_VALUES] = values_in_order(run, index, made.values, input->dtype);
}

/* Follows one recipe, whose sources are ready. Sets its pattern, its tables and its facts. */
static void ready_pattern(kn_sparse_run *run, size_t index) {
    const kn_recipe *recipe = &run->survey->sparse->recipes.items[index];
    kn_ready_pattern *ready = &run->patterns[index];
    const void **tables = run->tables + index * KN_TABLE_COUNT;
    if (recipe->kind == KN_RECIPE_INPUT) {
        ready->given = pattern_of(&run->operands.inputs[recipe->first]);
        run->facts[index] =
            (kn_pattern_facts){ready->given.entries, .index_size = (int64_t)kn_index_size(&ready->given)};
        if (!recipe->is_visited) return;
        if (ready->given.pointers) kn_check_pointers(&run->shop, &ready->given, kn_owner_of(run, index));
        put_in_order(run, index, recipe);
    } else if (kn_is_derived(recipe)) {
        ready->pattern = kn_derive_pattern(&run->shop, recipe, &run->patterns[recipe->first].pattern,
                                           &run->patterns[recipe->second].pattern, tables);
    } else if (recipe->is_picked) {
        ready_selection(run, index, recipe, tables);
    } else {
        return;
    }
    tables[KN_TABLE_PATTERN] = &ready->pattern;
    tables[KN_TABLE_POINTERS] = ready->pattern.pointers;
    tables[KN_TABLE_INDICES] = ready->pattern.indices;
    kn_share_work(&run->shop, &ready->pattern, recipe, tables, &run->facts[index]);
    run->facts[index].is_canonical = recipe->needs_canonical || kn_is_derived(recipe);
}

static void find_survey(kn_sparse_run *run) {
    const kn_operands *operands = &run->operands;
    kn_check(kn_operands_key(operands, &run->key));
    if (!run->sparse.leaders) run->sparse.leaders = find_leaders(run);
    run->key =
        kn_hash_extend(run->key, run->sparse.leaders, operands->input_count * sizeof *run->sparse.leaders);
    kn_check(kn_find_or_plan(run->program, &(kn_call_request){*operands, run->key, .sparse = &run->sparse},
                             &run->survey));
}

/* Needs the survey. Readies every pattern, checks the given outputs, and finds the call. */
static void plan_for_patterns(kn_sparse_run *run) {
    const kn_operands *operands = &run->operands;
    run->sparse.target = run->survey->target;
    size_t count = run->sparse.recipes.count = run->survey->sparse->recipes.count;
    run->sparse.facts = run->facts = KN_NEW(&run->shop.arena, kn_pattern_facts, count);
    run->patterns = KN_NEW(&run->shop.arena, kn_ready_pattern, count);
    run->tables = KN_NEW(&run->shop.arena, const void *, (count * KN_TABLE_COUNT));
    run->data = KN_NEW(&run->shop.arena, void *, operands->input_count + operands->output_count);
    for (size_t i = 0; i < count; i++) ready_pattern(run, i);
    settle_inputs(run);
    for (size_t i = 0; operands->outputs && i < operands->output_count; i++) {
        if (operands->outputs[i].dtype) run->data[operands->input_count + i] = kn_accept_output(run, i);
    }
    kn_call_request request = request_for_facts(run);
    kn_check(kn_find_or_plan(run->program, &request, &run->call));
    kn_check(kn_allow_for_overlap(
        request, (kn_data){(const void *const *)run->data, run->data + operands->input_count}, &run->call));
    if (!run->estimates) kn_check(kn_choose_runner(&run->call));
}

static void prepare(void *argument) {
    kn_sparse_run *run = argument;
    find_survey(run);
    if (!run->survey->sections) {
        plan_for_patterns(run);
        for (size_t i = 0; run->kept && i < run->operands.output_count; i++) kn_keep_pattern(run, i);
    } else {
        kn_check(kn_prepare_sections(run->survey, &run->operands, run->estimates, &run->call));
    }
}

static void execute(void *argument) {
    kn_sparse_run *run = argument;
    const kn_operands *operands = &run->operands;
    for (size_t i = 0; i < operands->input_count; i++) {
        const kerna_array *input = &operands->inputs[i];
        if (input->pattern && (!input->pattern->pointers || (input->pattern->count && !input->data)))
            kn_raise(KERNA_ERROR_VALUE, "input '%s' has no %s", kn_operand_name(operands, i),
                     input->pattern->pointers ? "data" : "pointers");
    }
    find_survey(run);
    if (run->survey->sections) {
        kn_check(kn_run_sections(run->survey, operands->inputs, run->outputs));
        return;
    }
    plan_for_patterns(run);
    get_kernels(run->call);
    run->is_new = KN_NEW(&run->shop.arena, bool, operands->output_count);
    void **outputs = run->data + operands->input_count;
    for (size_t i = 0; i < operands->output_count; i++) {
        if (!run->outputs[i].dtype) outputs[i] = kn_allocate_output(run, i);
    }
    run_kernels(run, run->call, outputs);
    for (size_t i = 0; i < operands->output_count; i++) kn_finish_output(run, i);
}

/* Does the work, and frees all that the run has made but its call and, on success, its outputs. */
static kerna_status attempt(kn_sparse_run *run, void (*work)(void *)) {
    kerna_context *context = run->program->context;
    run->shop = (kn_workshop){context->pool, kerna_context_threads(context), context->executor,
                              &context->tuning.thresholds};
    kerna_status status = kn_try(work, run);
    for (size_t i = 0; status != KERNA_OK && run->is_new && i < run->operands.output_count; i++) {
        if (run->is_new[i]) kerna_array_free(&run->outputs[i]);
    }
    kn_workshop_close(&run->shop);
    kn_call_release(run->survey);
    return status;
}

kerna_status kn_estimate_sparse(kerna_program *program, const kn_operands *operands, const size_t *leaders,
                                kerna_call **call) {
    kn_sparse_run run = {program, *operands, .estimates = true, .sparse.leaders = leaders};
    kerna_status status = attempt(&run, prepare);
    *call = run.call;
    return status;
}

kerna_status kn_prepare_sparse(kerna_program *program, const kn_operands *operands, kerna_array *kept,
                               kerna_call **call) {
    kn_sparse_run run = {program, *operands, .kept = kept};
    kerna_status status = attempt(&run, prepare);
    *call = run.call;
    return status;
}

kerna_status kn_run_sparse(kerna_program *program, const kerna_array *inputs, kerna_array *outputs) {
    kn_sparse_run run = {
        program, {program->graph, inputs, outputs, program->input_count, program->output_count}, outputs};
    kerna_status status = attempt(&run, execute);
    kn_call_release(run.call);
    return status;
}

/* A sparse operand comes as a whole kerna_array, since its pattern may change from run to run. */
kerna_status kn_run_sparse_call(const kerna_call *call, const void *const *inputs, void *const *outputs) {
    size_t input_count = call->program->input_count, count = input_count + call->program->output_count;
    kn_room room;
    kerna_array *arrays = kn_room_take(&room, count * sizeof *arrays);
    if (!arrays) return kn_fail_memory(count * sizeof *arrays);
    kerna_status status = KERNA_OK;
    for (size_t i = 0; i < count; i++) {
        void *given = i < input_count ? (void *)inputs[i] : outputs[i - input_count];
        arrays[i] = call->described[i];
        arrays[i].data = given;
        if (arrays[i].pattern && given) arrays[i] = *(const kerna_array *)given;
        if (call->described[i].pattern && !given)
            status = kn_fail(KERNA_ERROR_VALUE, "a sparse operand's pointer is NULL");
    }
    if (status == KERNA_OK)
        status = kerna_run(call->program, arrays, input_count, arrays + input_count, count - input_count);
    for (size_t i = input_count; status == KERNA_OK && i < count; i++) {
        kerna_array *given = outputs[i - input_count];
        if (call->described[i].pattern && given) *given = arrays[i];
    }
    kn_room_leave(&room);
    return status;
}
