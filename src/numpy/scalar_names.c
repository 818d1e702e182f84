#include "numpy/scalar_names.h"

#include "support/decimal.h"
#include "support/printable.h"

#include <inttypes.h>

/* A step may use another twice, so the text could double with each one. */
enum { MOST_BYTES = 80 };

/* A constant has no type of its own, and takes that of the step that reads it. */
static const char *argument_text(kn_arena *arena, const kn_scalars *scalars, const char *const *texts,
                                 const kn_scalar_step *reader, int position) {
    const kn_scalar_step *argument = &scalars->steps[reader->args[position]];
    if (argument->kind != KN_SCALAR_CONSTANT) return texts[reader->args[position]];
    kn_number value = argument->value;
    bool is_condition = reader->op == KN_OP_WHERE && position == 0;
    if (is_condition || kn_type_is_bool(reader->type)) return value.integer ? "True" : "False";
    if (kn_type_is_float(reader->type)) return kn_format_real(arena, value.real);
    if (value.integer != (int64_t)value.integer) return kn_format_real(arena, (double)value.integer);
    return kn_arena_format(arena, "%" PRId64, (int64_t)value.integer);
}

static const char *call_text(kn_arena *arena, const kn_scalars *scalars, const char *const *texts,
                             const kn_scalar_step *step) {
    kn_text text = {0};
    kn_print(arena, &text, "%s(", kn_ops[step->op].name);
    for (int i = 0; i < kn_ops[step->op].arity; i++)
        kn_print(arena, &text, "%s%s", i ? ", " : "", argument_text(arena, scalars, texts, step, i));
    kn_print(arena, &text, ")");
    return kn_printable(arena, text.items, MOST_BYTES);
}

/* Widening goes without saying, as it does in the program. */
static const char *cast_text(kn_arena *arena, const char *operand, const kn_scalar_step *step) {
    bool narrows = kn_type_is_bool(step->to) || (kn_type_is_float(step->type) && !kn_type_is_float(step->to));
    if (!narrows) return operand;
    const char *text = kn_arena_format(arena, "%s(%s)", kn_type_is_bool(step->to) ? "bool" : "int", operand);
    return kn_printable(arena, text, MOST_BYTES);
}

const char *const *kn_name_scalars(kn_arena *arena, const kn_scalars *scalars, size_t slot_count,
                                   const kn_graph *graph) {
    const char **names = KN_NEW(arena, const char *, slot_count);
    if (!scalars) return names;
    const char **texts = KN_NEW(arena, const char *, scalars->step_count);
    for (size_t i = 0; i < scalars->step_count; i++) {
        const kn_scalar_step *step = &scalars->steps[i];
        size_t first = step->args[0];
        switch (step->kind) {
        case KN_SCALAR_INPUT:
            texts[i] = kn_printable(arena, kn_graph_input_name(graph, first), MOST_BYTES);
            break;
        case KN_SCALAR_APPLY: texts[i] = call_text(arena, scalars, texts, step); break;
        case KN_SCALAR_CAST: texts[i] = cast_text(arena, texts[first], step); break;
        case KN_SCALAR_STORE: names[step->slot] = texts[first]; break;
        default: break;
        }
    }
    return names;
}
