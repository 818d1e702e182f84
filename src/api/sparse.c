#include "api/sparse.h"

#include "runtime/float_mode.h"

static kn_pattern pattern_of(const kerna_array *array) {
    const kerna_pattern *given = array->pattern;
    int row_axis = given->format == KERNA_CSC;
    return (kn_pattern){array->shape[row_axis], array->shape[!row_axis], given->count,
                        given->pointers,        given->indices,          given->index_dtype == KERNA_INT64};
}

static bool have_equal_bytes(const void *a, const void *b, size_t bytes) {
    return a == b || !bytes || memcmp(a, b, bytes) == 0;
}

/* Finds the inputs that share a pattern, in the same arrays or in equal ones. */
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

static void ready_input(kn_sparse_run *run, size_t index, const kn_recipe *recipe) {
    kn_ready_pattern *ready = &run->patterns[index];
    kn_pattern_owner owner = kn_owner_of(run, index);
    ready->given = pattern_of(&run->operands.inputs[recipe->first]);
    if (ready->given.pointers) kn_check_pointers(&ready->given, owner);
    ready->pattern = ready->given;
    /* A kernel puts a bad index in range, and needs a place for that. */
    bool must_check = recipe->needs_canonical || recipe->columns == 0;
    if (!ready->given.pointers || !must_check || kn_check_columns(&run->shop, &ready->given, owner)) return;
    ready->canonical = kn_canonicalize(&run->shop, &ready->given);
    ready->pattern = ready->canonical.pattern;
}

static const kn_pattern_facts *ready_patterns(kn_sparse_run *run) {
    const kn_sparse_lowering *survey = run->survey->sparse;
    size_t count = survey->recipes.count;
    kn_pattern_facts *facts = KN_NEW(&run->shop.arena, kn_pattern_facts, count);
    run->patterns = KN_NEW(&run->shop.arena, kn_ready_pattern, count);
    run->tables = KN_NEW(&run->shop.arena, const void *, (count * KN_TABLE_COUNT));
    for (size_t i = 0; i < count; i++) {
        const kn_recipe *recipe = &survey->recipes.items[i];
        kn_pattern *pattern = &run->patterns[i].pattern;
        const void **tables = run->tables + i * KN_TABLE_COUNT;
        if (recipe->kind == KN_RECIPE_INPUT)
            ready_input(run, i, recipe);
        else
            *pattern = kn_derive_pattern(&run->shop, recipe, &run->patterns[recipe->first].pattern,
                                         &run->patterns[recipe->second].pattern, tables);
        tables[KN_TABLE_PATTERN] = pattern;
        tables[KN_TABLE_POINTERS] = pattern->pointers;
        tables[KN_TABLE_INDICES] = pattern->indices;
        kn_share_work(&run->shop, pattern, recipe, tables, &facts[i]);
        facts[i].is_canonical = recipe->needs_canonical || recipe->kind != KN_RECIPE_INPUT;
    }
    return facts;
}

static void *input_data(kn_sparse_run *run, size_t index) {
    const kerna_array *input = &run->operands.inputs[index];
    const kn_ready_pattern *ready =
        input->pattern ? &run->patterns[run->survey->sparse->patterns[index]] : NULL;
    if (!ready || !ready->canonical.sorted || !input->data) return input->data;
    return kn_sum_duplicates(&run->shop, &ready->canonical, input->data, input->dtype);
}

static kn_hash salted(kn_hash key, const void *bytes, size_t length) {
    kn_hash both[] = {key, kn_hash_bytes(bytes, length)};
    return kn_hash_bytes(both, sizeof both);
}

static void prepare(void *argument) {
    kn_sparse_run *run = argument;
    const kn_operands *operands = &run->operands;
    kn_hash key = {0};
    kn_check(kn_operands_key(operands, &key));
    kn_sparse_lowering sparse = {find_leaders(run)};
    key = salted(key, sparse.leaders, operands->input_count * sizeof *sparse.leaders);
    kn_check(
        kn_find_or_plan(run->program, &(kn_call_request){*operands, key, .sparse = &sparse}, &run->survey));

    sparse.facts = ready_patterns(run);
    sparse.recipes.count = run->survey->sparse->recipes.count;
    run->data = KN_NEW(&run->shop.arena, void *, operands->input_count + operands->output_count);
    for (size_t i = 0; i < operands->input_count; i++) run->data[i] = input_data(run, i);
    for (size_t i = 0; operands->outputs && i < operands->output_count; i++) {
        if (operands->outputs[i].dtype) run->data[operands->input_count + i] = kn_accept_output(run, i);
    }
    kn_call_request request = {
        *operands, salted(key, sparse.facts, sparse.recipes.count * sizeof *sparse.facts), .sparse = &sparse};
    kn_check(kn_find_or_plan(run->program, &request, &run->call));
    kn_check(kn_allow_for_overlap(
        request, (kn_data){(const void *const *)run->data, run->data + operands->input_count}, &run->call));
}

/* A kernel has only said that some index is bad. */
static void raise_at_bad_index(kn_sparse_run *run) {
    for (size_t i = 0; i < run->survey->sparse->recipes.count; i++)
        kn_check_columns(&run->shop, &run->patterns[i].pattern, kn_owner_of(run, i));
}

static void execute(void *argument) {
    kn_sparse_run *run = argument;
    const kn_operands *operands = &run->operands;
    for (size_t i = 0; i < operands->input_count; i++) {
        if (operands->inputs[i].pattern && !operands->inputs[i].pattern->pointers)
            kn_raise(KERNA_ERROR_VALUE, "input '%s' has no pointers", kn_operand_name(operands, i));
    }
    prepare(run);
    if (!run->call->is_compiled) kn_check(kn_call_compile(run->call));
    run->is_new = KN_NEW(&run->shop.arena, bool, operands->output_count);
    void **outputs = run->data + operands->input_count;
    for (size_t i = 0; i < operands->output_count; i++) {
        if (!run->outputs[i].dtype) outputs[i] = kn_allocate_output(run, i);
    }
    kerna_status status =
        kn_run_prepared(run->call, (kn_data){(const void *const *)run->data, outputs, run->tables});
    if (status == KERNA_ERROR_INDEX) raise_at_bad_index(run);
    kn_check(status);
    for (size_t i = 0; i < operands->output_count; i++) kn_finish_output(run, i);
}

static kerna_status attempt(kn_sparse_run *run, void (*work)(void *)) {
    kerna_context *context = run->program->context;
    run->shop = (kn_workshop){context->pool, atomic_load_explicit(&context->threads, memory_order_relaxed)};
    kn_float_mode mode = kn_float_mode_enter();
    kerna_status status = kn_try(work, run);
    kn_float_mode_leave(mode);
    for (size_t i = 0; status != KERNA_OK && run->is_new && i < run->operands.output_count; i++) {
        if (run->is_new[i]) kerna_array_free(&run->outputs[i]);
    }
    kn_workshop_close(&run->shop);
    if (run->survey) kn_call_release(run->survey);
    return status;
}

kerna_status kn_prepare_sparse(kerna_program *program, const kn_operands *operands, kerna_call **call) {
    kn_sparse_run run = {program, *operands};
    kerna_status status = attempt(&run, prepare);
    *call = run.call;
    return status;
}

kerna_status kn_run_sparse(kerna_program *program, const kerna_array *inputs, kerna_array *outputs) {
    kn_sparse_run run = {
        program, {program->graph, inputs, outputs, program->input_count, program->output_count}, outputs};
    kerna_status status = attempt(&run, execute);
    if (run.call) kn_call_release(run.call);
    return status;
}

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
