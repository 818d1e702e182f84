/* A ranged spec is kept as its text, cut at the formulas. So the reader of ordinary specs works out all that
 * follows from a shape, such as strides and a density's count of entries. */
#include "deploy/ranges.h"

#include "deploy/formula.h"
#include "syntax/spec.h"

#include <inttypes.h>

/* Some plain text, and the formula that follows it. The last piece has none. */
typedef struct piece {
    const char *text;
    size_t length;
    const kn_formula *formula;
} piece;

struct kn_ranged_spec {
    const char *where;
    bool is_array;
    KN_LIST(piece) pieces;
    size_t plain_bytes; /* of all pieces */
    kn_text tidy;
};

/* Reading */

typedef struct cutter {
    kn_arena *arena;
    kn_ranges *ranges;
    kn_ranged_spec *spec;
    const char *rest; /* the text that is in no piece yet */
} cutter;

static void add_tidy(cutter *c, const char *from, const char *to, bool keeps_case) {
    for (const char *at = from; at < to; at++) {
        bool is_lowered = !keeps_case && *at >= 'A' && *at <= 'Z';
        if (!strchr(KN_BLANKS, *at))
            KN_PUSH(c->arena, c->spec->tidy, (char)(is_lowered ? *at - 'A' + 'a' : *at));
    }
}

/* Ends a piece with the formula from `start` to `end`, or with none if those are equal. */
static void add_piece(cutter *c, const char *start, const char *end) {
    piece added = {c->rest, (size_t)(start - c->rest)};
    if (end > start)
        added.formula = kn_read_formula(c->arena, c->ranges, start, (size_t)(end - start), c->spec->where);
    KN_PUSH(c->arena, c->spec->pieces, added);
    c->spec->plain_bytes += added.length;
    add_tidy(c, c->rest, start, false);
    add_tidy(c, start, end, true);
    c->rest = end;
}

/* Whether the text before `at` ends in the word "entries", in any letter case, and perhaps blanks. */
static bool follows_entries(const char *text, const char *at) {
    static const char lower[] = "entries", upper[] = "ENTRIES";
    while (at > text && strchr(KN_BLANKS, at[-1])) at--;
    for (size_t i = strlen(lower); i--; at--) {
        if (at == text || (at[-1] != lower[i] && at[-1] != upper[i])) return false;
    }
    return true;
}

/* A whole number is an item of a list, or a count of entries. Returns the end of the one that starts after
 * the character at `at`, or NULL if none does. */
static const char *end_of_number(const char *text, const char *at) {
    if (*at == '[' || *at == ',') return at + 1 + strcspn(at + 1, ",]");
    return *at == '=' && follows_entries(text, at) ? at + 1 + strcspn(at + 1, ":") : NULL;
}

/* It stops where there are more than any spec has, which the reader of specs then refuses. */
static void cut_at_formulas(cutter *c) {
    enum { MOST_FORMULAS = 2 * KERNA_MAX_RANK + 1 };
    const char *text = c->rest;
    for (const char *at = strchr(text, '['); *at && c->spec->pieces.count < MOST_FORMULAS;) {
        const char *end = end_of_number(text, at++);
        if (!end) continue;
        if (kn_is_formula(at, (size_t)(end - at))) add_piece(c, at, end);
        at = end;
    }
}

const kn_ranged_spec *kn_read_ranged_spec(kn_arena *arena, kn_ranges *ranges, const char *text,
                                          const char *where) {
    kn_ranged_spec spec = {where, kn_is_array_spec(text)};
    size_t length = strlen(text);
    const char *own = KN_COPY(arena, text, length + 1), *end = own + length;
    cutter c = {arena, ranges, &spec, own};
    if (spec.is_array)
        cut_at_formulas(&c);
    else
        add_piece(&c, own, end);
    if (!spec.pieces.count) return NULL;
    add_piece(&c, end, end);
    KN_PUSH(arena, spec.tidy, '\0');
    return KN_COPY(arena, &spec, 1);
}

const char *kn_ranged_spec_text(const kn_ranged_spec *spec) {
    return spec->tidy.items;
}

/* A spec at one point */

enum { MOST_NUMBER_BYTES = sizeof "-9223372036854775808" };

/* Returns the end of what it wrote. With snprintf, this would be a tenth of the time that a point takes. */
static char *write_number(char *at, int64_t number) {
    char digits[MOST_NUMBER_BYTES];
    int count = 0;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do digits[count++] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0) *at++ = '-';
    while (count) *at++ = digits[--count];
    return at;
}

static int64_t value_at(const kn_ranged_spec *spec, const kn_formula *formula, const kn_point *point) {
    int64_t value = 0;
    if (!kn_formula_at(formula, point, &value))
        kn_raise(KERNA_ERROR_VALUE, "%s: a formula overflows 64 bits", spec->where);
    return value;
}

kerna_array kn_spec_at(kn_arena *arena, const kn_ranged_spec *spec, const kn_point *point) {
    if (!spec->is_array)
        return kn_number_spec(arena, KERNA_INT64,
                              &(int64_t){value_at(spec, spec->pieces.items->formula, point)});
    char *text = KN_NEW(arena, char, spec->plain_bytes + spec->pieces.count * MOST_NUMBER_BYTES), *at = text;
    KN_EACH(own, spec->pieces) {
        at = mempcpy(at, own->text, own->length);
        if (own->formula) at = write_number(at, value_at(spec, own->formula, point));
    }
    return kn_read_array_spec(arena, text, spec->where);
}

/* Points */

int64_t kn_count_points(const kn_ranges *ranges, const char *where) {
    double count = 1;
    for (const kn_range *range = ranges->items; range < ranges->items + ranges->count; range++) {
        if (!range->is_defined)
            kn_raise(KERNA_ERROR_VALUE,
                     "%s: the name %s has no range; give it one in any spec of the line, "
                     "as in %s=1..4096",
                     range->where, range->name, range->name);
        count *= (double)((uint64_t)range->high - (uint64_t)range->low) + 1;
    }
    if (count > KN_MAX_POINTS)
        kn_raise(KERNA_ERROR_LIMIT,
                 "%s: its ranges give %.0f calls, which passes the limit of %d for one line, since each is "
                 "planned; narrow them, or pad the operands to multiples, as in 8*(n=1..512)",
                 where, count, KN_MAX_POINTS);
    return (int64_t)count;
}

kn_point kn_point_at(const kn_ranges *ranges, int64_t index) {
    kn_point point = {0};
    for (int i = ranges->count - 1; i >= 0; i--) {
        int64_t size = ranges->items[i].high - ranges->items[i].low + 1;
        point.values[i] = ranges->items[i].low + index % size;
        index /= size;
    }
    return point;
}

const char *kn_format_point(kn_arena *arena, const kn_ranges *ranges, const kn_point *point) {
    kn_text text = {0};
    for (int i = 0; i < ranges->count; i++) {
        const char *name = ranges->items[i].name;
        kn_print(arena, &text, "%s%s%s%" PRId64, i ? ", " : "", name, *name ? "=" : "", point->values[i]);
    }
    return text.items ? text.items : "";
}
