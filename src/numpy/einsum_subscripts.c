#include "numpy/einsum_subscripts.h"

#include "numpy/arguments.h"
#include "support/printable.h"

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/* The subscripts of one operand or of the output, before a rank gives the ellipsis its axes */
typedef struct written {
    kn_axis_labels letters;
    bool has_ellipsis;
    int ellipsis_place; /* how many letters come before it */
} written;

typedef struct reader {
    kn_lowerer *lowerer;
    const char *text; /* NULL if the subscripts are lists */
    kn_einsum einsum;
    size_t uses[KN_LABEL_COUNT]; /* how many of the operands' axes have each label */
    int ellipsis_rank;           /* of the longest one */
} reader;

/* Messages */

static const char *subject(const reader *r) {
    enum { MOST_BYTES = 100 };
    if (!r->text) return "einsum";
    return kn_arena_format(r->lowerer->scratch, "einsum '%s'",
                           kn_printable(r->lowerer->scratch, r->text, MOST_BYTES));
}

#define REFUSE(r, format, ...)                                                                               \
    kn_reject((r)->lowerer, KERNA_ERROR_VALUE, "in %s, " format, subject(r), __VA_ARGS__)

static const char *label_name(const reader *r, int label) {
    if (label >= KN_LETTER_LABELS) return "an axis of the ellipsis";
    if (r->text) return kn_arena_format(r->lowerer->scratch, "the subscript '%c'", letters[label]);
    return kn_arena_format(r->lowerer->scratch, "the subscript %d", label);
}

/* The two notations */

static void append_label(const reader *r, kn_axis_labels *labels, int label) {
    if (labels->rank == KERNA_MAX_RANK)
        kn_reject(r->lowerer, KERNA_ERROR_LIMIT, "in %s, an array passes the limit of %d axes", subject(r),
                  KERNA_MAX_RANK);
    labels->of_axis[labels->rank++] = (uint8_t)label;
}

static void add_ellipsis(const reader *r, written *subscripts) {
    if (subscripts->has_ellipsis) REFUSE(r, "%s", "an array can have only one ellipsis");
    subscripts->has_ellipsis = true;
    subscripts->ellipsis_place = subscripts->letters.rank;
}

/* Reads up to a comma, an arrow or the end, and leaves `*at` there. */
static written read_letters(const reader *r, const char **at) {
    written subscripts = {0};
    while (**at && **at != ',' && strncmp(*at, "->", 2) != 0) {
        const char *letter = strchr(letters, **at);
        bool is_ellipsis = strncmp(*at, "...", 3) == 0;
        if (letter)
            append_label(r, &subscripts.letters, (int)(letter - letters));
        else if (is_ellipsis)
            add_ellipsis(r, &subscripts);
        else if (**at != ' ')
            REFUSE(r, "character %td is not a letter from A to Z, a comma, a space, or part of '...' or '->'",
                   *at - r->text + 1);
        *at += is_ellipsis ? 3 : 1;
    }
    return subscripts;
}

static written read_list(const reader *r, kn_object list) {
    if (!kn_is_sequence(list))
        kn_reject(r->lowerer, KERNA_ERROR_TYPE,
                  "einsum takes a string of subscripts first, or a list of them after each operand, not %s",
                  kn_describe(r->lowerer, list));
    written subscripts = {0};
    for (uint32_t i = 0; i < list.count; i++) {
        if (list.items[i].kind == KN_OBJECT_ELLIPSIS) {
            add_ellipsis(r, &subscripts);
            continue;
        }
        int64_t label = kn_as_integer(r->lowerer, list.items[i], "a subscript");
        if (label < 0 || label >= KN_LETTER_LABELS)
            REFUSE(r, "the subscript %" PRId64 " is not between 0 and %d", label, KN_LETTER_LABELS - 1);
        append_label(r, &subscripts.letters, (int)label);
    }
    return subscripts;
}

static kn_axis_labels expand_ellipsis(const reader *r, const written *subscripts, int ellipsis_rank) {
    kn_axis_labels labels = {0};
    int next = 0;
    while (next < subscripts->ellipsis_place) append_label(r, &labels, subscripts->letters.of_axis[next++]);
    for (int back = ellipsis_rank - 1; back >= 0; back--) append_label(r, &labels, KN_LETTER_LABELS + back);
    while (next < subscripts->letters.rank) append_label(r, &labels, subscripts->letters.of_axis[next++]);
    return labels;
}

/* Operands */

