#include "deploy/formula.h"

#include <inttypes.h>

/* This bounds the depth of the recursion too. */
enum { MOST_FORMULA_BYTES = 256 };

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

struct kn_formula {
    enum formula_kind { NUMBER, RANGE, SUM, DIFFERENCE, PRODUCT } kind;
    int64_t value; /* the number, or the range's index */
    const kn_formula *left, *right;
};

/* A copy reads ahead without moving the original. Whatever takes a token skips the blanks before it. */
typedef struct reader {
    kn_arena *arena;
    kn_ranges *ranges;
    const char *text, *at, *where;
} reader;

#define REFUSE(r, format, ...)                                                                               \
    kn_raise(KERNA_ERROR_VALUE, "%s: in '%s', " format, (r)->where, (r)->text, ##__VA_ARGS__)

static bool is_among(char c, const char *set) {
    return c && strchr(set, c);
}

bool kn_is_formula(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        bool starts_name = is_among(text[i], LETTERS) && (i == 0 || !is_among(text[i - 1], LETTERS DIGITS));
        if (starts_name || (i > 0 && text[i - 1] == '.' && text[i] == '.')) return true;
    }
    return false;
}

/* Tokens */

static bool starts_with_one_of(reader *r, const char *set) {
    r->at += strspn(r->at, KN_BLANKS);
    return is_among(*r->at, set);
}

static bool take(reader *r, const char *symbol) {
    r->at += strspn(r->at, KN_BLANKS);
    if (strncmp(r->at, symbol, strlen(symbol)) != 0) return false;
    r->at += strlen(symbol);
    return true;
}

/* NULL if no name is next. */
static const char *take_name(reader *r) {
    if (!starts_with_one_of(r, LETTERS)) return NULL;
    const char *start = r->at;
    r->at += strspn(start, LETTERS DIGITS);
    return kn_arena_format(r->arena, "%.*s", (int)(r->at - start), start);
}

/* Underscores may group digits, as in Python. */
static bool take_number(reader *r, int64_t *number) {
    if (!starts_with_one_of(r, DIGITS)) return false;
    for (*number = 0; is_among(*r->at, DIGITS); r->at++) {
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *r->at - '0', number))
            REFUSE(r, "a number overflows 64 bits");
        if (r->at[1] == '_' && is_among(r->at[2], DIGITS)) r->at++;
    }
    return true;
}

static bool take_signed_number(reader *r, int64_t *number) {
    bool is_negative = take(r, "-");
    if (!take_number(r, number)) return false;
    if (is_negative) *number = -*number;
    return true;
}

/* Ranges */

/* Adds the range if its name is new, as an empty name always is. */
static int index_of_range(const reader *r, const char *name) {
    kn_ranges *ranges = r->ranges;
    for (int i = 0; *name && i < ranges->count; i++) {
        if (strcmp(ranges->items[i].name, name) == 0) return i;
    }
    if (ranges->count == KN_MAX_RANGES)
        kn_raise(KERNA_ERROR_LIMIT, "%s: the line passes the limit of %d ranges", r->where, KN_MAX_RANGES);
    ranges->items[ranges->count] = (kn_range){name, r->where};
    return ranges->count++;
}

/* Reads the bounds, and returns the range's index. A name may be given the same bounds again. */
static int define_range(reader *r, const char *name) {
    int64_t low = 0;
    bool is_read = take_signed_number(r, &low);
    int64_t high = low;
    if (is_read && take(r, "..")) is_read = take_signed_number(r, &high);
    if (!is_read || !(starts_with_one_of(r, ")") || *r->at == '\0'))
        REFUSE(r, "expected a range from one whole number to another, such as n=1..4096");
    if (high < low) REFUSE(r, "the range is empty: its low end comes first");
    int index = index_of_range(r, name);
    kn_range *range = &r->ranges->items[index];
    if (range->is_defined && (range->low != low || range->high != high))
        REFUSE(r, "the name %s has another range already, %" PRId64 "..%" PRId64, name, range->low,
               range->high);
    *range = (kn_range){name, range->where, low, high, .is_defined = true};
    return index;
}

/* The grammar */

static const kn_formula *node(const reader *r, kn_formula formula) {
    return KN_COPY(r->arena, &formula, 1);
}

static const kn_formula *read_formula(reader *r);

static const kn_formula *read_factor(reader *r) {
    int64_t number = 0;
    if (take_number(r, &number)) return node(r, (kn_formula){NUMBER, number});
    const char *name = take_name(r);
    if (name) return node(r, (kn_formula){RANGE, index_of_range(r, name)});
    if (take(r, "-"))
        return node(r, (kn_formula){DIFFERENCE, .left = node(r, (kn_formula){NUMBER}), read_factor(r)});
    if (!take(r, "(")) REFUSE(r, "expected a number or a name");
    const kn_formula *inner = read_formula(r);
    if (!take(r, ")")) REFUSE(r, "expected +, -, * or a closing parenthesis");
    return inner;
}

static const kn_formula *read_product(reader *r) {
    const kn_formula *product = read_factor(r);
    while (take(r, "*")) product = node(r, (kn_formula){PRODUCT, .left = product, read_factor(r)});
    return product;
}

static const kn_formula *read_sum(reader *r) {
    const kn_formula *sum = read_product(r);
    while (starts_with_one_of(r, "+-")) {
        enum formula_kind kind = *r->at++ == '+' ? SUM : DIFFERENCE;
        sum = node(r, (kn_formula){kind, .left = sum, read_product(r)});
    }
    return sum;
}

static const kn_formula *read_formula(reader *r) {
    reader ahead = *r;
    const char *name = take_name(&ahead);
    if (name && take(&ahead, "=")) {
        *r = ahead;
        return node(r, (kn_formula){RANGE, define_range(r, name)});
    }
    int64_t unused = 0;
    if (!name && take_signed_number(&ahead, &unused) && take(&ahead, ".."))
        return node(r, (kn_formula){RANGE, define_range(r, "")});
    return read_sum(r);
}

const kn_formula *kn_read_formula(kn_arena *arena, kn_ranges *ranges, const char *text, size_t length,
                                  const char *where) {
    while (length && is_among(text[0], KN_BLANKS)) text++, length--;
    while (length && is_among(text[length - 1], KN_BLANKS)) length--;
    if (length > MOST_FORMULA_BYTES)
        kn_raise(KERNA_ERROR_LIMIT, "%s: a formula passes the limit of %d bytes", where, MOST_FORMULA_BYTES);
    const char *own = kn_arena_format(arena, "%.*s", (int)length, text);
    reader r = {arena, ranges, own, own, where};
    const kn_formula *formula = read_formula(&r);
    if (starts_with_one_of(&r, "=."))
        REFUSE(&r, "a range has whole numbers at its ends, and goes in parentheses within a formula, as in "
                   "8*(n=1..64)");
    if (*r.at) REFUSE(&r, "expected +, - or * between numbers and names");
    return formula;
}

bool kn_formula_at(const kn_formula *formula, const kn_point *point, int64_t *value) {
    int64_t left = 0, right = 0;
    if (formula->left &&
        !(kn_formula_at(formula->left, point, &left) && kn_formula_at(formula->right, point, &right)))
        return false;
    switch (formula->kind) {
    case NUMBER: *value = formula->value; return true;
    case RANGE: *value = point->values[formula->value]; return true;
    case SUM: return !__builtin_add_overflow(left, right, value);
    case DIFFERENCE: return !__builtin_sub_overflow(left, right, value);
    case PRODUCT: return !__builtin_mul_overflow(left, right, value);
    }
    return false;
}
