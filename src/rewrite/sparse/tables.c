/* What the host has measured about each pattern, and the arrays that it makes for kernels. */
#include "rewrite/sparse/rewriter.h"

const kn_pattern_facts *kn_facts_of(const kn_rewriter *r, size_t pattern) {
    /* For a pattern that is not made yet. With these the rewrite takes no short cut, so it asks for every
     * table that it might need. */
    static const kn_pattern_facts assumed = {.entries = 2,
                                             .segments = 2,
                                             .longest = 2,
                                             .index_size = sizeof(int64_t),
                                             .tasks = {{1}, {1}, {1}, {1}}};
    const kn_sparse_lowering *sparse = r->analysis->sparse;
    return kn_has_facts(sparse, pattern) ? &sparse->facts[pattern] : &assumed;
}

bool kn_has_cut_rows(const kn_rewriter *r, size_t pattern) {
    return kn_facts_of(r, pattern)->longest_cut > 0;
}

static kerna_dtype index_dtype(const kn_pattern_facts *facts) {
    return kn_dtype_of(KN_KIND_SIGNED, (int)facts->index_size);
}

/* A table's place among the call's. */
static size_t table_index(size_t pattern, int table) {
    return pattern * KN_TABLE_COUNT + table;
}

const kn_segments *kn_segments_of(kn_rewriter *r, size_t pattern, kn_sharing sharing) {
    const kn_pattern_facts *facts = kn_facts_of(r, pattern);
    kn_recipe *recipe = kn_recipe_at(r->analysis, pattern);
    recipe->is_visited = true;
    kn_segments *segments = &r->segments[pattern * KN_SHARING_COUNT + sharing];
    *segments = (kn_segments){
        .pointers = table_index(pattern, KN_TABLE_STARTS),
        .pointer_dtype = index_dtype(facts),
        .count = kn_has_cut_rows(r, pattern) ? facts->segments : recipe->rows,
        .entries = facts->entries,
        .longest = facts->longest,
        .tasks = table_index(pattern, KN_TABLE_TASKS + (int)sharing),
        .task_count = facts->tasks[sharing].count,
        .task_segments = facts->tasks[sharing].segments,
        .task_entries = facts->tasks[sharing].entries,
    };
    if (sharing == KN_SHARE_CUT_ROWS) { /* a row's segments are reduced as a segment's entries are */
        segments->pointers = table_index(pattern, KN_TABLE_FIRSTS);
        segments->entries = segments->count;
        segments->count = recipe->rows;
        segments->longest = facts->longest_cut;
    }
    return segments;
}

typedef struct table_form {
    const char *name;
    int64_t length;
    int64_t lowest, highest; /* of its values */
    bool follows_entries;    /* it has an element for each entry */
} table_form;

static table_form form_of(const kn_rewriter *r, size_t pattern, kn_table table) {
    const kn_pattern_facts *facts = kn_facts_of(r, pattern);
    const kn_recipe *recipe = kn_recipe_at(r->analysis, pattern);
    switch (table) {
    case KN_TABLE_PATTERN: return (table_form){"pattern", 1, -1, facts->entries - 1};
    case KN_TABLE_POINTERS: return (table_form){"pointers", recipe->rows + 1, 0, facts->entries};
    case KN_TABLE_INDICES: return (table_form){"indices", facts->entries, 0, recipe->columns - 1, true};
    case KN_TABLE_OWNERS: return (table_form){"owners", facts->segments, 0, recipe->rows - 1};
    case KN_TABLE_FIRST_ORIGINS:
        return (table_form){"first", facts->entries, -1, kn_facts_of(r, recipe->first)->entries - 1, true};
    default:
        return (table_form){"second", facts->entries, -1, kn_facts_of(r, recipe->second)->entries - 1, true};
    }
}

const kn_tensor *kn_table_of(kn_rewriter *r, size_t pattern, kn_table table) {
    const kn_pattern_facts *facts = kn_facts_of(r, pattern);
    table_form form = form_of(r, pattern, table);
    /* The host checks a caller's columns only on the way to making a pattern canonical. */
    bool is_bounded = table != KN_TABLE_INDICES || facts->is_canonical;
    kn_recipe *recipe = kn_recipe_at(r->analysis, pattern);
    recipe->is_visited = true;
    kn_tensor draft = {
        KN_TENSOR_TABLE,
        index_dtype(facts),
        .rank = 1,
        .shape = &form.length,
        .name = kn_arena_format(r->builder->arena, "%s.%s", kn_pattern_name(r->analysis, pattern), form.name),
        .segments = form.follows_entries ? kn_segments_of(r, pattern, KN_SHARE_FINELY) : NULL,
        .table = &(kn_host_table){table_index(pattern, table), is_bounded, form.lowest, form.highest,
                                  recipe->rows},
    };
    return kn_tensor_new(r->builder, &draft, NULL);
}

const kn_tensor *kn_values_of(kn_rewriter *r, const kn_tensor *input) {
    if (r->replacements[input->id]) return r->replacements[input->id];
    size_t pattern = r->analysis->sparsities.items[input->id].support->pattern;
    kn_host_table picked_values = {table_index(pattern, KN_TABLE_VALUES)};
    kn_tensor draft = {
        KN_TENSOR_INPUT,
        input->dtype,
        .rank = 1,
        .shape = &kn_facts_of(r, pattern)->entries,
        .name = input->name,
        .segments = kn_segments_of(r, pattern, KN_SHARE_FINELY),
        .index = input->index,
    };
    if (input->kind == KN_TENSOR_SELECT) { /* the host has copied its values */
        draft.kind = KN_TENSOR_TABLE;
        draft.name = kn_pattern_name(r->analysis, pattern);
        draft.table = &picked_values;
    }
    r->replacements[input->id] = kn_tensor_new(r->builder, &draft, NULL);
    return r->replacements[input->id];
}