/* An extent of 1 broadcasts between operands, but not along a diagonal. */
static void note_extent(reader *r, size_t index, int axis) {
    const kn_einsum_operand *operand = &r->einsum.operands[index];
    int label = operand->labels.of_axis[axis];
    int64_t extent = operand->tensor->shape[axis], *known = &r->einsum.extents[label];
    if (extent != operand->tensor->shape[kn_axis_with_label(&operand->labels, label)])
        REFUSE(r, "%s repeats along unequal extents of operand %zu, whose shape is %s", label_name(r, label),
               index, kn_shape_text(r->lowerer, operand->tensor));
    if (r->uses[label]++ == 0 || *known == 1) *known = extent;
    if (extent != 1 && extent != *known)
        REFUSE(r,
               "%s has extent %" PRId64 " in operand %zu, whose shape is %s, but %" PRId64
               " in an earlier one",
               label_name(r, label), extent, index, kn_shape_text(r->lowerer, operand->tensor), *known);
}

static void add_operand(reader *r, kn_object operand, written subscripts) {
    const kn_tensor *tensor = kn_as_tensor(r->lowerer, operand);
    size_t index = r->einsum.count++;
    int named = subscripts.letters.rank, ellipsis_rank = (int)tensor->rank - named;
    if (ellipsis_rank < 0 || (ellipsis_rank > 0 && !subscripts.has_ellipsis))
        REFUSE(r, "operand %zu has %d subscript%s for the shape %s", index, named, named == 1 ? "" : "s",
               kn_shape_text(r->lowerer, tensor));
    r->ellipsis_rank = KN_MAX(r->ellipsis_rank, ellipsis_rank);
    r->einsum.operands[index] = (kn_einsum_operand){tensor, expand_ellipsis(r, &subscripts, ellipsis_rank)};
    for (int axis = 0; axis < tensor->rank; axis++) note_extent(r, index, axis);
}

/* The output */

/* The ellipsis, and then each letter that occurs only once, in order. */
static written implicit_output(const reader *r) {
    written output = {.has_ellipsis = true};
    for (int label = 0; label < KN_LETTER_LABELS; label++)
        if (r->uses[label] == 1) append_label(r, &output.letters, label);
    return output;
}

static void check_output(const reader *r, const written *output, bool sums_ellipsis) {
    for (int axis = 0; axis < output->letters.rank; axis++) {
        int label = output->letters.of_axis[axis];
        if (r->uses[label] == 0) REFUSE(r, "the output has %s, which no operand has", label_name(r, label));
        if (kn_axis_with_label(&output->letters, label) != axis)
            REFUSE(r, "the output has %s twice", label_name(r, label));
    }
    if (r->ellipsis_rank > 0 && !output->has_ellipsis && !sums_ellipsis)
        REFUSE(r, "%s", "the output needs an ellipsis for the axes that the operands' ellipses stand for");
}

/* These two add the operands, and return the output's subscripts. */

static written read_string_form(reader *r, const kn_object *operands, size_t count) {
    const char *at = r->text;
    size_t described = 0;
    for (bool has_more = true; has_more; described++) {
        written subscripts = read_letters(r, &at);
        if (described < count) add_operand(r, operands[described], subscripts);
        has_more = *at == ',';
        at += has_more;
    }
    if (described != count)
        REFUSE(r, "the subscripts are for %zu operand%s, not %zu", described, described == 1 ? "" : "s",
               count);
    if (!*at) return implicit_output(r);
    at += strlen("->");
    written output = read_letters(r, &at);
    if (*at) REFUSE(r, "%s", "there can be only one output");
    return output;
}

static written read_list_form(reader *r, const kn_object *args, size_t count) {
    for (size_t i = 0; i + 1 < count; i += 2) add_operand(r, args[i], read_list(r, args[i + 1]));
    return count % 2 ? read_list(r, args[count - 1]) : implicit_output(r);
}

kn_einsum kn_read_einsum(kn_lowerer *lowerer, const kn_object *args, size_t count, bool sums_ellipsis) {
    if (count < 2) kn_reject(lowerer, KERNA_ERROR_VALUE, "einsum needs subscripts and at least one operand");
    reader r = {lowerer, args[0].kind == KN_OBJECT_STRING ? args[0].text : NULL};
    r.einsum.operands = KN_NEW(lowerer->scratch, kn_einsum_operand, count);
    written output = r.text ? read_string_form(&r, args + 1, count - 1) : read_list_form(&r, args, count);
    check_output(&r, &output, sums_ellipsis);
    r.einsum.output = expand_ellipsis(&r, &output, output.has_ellipsis ? r.ellipsis_rank : 0);
    return r.einsum;
}
