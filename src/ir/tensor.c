#include "numpy/lower.h"

static const int64_t no_axes[1];

/* What makes a tensor the same as another. */
typedef struct tensor_key {
    size_t count;
    int64_t words[8 + 5 * KN_MAX_RANK];
} tensor_key;

static void add_word(tensor_key *key, int64_t word) {
    key->words[key->count++] = word;
}

static void add_words(tensor_key *key, const int64_t *words, int count) {
    for (int i = 0; i < count; i++) add_word(key, words[i]);
}

static void make_key(const kn_tensor *tensor, tensor_key *key) {
    key->count = 0;
    add_word(key, tensor->kind | tensor->dtype << 8 | tensor->rank << 16);
    for (int i = 0; i < tensor->arg_count; i++) add_word(key, (int64_t)tensor->args[i]->id);
    switch (tensor->kind) {
    case KN_TENSOR_CONSTANT: add_word(key, (int64_t)tensor->bits); return;
    case KN_TENSOR_MAP: add_word(key, tensor->op); return;
    case KN_TENSOR_REDUCE:
        add_word(key, (int64_t)(tensor->reduced * KN_REDUCTION_COUNT + tensor->reduction));
        return;
    case KN_TENSOR_VIEW:
        add_words(key, tensor->view.start, tensor->args[0]->rank);
        for (int i = 0; i < tensor->rank; i++)
            add_words(key, (int64_t[]){tensor->view.axes[i].axis, tensor->view.axes[i].step}, 2);
        break;
    case KN_TENSOR_JOIN: add_word(key, tensor->axis); break;
    case KN_TENSOR_SELECT:
    case KN_TENSOR_TABLE: add_word(key, (int64_t)tensor->index); break;
    case KN_TENSOR_FOLD:
        add_word(key, (int64_t)(tensor->reduced * KN_REDUCTION_COUNT + tensor->reduction));
        break;
    case KN_TENSOR_GATHER:
        for (const kn_pick *pick = tensor->picks; pick < tensor->picks + tensor->args[0]->rank; pick++)
            add_words(key, (int64_t[]){pick->start, pick->step, pick->from}, 3);
        break;
    default: break;
    }
    if (tensor->kind >= KN_TENSOR_GATHER) add_word(key, (intptr_t)tensor->segments);
    if (tensor->kind == KN_TENSOR_GATHER) add_word(key, tensor->is_partial);
    add_words(key, tensor->shape, tensor->rank);
    add_words(key, tensor->order, tensor->rank);
}

/* A key that holds extents or axes shares nothing in a general lowering. */
static bool is_shared(const kn_lowerer *lowerer, kn_tensor_kind kind) {
    if (kind == KN_TENSOR_INPUT || kind == KN_TENSOR_SCATTER) return false;
    return !lowerer->request->general || kind == KN_TENSOR_MAP || kind == KN_TENSOR_CONSTANT;
}

static void check_size(const kn_lowerer *lowerer, const int64_t *shape, int rank) {
    int64_t bytes = sizeof(double);
    for (int axis = 0; axis < rank; axis++)
        if (__builtin_mul_overflow(bytes, KN_MAX(shape[axis], 1), &bytes))
            kn_reject(lowerer, KERNA_ERROR_LIMIT,
                      "the shape %s is too big: an array has under 2**60 elements",
                      kn_format_tuple(lowerer->arena, shape, rank));
}

/* Copies a draft's array, unless it is the first argument's. */
static const int64_t *keep(kn_lowerer *lowerer, const kn_tensor *draft, const int64_t *items) {
    const kn_tensor *first = draft->args[0];
    if (draft->rank == 0) return no_axes;
    if (first && (items == first->shape || items == first->order)) return items;
    return KN_COPY(lowerer->arena, items, draft->rank);
}

static void inherit_segments(kn_tensor *tensor) {
    bool keeps_entries = tensor->kind == KN_TENSOR_MAP || tensor->kind == KN_TENSOR_VIEW ||
                         (tensor->kind == KN_TENSOR_REDUCE && !(tensor->reduced & 1));
    for (int i = 0; keeps_entries && i < tensor->arg_count; i++) {
        const kn_tensor *arg = tensor->args[i];
        if (!arg->segments || arg->kind == KN_TENSOR_FOLD || arg->kind == KN_TENSOR_SCATTER) continue;
        tensor->segments = arg->segments;
        tensor->needs_segment |= arg->needs_segment;
    }
}

