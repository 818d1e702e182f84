/* Stores tensors, and finds the one that equals a draft.
 *
 * Looking each tensor up in a hash table would cost a cache miss for each operation of a large program. But
 * equal tensors have the same arguments, and most tensors are the first to use their newest argument. So each
 * tensor remembers its first such user, and only the others go into the table. */
#include "ir/builder.h"

#include "ir/layout.h"

/* A slot of the table, which is searched linearly from the hash on. */
struct kn_known_tensor {
    uint32_t hash;
    uint32_t number; /* the tensor's id + 1, or 0 in a free slot */
};

/* A tensor that may not exist yet. */
typedef struct candidate {
    const kn_tensor *draft;
    const kn_tensor *const *args;
    uint64_t slot_value; /* of a SCALAR, which has no slot yet */
} candidate;

void kn_builder_reject(const kn_builder *builder, kerna_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    kn_vfail(status, format, arguments);
    va_end(arguments);
    if (builder->raise_in_place) builder->raise_in_place(builder, status);
    kn_raise(status, "%s", kerna_last_error());
}

void kn_builder_reserve(kn_builder *builder, size_t count) {
    size_t capacity = builder->tensors.capacity;
    builder->first_users =
        kn_arena_reserve(builder->scratch, builder->first_users, &capacity, count, sizeof(uint32_t));
    builder->tensors.items = kn_arena_reserve(builder->arena, builder->tensors.items,
                                              &builder->tensors.capacity, count, sizeof(kn_tensor *));
}

void kn_builder_check_size(const kn_builder *builder, const int64_t *shape, int rank) {
    int64_t bytes = sizeof(double);
    for (int axis = 0; axis < rank; axis++)
        if (__builtin_mul_overflow(bytes, KN_MAX(shape[axis], 1), &bytes))
            kn_builder_reject(builder, KERNA_ERROR_LIMIT,
                              "the shape %s is too big: an array has under 2**60 elements",
                              kn_format_tuple(builder->scratch, shape, rank));
}

/* Storing */

static bool same_numbers(const int64_t *a, const int64_t *b, int count) {
    for (int i = 0; a != b && i < count; i++)
        if (a[i] != b[i]) return false;
    return true;
}

/* A lasting copy of a draft's shape or order. Most are those of an argument, and are shared with it. */
static const int64_t *keep_numbers(kn_builder *builder, const kn_tensor *tensor, const int64_t *numbers) {
    static const int64_t no_axes[1];
    if (tensor->rank == 0) return no_axes;
    for (int i = 0; i < tensor->arg_count; i++) {
        const kn_tensor *arg = tensor->args[i];
        if (arg->rank != tensor->rank) continue;
        if (same_numbers(numbers, arg->shape, arg->rank)) return arg->shape;
        if (same_numbers(numbers, arg->order, arg->rank)) return arg->order;
    }
    return KN_COPY(builder->arena, numbers, tensor->rank);
}

static const kn_index_map *keep_maps(kn_builder *builder, const kn_index_map *maps, int count) {
    kn_index_map *kept = KN_NEW(builder->arena, kn_index_map, count);
    for (int i = 0; i < count; i++) kept[i] = kn_index_map_copy(builder->arena, maps[i]);
    return kept;
}

/* Work that keeps the axis of entries runs over the same segments as its operands. */
static void inherit_segments(kn_tensor *tensor) {
    bool keeps_entries = tensor->kind == KN_TENSOR_MAP || tensor->is_view ||
                         (tensor->kind == KN_TENSOR_REDUCE && !(tensor->reduced & kn_axis_bit(0)));
    for (int i = 0; keeps_entries && i < tensor->arg_count; i++) {
        const kn_tensor *arg = tensor->args[i];
        if (!kn_entries_of(arg)) continue;
        tensor->segments = arg->segments;
        tensor->needs_segment |= arg->needs_segment;
    }
}

static void keep_details(kn_builder *builder, kn_tensor *tensor, uint64_t slot_value) {
    switch (tensor->kind) {
    case KN_TENSOR_SCALAR:
        tensor->index = builder->slots.count;
        KN_PUSH(builder->scratch, builder->slots, slot_value);
        break;
    case KN_TENSOR_READ:
    case KN_TENSOR_PAD:
    case KN_TENSOR_UPDATE: tensor->map = keep_maps(builder, tensor->map, 1); break;
    case KN_TENSOR_JOIN: tensor->part_maps = keep_maps(builder, tensor->part_maps, tensor->arg_count); break;
    case KN_TENSOR_TABLE: tensor->table = KN_COPY(builder->arena, tensor->table, 1); break;
    default: break;
    }
}

