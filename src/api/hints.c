#include "api/hints.h"

#include <inttypes.h>

enum { FACT_WORDS = sizeof(kn_pattern_facts) / sizeof(int64_t) };

typedef KN_LIST(int64_t) numbers;

static void write_part(kn_arena *arena, kn_text *text, const char *name, const void *words, size_t count) {
    kn_print(arena, text, "%s%s=", text->count ? " " : "", name);
    for (size_t i = 0; i < count; i++)
        kn_print(arena, text, "%s%" PRId64, i ? "," : "", ((const int64_t *)words)[i]);
}

const char *kn_hints_write(kn_arena *arena, const kerna_call *call) {
    const kn_sparse_lowering *sparse = call->sparse;
    size_t inputs = call->program->input_count;
    kn_text text = {0};
    if (call->aliases)
        write_part(arena, &text, "overlap", call->aliases, inputs + call->program->output_count);
    if (sparse) write_part(arena, &text, "leaders", sparse->leaders, inputs);
    if (sparse && !sparse->prelude)
        write_part(arena, &text, "rows", sparse->facts, sparse->recipes.count * FACT_WORDS);
    return text.items ? text.items : "";
}

/* The numbers after `name`, which ends in "=". */
static numbers read_part(kn_arena *arena, const char *text, const char *name) {
    numbers found = {0};
    const char *at = strstr(text, name);
    if (!at) return found;
    char *end = (char *)at + strlen(name) - 1;
    do KN_PUSH(arena, found, strtoll(end + 1, &end, 10));
    while (*end == ',');
    return found;
}

static bool is_given(const kn_operands *operands, size_t output) {
    return operands->outputs && operands->outputs[output].dtype;
}

static bool are_sound_aliases(numbers aliases, const kn_operands *operands) {
    size_t inputs = operands->input_count;
    if (!aliases.items || aliases.count != inputs + operands->output_count) return false;
    for (size_t i = 0; i < aliases.count; i++) {
        kn_alias alias = (kn_alias)aliases.items[i];
        if (!alias || (i < inputs && alias == KN_ALIAS_TANGLED)) continue;
        bool is_sound = i < inputs ? alias <= operands->output_count && aliases.items[inputs + alias - 1]
                                   : alias == 1 && is_given(operands, i - inputs);
        if (!is_sound) return false;
    }
    return true;
}

/* As far as their descriptions show. A CSR matrix may share a pattern with its transpose in CSC. */
static bool could_share_pattern(const kerna_array *a, const kerna_array *b) {
    if (!a->pattern || !b->pattern || a->pattern->index_dtype != b->pattern->index_dtype) return false;
    int turned = a->pattern->format != b->pattern->format;
    return a->shape[0] == b->shape[turned] && a->shape[1] == b->shape[!turned];
}

static bool are_sound_leaders(numbers leaders, const kn_operands *operands) {
    if (!leaders.items || leaders.count != operands->input_count) return false;
    for (size_t i = 0; i < leaders.count; i++) {
        size_t leader = (size_t)leaders.items[i];
        if (leader != i && (leader > i || (size_t)leaders.items[leader] != leader ||
                            !could_share_pattern(&operands->inputs[leader], &operands->inputs[i])))
            return false;
    }
    return true;
}

static bool are_sound_facts(numbers words) {
    enum { MOST_FACT_BITS = 40 }; /* far above any real count, and far below an overflow in the planner */
    if (!words.items || words.count % FACT_WORDS) return false;
    for (size_t i = 0; i < words.count; i++) {
        if (words.items[i] < 0 || words.items[i] >= INT64_C(1) << MOST_FACT_BITS) return false;
    }
    return true;
}

kn_hints kn_hints_read(kn_arena *arena, const char *text, const kn_operands *operands) {
    numbers aliases = read_part(arena, text, "overlap="), leaders = read_part(arena, text, "leaders=");
    numbers facts = read_part(arena, text, "rows=");
    return (kn_hints){are_sound_aliases(aliases, operands) ? (kn_alias *)aliases.items : NULL,
                      are_sound_leaders(leaders, operands) ? (size_t *)leaders.items : NULL,
                      are_sound_facts(facts) ? (kn_pattern_facts *)facts.items : NULL,
                      facts.count / FACT_WORDS, strstr(text, KN_FLEXIBLE_HINT) != NULL};
}

/* A pattern's facts with what a hint says of its rows, within what the planner counts on. */
static kn_pattern_facts with_hint(kn_pattern_facts facts, kn_pattern_facts hint, const kn_recipe *recipe) {
    bool is_visited = facts.tasks[KN_SHARE_FINELY].count > 0;
    if (!is_visited || !recipe->rows || !recipe->columns) return facts;
    hint.segments = hint.longest_cut ? KN_MAX(hint.segments, 1) : recipe->rows;
    hint.index_size = hint.index_size == sizeof(int64_t) ? hint.index_size : facts.index_size;
    hint.is_canonical = facts.is_canonical;
    for (int i = 0; i < (hint.longest_cut ? KN_SHARING_COUNT : KN_SHARE_CUT_ROWS); i++) {
        struct kn_task_facts *tasks = &hint.tasks[i];
        *tasks = (struct kn_task_facts){KN_MAX(tasks->count, 1), KN_MAX(tasks->segments, 1),
                                        KN_MAX(tasks->entries, 1)};
    }
    return hint;
}

const kn_sparse_lowering *kn_with_hinted_facts(kn_arena *arena, const kn_sparse_lowering *estimated,
                                               const kn_hints *hints) {
    if (!estimated || !hints->facts || hints->fact_count != estimated->recipes.count) return estimated;
    kn_pattern_facts *facts = KN_NEW(arena, kn_pattern_facts, hints->fact_count);
    for (size_t i = 0; i < hints->fact_count; i++)
        facts[i] = with_hint(estimated->facts[i], hints->facts[i], &estimated->recipes.items[i]);
    kn_sparse_lowering *hinted = KN_COPY(arena, estimated, 1);
    hinted->facts = facts;
    return hinted;
}