static kn_tensor *add_tensor(kn_lowerer *lowerer, const kn_tensor *draft) {
    kn_tensor *tensor = KN_COPY(lowerer->arena, draft, 1);
    tensor->id = lowerer->tensors.count;
    tensor->shape = keep(lowerer, draft, draft->shape);
    tensor->order = keep(lowerer, draft, draft->order);
    if (draft->kind == KN_TENSOR_VIEW) {
        tensor->view.axes = KN_COPY(lowerer->arena, draft->view.axes, draft->rank);
        tensor->view.start = KN_COPY(lowerer->arena, draft->view.start, draft->args[0]->rank);
    }
    if (draft->kind == KN_TENSOR_GATHER || draft->kind == KN_TENSOR_SCATTER)
        tensor->picks = KN_COPY(lowerer->arena, draft->picks, draft->args[0]->rank);
    inherit_segments(tensor);
    KN_PUSH(lowerer->arena, lowerer->tensors, tensor);
    KN_PUSH(lowerer->arena, lowerer->first_users, NULL);
    return tensor;
}

static const kn_tensor **first_user_of_newest_argument(const kn_lowerer *lowerer, const kn_tensor *draft) {
    size_t newest = 0;
    for (int i = 0; i < draft->arg_count; i++) newest = KN_MAX(newest, draft->args[i]->id);
    return draft->arg_count ? &lowerer->first_users.items[newest] : NULL;
}

/* Most tensors are the first user of their newest argument, and are found there. Only the rest go into the
 * hash map, whose cache misses would slow a large program down. */
static const kn_tensor *intern(kn_lowerer *lowerer, const kn_tensor *draft) {
    if (!is_shared(lowerer, draft->kind)) return add_tensor(lowerer, draft);
    const kn_tensor **first = first_user_of_newest_argument(lowerer, draft);
    if (first && !*first) {
        const kn_tensor *tensor = add_tensor(lowerer, draft);
        return *first_user_of_newest_argument(lowerer, draft) = tensor;
    }
    tensor_key key, other;
    make_key(draft, &key);
    size_t bytes = key.count * sizeof *key.words;
    if (first) {
        make_key(*first, &other);
        if (other.count == key.count && memcmp(other.words, key.words, bytes) == 0) return *first;
    }
    size_t *number = kn_map_at(lowerer->arena, &lowerer->tensor_numbers, key.words, bytes);
    if (!*number) *number = add_tensor(lowerer, draft)->id + 1;
    return lowerer->tensors.items[*number - 1];
}

const kn_tensor *kn_tensor_new(kn_lowerer *lowerer, kn_tensor draft) {
    int64_t order[KN_MAX_RANK];
    check_size(lowerer, draft.shape, draft.rank);
    kn_common_order(NULL, 0, draft.shape, draft.rank, order);
    draft.order = order;
    return intern(lowerer, &draft);
}

const kn_tensor *kn_tensor_input(kn_lowerer *lowerer, size_t index, kerna_dtype dtype) {
    const kerna_array *input = &lowerer->request->inputs[index];
    check_size(lowerer, input->shape, input->rank);
    return add_tensor(lowerer,
                      &(kn_tensor){KN_TENSOR_INPUT, dtype, input->rank, .shape = input->shape,
                                   .name = lowerer->node->name, .index = index, .order = input->strides});
}

const kn_tensor *kn_tensor_scalar(kn_lowerer *lowerer, kerna_dtype dtype, size_t slot, bool is_literal) {
    return add_tensor(lowerer,
                      &(kn_tensor){KN_TENSOR_SCALAR, dtype, .is_literal = is_literal, .index = slot});
}

const kn_tensor *kn_tensor_constant(kn_lowerer *lowerer, kerna_dtype dtype, uint64_t bits) {
    return intern(lowerer, &(kn_tensor){KN_TENSOR_CONSTANT, dtype, .bits = bits});
}

const kn_tensor *kn_tensor_range(kn_lowerer *lowerer, int64_t length) {
    check_size(lowerer, &length, 1);
    kn_tensor draft = {KN_TENSOR_RANGE, KERNA_INT64, 1, .shape = &length, .order = (int64_t[]){1}};
    return intern(lowerer, &draft);
}

void kn_window_add(const kn_lowerer *lowerer, kn_window *window, int64_t extent, int axis, int64_t step) {
    if (window->rank == KN_MAX_RANK)
        kn_reject(lowerer, KERNA_ERROR_LIMIT, "the result passes the limit of %d axes", KERNA_MAX_RANK);
    window->shape[window->rank] = extent;
    window->axes[window->rank++] = (kn_view_axis){step ? axis : 0, step};
}