static const kn_tensor *store(kn_builder *builder, const candidate *c) {
    if (builder->tensors.count == UINT32_MAX)
        kn_builder_reject(builder, KERNA_ERROR_LIMIT, "the program passes the limit of 2**32 tensors");
    kn_tensor *tensor =
        kn_arena_new(builder->arena, 1, sizeof *tensor + c->draft->arg_count * sizeof(kn_tensor *));
    *tensor = *c->draft;
    tensor->id = (uint32_t)builder->tensors.count;
    for (int i = 0; i < tensor->arg_count; i++) tensor->args[i] = c->args[i];
    const kn_tensor *first = tensor->arg_count ? tensor->args[0] : NULL;
    if (!first || tensor->shape != first->shape) tensor->shape = keep_numbers(builder, tensor, tensor->shape);
    if (!first || tensor->order != first->order) tensor->order = keep_numbers(builder, tensor, tensor->order);
    keep_details(builder, tensor, c->slot_value);
    inherit_segments(tensor);
    if (builder->tensors.count == builder->tensors.capacity)
        kn_builder_reserve(builder, builder->tensors.count + 1);
    builder->first_users[tensor->id] = 0;
    builder->tensors.items[builder->tensors.count++] = tensor;
    if (builder->notes_statements) KN_PUSH(builder->arena, builder->statement_of, builder->statement);
    return tensor;
}

/* Comparing */

static bool same_layout(const kn_tensor *a, const kn_tensor *b) {
    return same_numbers(a->shape, b->shape, a->rank) && same_numbers(a->order, b->order, a->rank);
}

/* For tensors of one kind, dtype and rank that have the same arguments. */
static bool same_details(const kn_builder *builder, const candidate *c, const kn_tensor *known) {
    const kn_tensor *draft = c->draft;
    switch (draft->kind) {
    case KN_TENSOR_SCALAR:
        return draft->origin == known->origin && c->slot_value == builder->slots.items[known->index];
    case KN_TENSOR_CONSTANT: return draft->bits == known->bits;
    case KN_TENSOR_MAP: return draft->op == known->op;
    case KN_TENSOR_SCAN:
    case KN_TENSOR_REDUCE: return draft->reduction == known->reduction && draft->reduced == known->reduced;
    case KN_TENSOR_FOLD:
        return draft->reduction == known->reduction && draft->reduced == known->reduced &&
               draft->segments == known->segments;
    case KN_TENSOR_PAD:
    case KN_TENSOR_READ:
        return kn_index_map_equal(*draft->map, *known->map) && same_layout(draft, known) &&
               draft->is_partial == known->is_partial &&
               (draft->is_view || draft->segments == known->segments);
    case KN_TENSOR_SELECT: return draft->index == known->index && same_layout(draft, known);
    case KN_TENSOR_TABLE: return draft->table->index == known->table->index;
    default: return same_layout(draft, known); /* a join's shape tells its axis */
    }
}

static bool equals(const kn_builder *builder, const candidate *c, const kn_tensor *known) {
    const kn_tensor *draft = c->draft;
    if (draft->kind != known->kind || draft->dtype != known->dtype || draft->rank != known->rank ||
        draft->arg_count != known->arg_count)
        return false;
    for (int i = 0; i < draft->arg_count; i++)
        if (c->args[i] != known->args[i]) return false;
    return same_details(builder, c, known);
}

