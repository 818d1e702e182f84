#include "deploy/sampler.h"

enum { ORDINARY = 7 };

static unsigned draw(kn_sampler *s, unsigned count) {
    s->draws++;
    return (unsigned)(kn_checksum(&s->draws, sizeof s->draws) % count);
}

bool kn_sample_is_odd(kn_sampler *s) {
    return draw(s, 16) < s->oddity;
}

static int number_of(const kn_sampler *s, int64_t extent) {
    int at = 0;
    while (at < s->extent_count && s->extents[at] != extent) at++;
    return at;
}

kn_sampler kn_sampler_for(const kn_operands *model) {
    kn_sampler s = {*model};
    for (const kerna_array *input = model->inputs; input < model->inputs + model->input_count; input++) {
        for (int axis = 0; axis < input->rank && s.extent_count < KN_MOST_EXTENTS; axis++) {
            if (number_of(&s, input->shape[axis]) == s.extent_count)
                s.extents[s.extent_count++] = input->shape[axis];
        }
    }
    return s;
}

/* In C order, and with no memory. */
static kerna_array reshaped(kn_arena *arena, const kerna_array *model, const int64_t *shape) {
    kerna_array array = {model->flags & KERNA_ARRAY_WEAK ? model->data : NULL, model->dtype, model->rank,
                         shape, .flags = model->flags};
    if (model->pattern) {
        kerna_pattern kind = {model->pattern->format, model->pattern->index_dtype, shape[0] && shape[1]};
        array.pattern = KN_COPY(arena, &kind, 1);
    }
    return array;
}

/* Equal extents mostly must stay equal, so they change together, and then a few axes go their own way. An
 * axis of 1 may be broadcast or may be a batch of one, so it may take any other's extent. */
kn_operands kn_sample_inputs(kn_sampler *s, kn_arena *arena) {
    static const unsigned oddities[] = {1, 2, 4, 8};
    bool is_first = s->draws == 0;
    s->oddity = oddities[draw(s, KN_COUNT(oddities))] * !is_first;
    bool are_alike = draw(s, 2) && !is_first, ones_grow = kn_sample_is_odd(s);
    int64_t changed[KN_MOST_EXTENTS] = {0};
    for (int i = 0; i < s->extent_count; i++) {
        int64_t own = s->extents[i];
        changed[i] = own == 1 ? (ones_grow ? ORDINARY : 1) : own == 0 || are_alike ? ORDINARY : own;
        if (kn_sample_is_odd(s)) changed[i] = draw(s, 3);
    }
    kerna_array *inputs = KN_NEW(arena, kerna_array, s->model.input_count);
    for (size_t i = 0; i < s->model.input_count; i++) {
        const kerna_array *model = &s->model.inputs[i];
        int64_t *shape = KN_COPY(arena, model->shape, model->rank);
        for (int axis = 0; axis < model->rank; axis++) {
            int number = number_of(s, shape[axis]);
            if (number == s->extent_count) continue;
            bool is_apart = kn_sample_is_odd(s) && (shape[axis] == 1 || draw(s, 2));
            unsigned other = draw(s, (unsigned)s->extent_count + 2);
            shape[axis] = !is_apart                           ? changed[number]
                          : other < (unsigned)s->extent_count ? changed[other]
                          : changed[number] == 1              ? ORDINARY
                                                              : 1;
        }
        inputs[i] = reshaped(arena, model, shape);
    }
    return (kn_operands){s->model.graph, inputs, NULL, s->model.input_count, s->model.output_count};
}

const size_t *kn_sample_leaders(kn_sampler *s, kn_arena *arena, const kn_operands *operands) {
    size_t *leaders = KN_NEW(arena, size_t, operands->input_count), count = 0;
    size_t *sparse = KN_NEW(arena, size_t, operands->input_count);
    for (size_t i = 0; i < operands->input_count; i++) {
        leaders[i] = i;
        if (!operands->inputs[i].pattern) continue;
        size_t other = count && draw(s, 2) ? leaders[sparse[draw(s, (unsigned)count)]] : i;
        if (kn_could_share_pattern(&operands->inputs[other], &operands->inputs[i])) leaders[i] = other;
        sparse[count++] = i;
    }
    return leaders;
}

const kerna_array *kn_sample_outputs(const kn_sampler *s, kn_arena *arena, const kerna_call *call) {
    kerna_array *outputs = NULL;
    for (size_t i = 0; s->model.outputs && i < s->model.output_count; i++) {
        const kerna_array *model = &s->model.outputs[i], *found = kerna_call_output(call, i);
        if (!model->dtype || model->rank != found->rank) continue;
        if (!outputs) outputs = KN_NEW(arena, kerna_array, s->model.output_count);
        outputs[i] = reshaped(arena, model, KN_COPY(arena, found->shape, found->rank));
    }
    return outputs;
}

/* Only counts that the patterns it is made from allow, since each other one would cost kernels for nothing.
 */
static int64_t draw_entries(kn_sampler *s, const kn_recipe *recipe, const kn_pattern_facts *earlier) {
    int64_t any = !recipe->rows || !recipe->columns ? 0 : kn_sample_is_odd(s) ? draw(s, 2) : ORDINARY;
    if (!kn_is_derived(recipe)) return any;
    int64_t first = earlier[recipe->first].entries, second = earlier[recipe->second].entries;
    switch (recipe->kind) {
    case KN_RECIPE_UNION: return KN_MAX(KN_MAX(first, second), first && second ? any : 0);
    case KN_RECIPE_INTERSECTION: return KN_MIN(KN_MIN(first, second), any);
    case KN_RECIPE_MASK: return second ? KN_MIN(first, any) : 0;
    case KN_RECIPE_BROADCAST: return first && recipe->rows && recipe->columns ? ORDINARY : 0;
    default: return first;
    }
}

const kn_pattern_facts *kn_sample_facts(kn_sampler *s, kn_arena *arena, const kn_sparse_lowering *sparse) {
    kn_pattern_facts *facts = KN_COPY(arena, sparse->facts, sparse->recipes.count);
    for (size_t i = 0; i < sparse->recipes.count; i++) {
        const kn_recipe *recipe = &sparse->recipes.items[i];
        kn_pattern_facts hint = {draw_entries(s, recipe, facts), recipe->rows + 1, ORDINARY};
        hint.longest_cut = hint.entries > 1 && draw(s, 3) == 0 ? 2 : 0;
        for (int sharing = 0; sharing < KN_SHARING_COUNT; sharing++) {
            int64_t tasks = sharing == KN_SHARE_NOTHING ? 1 : 1 + draw(s, 2);
            hint.tasks[sharing] = (struct kn_task_facts){tasks, hint.segments, hint.entries};
        }
        facts[i] = kn_with_hint(facts[i], hint, recipe);
    }
    return facts;
}
