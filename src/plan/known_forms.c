#include "plan/known_forms.h"

enum { MOST_FORMS = 32 };

/* A list that only grows at its head, so readers need no lock. */
typedef struct kn_known_form {
    struct kn_known_form *earlier;
    size_t earlier_count;
    kn_hash key;
    kn_form form;
    kn_arena arena; /* holds this node too */
} node;

static const node *node_with(const node *latest, kn_hash key) {
    while (latest && !kn_hash_equal(latest->key, key)) latest = latest->earlier;
    return latest;
}

/* The key leaves the names out, but a dump shows them. */
static bool have_same_names(const kn_form *first, const kn_form *second) {
    for (int stage = 0; stage < first->stage_count; stage++) {
        for (int i = 0; i < first->stages[stage].access_count; i++) {
            const char *a = first->stages[stage].accesses[i].name,
                       *b = second->stages[stage].accesses[i].name;
            if (a && b ? strcmp(a, b) != 0 : a != b) return false;
        }
    }
    return true;
}

const kn_form *kn_shared_form(const kn_known_forms *known, kn_hash key, const kn_form *form) {
    const node *found = node_with(known->latest, key);
    return found && have_same_names(&found->form, form) ? &found->form : NULL;
}

typedef struct learning {
    kn_known_forms *known;
    const kn_plan_kernel *kernel;
    kn_arena arena;
} learning;

/* Two threads may add one form twice, which only takes up room. */
static void learn(void *argument) {
    learning *l = argument;
    node *added = KN_NEW(&l->arena, node, 1);
    added->key = l->kernel->key;
    added->form = kn_form_copy(&l->arena, &l->kernel->form);
    added->arena = l->arena;
    l->arena = (kn_arena){0};
    do added->earlier_count = added->earlier ? added->earlier->earlier_count + 1 : 0;
    while (!atomic_compare_exchange_weak(&l->known->latest, &added->earlier, added));
}

kerna_status kn_learn_forms(kn_known_forms *known, const kn_plan *plan) {
    kerna_status status = KERNA_OK;
    for (size_t i = 0; i < plan->kernel_count && status == KERNA_OK; i++) {
        const node *latest = known->latest;
        if (latest && latest->earlier_count + 1 >= MOST_FORMS) break;
        if (node_with(latest, plan->kernels[i]->key)) continue;
        learning l = {known, plan->kernels[i]};
        status = kn_try(learn, &l);
        kn_arena_free(&l.arena);
    }
    return status;
}

void kn_forget_forms(kn_known_forms *known) {
    for (node *next = atomic_exchange(&known->latest, NULL); next;) {
        kn_arena arena = next->arena;
        next = next->earlier;
        kn_arena_free(&arena);
    }
}