/* Makes a window on a view into one on the view's source. */
static void compose(const kn_tensor *view, const kn_window *window, kn_view_axis *axes, int64_t *start) {
    const kn_view_axis *inner = view->view.axes;
    memcpy(start, view->view.start, view->args[0]->rank * sizeof *start);
    for (int axis = 0; axis < view->rank; axis++)
        if (inner[axis].step) start[inner[axis].axis] += window->start[axis] * inner[axis].step;
    for (int axis = 0; axis < window->rank; axis++) {
        kn_view_axis outer = window->axes[axis];
        axes[axis] =
            outer.step ? (kn_view_axis){inner[outer.axis].axis, outer.step * inner[outer.axis].step} : outer;
    }
}

static bool orders_alike(const kn_tensor *a, const kn_tensor *b) {
    int64_t first[KN_MAX_RANK], second[KN_MAX_RANK];
    kn_dense_strides(a, first);
    kn_dense_strides(b, second);
    for (int axis = 0; axis < a->rank; axis++)
        if (a->shape[axis] > 1 && first[axis] != second[axis]) return false;
    return true;
}

static bool changes_nothing(const kn_tensor *view) {
    const kn_tensor *source = view->args[0];
    if (!kn_has_shape(source, view->shape, view->rank)) return false;
    for (int axis = 0; axis < view->rank; axis++) {
        kn_view_axis along = view->view.axes[axis];
        if (view->shape[axis] > 1 && (along.axis != axis || along.step != 1)) return false;
    }
    return orders_alike(view, source);
}

static void window_order(const kn_tensor *source, const kn_window *window, int64_t *order) {
    if (window->c_order) {
        kn_common_order(NULL, 0, window->shape, window->rank, order);
        return;
    }
    for (int axis = 0; axis < window->rank; axis++) {
        kn_view_axis along = window->axes[axis];
        order[axis] = along.step ? (int64_t)((uint64_t)along.step * (uint64_t)source->order[along.axis]) : 0;
    }
}

const kn_tensor *kn_tensor_view(kn_lowerer *lowerer, const kn_tensor *source, const kn_window *window) {
    int64_t order[KN_MAX_RANK], start[KN_MAX_RANK];
    kn_view_axis axes[KN_MAX_RANK];
    check_size(lowerer, window->shape, window->rank);
    window_order(source, window, order);
    kn_tensor draft = {KN_TENSOR_VIEW,
                       source->dtype,
                       window->rank,
                       1,
                       .shape = window->shape,
                       .args = {source},
                       .view = {window->axes, window->start},
                       .order = order};
    if (source->kind == KN_TENSOR_VIEW) {
        compose(source, window, axes, start);
        draft.args[0] = source->args[0];
        draft.view = (kn_view){axes, start};
    }
    if (!lowerer->request->general && changes_nothing(&draft)) return draft.args[0];
    return intern(lowerer, &draft);
}

/* Whether the shape differs from the source's only by axes of extent 1. */
static bool window_for_shape(const kn_lowerer *lowerer, const kn_tensor *source, const int64_t *shape,
                             int rank, kn_window *window) {
    int next = 0;
    for (int axis = 0; axis < rank; axis++) {
        while (next < source->rank && source->shape[next] == 1) next++;
        if (shape[axis] == 1)
            kn_window_add(lowerer, window, 1, 0, 0);
        else if (next < source->rank && source->shape[next] == shape[axis])
            kn_window_keep(lowerer, window, source, next++);
        else
            return false;
    }
    return kn_count_along(source, kn_all_axes(source)) > 0;
}

const kn_tensor *kn_tensor_reshape(kn_lowerer *lowerer, const kn_tensor *source, const int64_t *shape,
                                   int rank) {
    check_size(lowerer, shape, rank);
    kn_window window = {0};
    window.c_order = !window_for_shape(lowerer, source, shape, rank, &window);
    if (!window.c_order && !lowerer->request->general) return kn_tensor_view(lowerer, source, &window);
    int64_t order[KN_MAX_RANK];
    window.rank = rank;
    memcpy(window.shape, shape, rank * sizeof *shape);
    window_order(source, &window, order);
    if (source->kind == KN_TENSOR_RESHAPE) source = source->args[0];
    kn_tensor draft = {KN_TENSOR_RESHAPE, source->dtype,    rank,          1,
                       .shape = shape,    .args = {source}, .order = order};
    return intern(lowerer, &draft);
}

