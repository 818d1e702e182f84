#include "fuse/versions.h"

static bool is_dense_update(const kn_tensor *tensor) {
    return tensor->kind == KN_TENSOR_UPDATE && !tensor->segments;
}

static bool has_dense_update(const kn_lowered *lowered) {
    for (size_t id = 0; id < lowered->tensor_count; id++) {
        if (is_dense_update(lowered->tensors[id])) return true;
    }
    return false;
}

const kn_tensor *kn_origin_of(const kn_lifetime *lifetimes, const kn_tensor *update) {
    const kn_tensor *array = update->args[0];
    while (lifetimes[array->id].is_absorbed) array = array->args[0];
    return array;
}

/* When a tensor reads its arguments. A small view that outlasts its source is stored as soon as that exists,
 * however late the program spells it out. One that is larger than its source is never stored. */
static uint32_t time_of_reading(const kn_lifetime *own, const kn_tensor *tensor) {
    enum { SMALL_SHARE = 8 };
    if (own->is_absorbed || tensor->is_partial) return own->last_use;
    if (!tensor->is_view) return tensor->id;
    const kn_tensor *source = tensor->args[0];
    if (kn_element_count(tensor) > kn_element_count(source)) return own->last_use;
    return kn_element_count(tensor) <= kn_element_count(source) / SMALL_SHARE ? source->id : tensor->id;
}

/* A scatter loads its values while it stores, so they must outlast it. The other operands of assignments are
 * put in order by overlaps.c. */
static void note_uses(kn_lifetime *lifetimes, const kn_tensor *user) {
    uint32_t time = time_of_reading(&lifetimes[user->id], user);
    bool scatters = is_dense_update(user) && !kn_is_assignment(user);
    for (int i = 0; i < user->arg_count; i++) {
        kn_lifetime *used = &lifetimes[user->args[i]->id];
        used->last_use = KN_MAX(used->last_use, time + (scatters && i > 0));
        used->use_count++;
    }
}

kn_lifetime *kn_find_lifetimes(const kn_plan_request *request) {
    const kn_lowered *lowered = request->lowered;
    if (!has_dense_update(lowered)) return NULL;
    kn_lifetime *lifetimes = KN_NEW(request->fleeting, kn_lifetime, lowered->tensor_count);
    for (size_t i = 0; i < request->output_count; i++) {
        if (kn_element_count(lowered->outputs[i]) == 0) continue;
        lifetimes[lowered->outputs[i]->id].last_use = UINT32_MAX;
        lifetimes[lowered->outputs[i]->id].use_count++;
    }
    /* Until a tensor's turn comes, its `heir` is the last update that starts from it. */
    for (size_t id = lowered->tensor_count; id-- > 0;) {
        const kn_tensor *tensor = lowered->tensors[id];
        kn_lifetime *own = &lifetimes[id];
        if (!own->use_count) continue;
        if (own->heir && own->last_use > own->heir->id) own->heir = NULL;
        own->is_absorbed =
            own->heir && own->use_count == 1 && kn_is_assignment(tensor) && kn_is_assignment(own->heir);
        note_uses(lifetimes, tensor);
        if (!is_dense_update(tensor)) continue;
        const kn_tensor *writer = own->is_absorbed ? own->heir : tensor,
                        **heir = &lifetimes[tensor->args[0]->id].heir;
        if (!*heir || writer->id > (*heir)->id) *heir = writer;
    }
    return lifetimes;
}

static bool lie_alike(const kerna_array *input, const kerna_array *output) {
    for (int axis = 0; axis < input->rank; axis++) {
        if (input->shape[axis] > 1 && input->strides[axis] != output->strides[axis]) return false;
    }
    return true;
}

static bool is_only_input_in(const kn_plan_request *request, size_t input, size_t output) {
    for (size_t i = 0; i < request->input_count; i++) {
        kn_alias alias = request->aliases[i];
        if (alias == KN_ALIAS_TANGLED || (alias == output + 1) != (i == input)) return false;
    }
    return true;
}

const kn_tensor *kn_input_updated_in_place(const kn_plan_request *request, const kn_lifetime *lifetimes,
                                           size_t output) {
    const kn_tensor *array = request->lowered->outputs[output];
    if (!request->aliases || !request->aliases[request->input_count + output]) return NULL;
    while (is_dense_update(array)) {
        const kn_tensor *origin = kn_origin_of(lifetimes, array);
        if (lifetimes[origin->id].heir != array) return NULL;
        array = origin;
    }
    bool is_in_place = array->kind == KN_TENSOR_INPUT && is_only_input_in(request, array->index, output) &&
                       lie_alike(&request->inputs[array->index], &request->outputs[output]);
    return is_in_place ? array : NULL;
}