/* A multiplicative hash. The factor is 2 ** 64 over the golden ratio. */
static uint64_t mix(uint64_t hash, uint64_t word) {
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t mix_details(uint64_t hash, const candidate *c) {
    const kn_tensor *draft = c->draft;
    switch (draft->kind) {
    case KN_TENSOR_SCALAR: return mix(hash, c->slot_value);
    case KN_TENSOR_CONSTANT: return mix(hash, draft->bits);
    case KN_TENSOR_MAP: return mix(hash, draft->op);
    case KN_TENSOR_SCAN:
    case KN_TENSOR_REDUCE:
    case KN_TENSOR_FOLD: return mix(mix(hash, draft->reduced), draft->reduction);
    case KN_TENSOR_PAD:
    case KN_TENSOR_READ: return mix(hash, kn_index_map_hash(*draft->map).low);
    case KN_TENSOR_SELECT: return mix(hash, draft->index);
    case KN_TENSOR_TABLE: return mix(hash, draft->table->index);
    default: return hash;
    }
}

static uint32_t hash_of(const candidate *c) {
    const kn_tensor *draft = c->draft;
    uint64_t hash = mix(mix(1, (uint64_t)draft->kind + 2), draft->dtype);
    for (int i = 0; i < draft->arg_count; i++) hash = mix(hash, c->args[i]->id);
    for (int axis = 0; axis < draft->rank; axis++) hash = mix(hash, (uint64_t)draft->shape[axis]);
    return (uint32_t)mix(mix_details(hash, c), 0);
}

/* Finding */

static void grow_table(kn_builder *builder) {
    enum { LEAST_CAPACITY = 16 };
    size_t capacity = KN_MAX(2 * builder->known_capacity, LEAST_CAPACITY);
    struct kn_known_tensor *grown = KN_NEW(builder->scratch, struct kn_known_tensor, capacity);
    for (size_t i = 0; i < builder->known_capacity; i++) {
        struct kn_known_tensor moved = builder->known[i];
        if (!moved.number) continue;
        size_t at = moved.hash & (capacity - 1);
        while (grown[at].number) at = (at + 1) & (capacity - 1);
        grown[at] = moved;
    }
    builder->known = grown;
    builder->known_capacity = capacity;
}

static const kn_tensor *find_in_table_or_store(kn_builder *builder, const candidate *c) {
    bool is_three_quarters_full = 4 * builder->known_count >= 3 * builder->known_capacity;
    if (is_three_quarters_full) grow_table(builder);
    uint32_t hash = hash_of(c);
    size_t mask = builder->known_capacity - 1, at = hash & mask;
    for (; builder->known[at].number; at = (at + 1) & mask) {
        if (builder->known[at].hash != hash) continue;
        const kn_tensor *known = builder->tensors.items[builder->known[at].number - 1];
        if (equals(builder, c, known)) return known;
    }
    const kn_tensor *tensor = store(builder, c);
    builder->known[at] = (struct kn_known_tensor){hash, tensor->id + 1};
    builder->known_count++;
    return tensor;
}

static const kn_tensor *find_or_store(kn_builder *builder, const candidate *c) {
    if (c->draft->arg_count == 0) return find_in_table_or_store(builder, c);
    uint32_t newest = 0;
    for (int i = 0; i < c->draft->arg_count; i++) newest = KN_MAX(newest, c->args[i]->id);
    /* A user comes after its argument, so its id is never 0. */
    uint32_t first_user = builder->first_users[newest];
    if (first_user == 0) {
        const kn_tensor *tensor = store(builder, c);
        builder->first_users[newest] = tensor->id;
        return tensor;
    }
    const kn_tensor *known = builder->tensors.items[first_user];
    return equals(builder, c, known) ? known : find_in_table_or_store(builder, c);
}

const kn_tensor *kn_tensor_new(kn_builder *builder, const kn_tensor *draft, const kn_tensor *const *args) {
    kn_tensor ordered;
    int64_t order[KN_MAX_RANK];
    if (!draft->order && draft->rank > 0) {
        kn_builder_check_size(builder, draft->shape, draft->rank);
        kn_c_order(draft->shape, draft->rank, order);
        ordered = *draft;
        ordered.order = order;
        draft = &ordered;
    }
    candidate c = {draft, args};
    /* same_details cannot compare these kinds, so each is new. */
    bool is_unique = draft->kind == KN_TENSOR_INPUT || draft->kind == KN_TENSOR_UPDATE;
    return is_unique ? store(builder, &c) : find_or_store(builder, &c);
}

const kn_tensor *kn_tensor_scalar(kn_builder *builder, kerna_dtype dtype, uint64_t bits, kn_origin origin) {
    candidate c = {&(kn_tensor){KN_TENSOR_SCALAR, dtype, .origin = origin}, .slot_value = bits};
    return origin == KN_FROM_INPUTS ? store(builder, &c) : find_or_store(builder, &c);
}

void kn_tensor_name(kn_builder *builder, const kn_tensor *tensor, const char *name) {
    if (!tensor->name) builder->tensors.items[tensor->id]->name = name;
}