const kn_tensor *kn_tensor_broadcast(kn_lowerer *lowerer, const kn_tensor *source, const int64_t *shape,
                                     int rank) {
    if (!lowerer->request->general && kn_has_shape(source, shape, rank)) return source;
    kn_window window = {0};
    for (int axis = 0; axis < rank; axis++) {
        int own = axis - (rank - source->rank);
        kn_window_add(lowerer, &window, shape[axis], own, own >= 0 && source->shape[own] == shape[axis]);
    }
    return kn_tensor_view(lowerer, source, &window);
}

const kn_tensor *kn_tensor_squeeze(kn_lowerer *lowerer, const kn_tensor *source, uint64_t axes) {
    if (!axes) return source;
    kn_window window = {0};
    for (int axis = 0; axis < source->rank; axis++)
        if (!(axes & kn_axis_bit(axis))) kn_window_keep(lowerer, &window, source, axis);
    return kn_tensor_view(lowerer, source, &window);
}

/* Gives a map the shape of all its arguments. */
static void broadcast_shapes(const kn_lowerer *lowerer, kn_tensor *map, int64_t *shape) {
    for (int axis = 0; axis < map->rank; axis++) shape[axis] = 1;
    for (int i = 0; i < map->arg_count; i++) {
        const kn_tensor *arg = map->args[i];
        for (int axis = 0; axis < arg->rank; axis++)
            if (arg->shape[axis] != 1) shape[map->rank - arg->rank + axis] = arg->shape[axis];
        for (int earlier = 0; earlier < i; earlier++)
            if (!kn_broadcasts_to(map->args[earlier], shape, map->rank))
                kn_reject(lowerer, KERNA_ERROR_VALUE, "in %s, the shapes %s and %s do not broadcast together",
                          kn_callee(lowerer), kn_shape_text(lowerer, map->args[earlier]),
                          kn_shape_text(lowerer, arg));
    }
    map->shape = kn_has_shape(map->args[0], shape, map->rank) ? map->args[0]->shape : shape;
}

const kn_tensor *kn_tensor_map(kn_lowerer *lowerer, kn_op op, kerna_dtype dtype,
                               const kn_tensor *const *args) {
    kn_tensor draft = {KN_TENSOR_MAP, dtype, .arg_count = kn_ops[op].arity, .op = op};
    const kn_tensor *array = NULL;
    bool several = false;
    for (int i = 0; i < draft.arg_count; i++) {
        draft.args[i] = args[i];
        if (args[i]->rank == 0) continue;
        several |= array && array != args[i];
        array = args[i];
        draft.rank = KN_MAX(draft.rank, array->rank);
    }
    int64_t shape[KN_MAX_RANK], order[KN_MAX_RANK];
    if (several) {
        broadcast_shapes(lowerer, &draft, shape);
        for (int i = 0; i < draft.arg_count; i++)
            if (args[i]->rank > 0)
                draft.args[i] = kn_tensor_broadcast(lowerer, args[i], draft.shape, draft.rank);
        kn_common_order(draft.args, draft.arg_count, draft.shape, draft.rank, order);
        draft.order = order;
    } else if (array) {
        draft.shape = array->shape;
        draft.order = array->order;
    }
    return intern(lowerer, &draft);
}

const kn_tensor *kn_tensor_cast(kn_lowerer *lowerer, const kn_tensor *source, kerna_dtype dtype) {
    return source->dtype == dtype ? source : kn_tensor_map(lowerer, KN_OP_CAST, dtype, &source);
}

const kn_tensor *kn_tensor_reduce(kn_lowerer *lowerer, kn_reduction reduction, kerna_dtype dtype,
                                  const kn_tensor *source, uint64_t axes) {
    int64_t shape[KN_MAX_RANK], order[KN_MAX_RANK];
    for (int axis = 0; axis < source->rank; axis++)
        shape[axis] = axes & kn_axis_bit(axis) ? 1 : source->shape[axis];
    kn_common_order(&source, 1, shape, source->rank, order);
    kn_tensor draft = {KN_TENSOR_REDUCE, dtype,         source->rank, 1, .shape = shape,
                       .args = {source}, .order = order};
    draft.reduction = reduction;
    draft.reduced = axes;
    return intern(lowerer, &draft);
}
