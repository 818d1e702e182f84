/* Random bytes seldom leave a program valid, so most changes here follow a grammar instead. */
#include "harness.h"
#include "syntax/builtin.h"

#include <ctype.h>
#include <stdlib.h>

/* "$X" stands for one of the choices of rule X, which "`" separates. "$$" is the text that is being replaced,
 * and "$C" a call of any function on it. */
static const char *const rules[128] = {
    /* Expressions: any, views, binary operations, gathers and joins, and reductions */
    ['E'] = "$C`$C`$C`$W`$W`$W`$Y`$Y`$Y`$G`$G`$U`$U`$D($$)`$V`$V",
    ['W'] = "$$[$I]`$$[$I]`$$[$I]`$$.T`$$.reshape($N, -1)`$$.reshape($X, $X, -1)`broadcast_to($$, ($S))",
    ['Y'] = "($$ $O $V)`($V $O $$)`($$ $O $N)`($$ $O $$)",
    ['G'] = "$V[$$]`$$[i]`$J(($$, $V), axis=$N)`$J(($$, $$, $$))",
    ['U'] = "$R($$, axis=$N)`($$ $O $R($$, axis=$N, keepdims=True))",
    ['O'] = "+`-`*`*`/`@`@`//`%`**`<<`&`|`>`==",
    ['J'] = "concatenate`stack",
    ['R'] = "sum`sum`max`argmin`mean`var`any`prod",
    /* Names, numbers, hard numbers, dtypes, arguments and indices */
    ['V'] = "a`b`c`i`k`s`t",
    ['N'] = "0`1`2`3`4`-1`-2`0`1`2`k`7`64`-5`$H",
    ['H'] = "2**31`2**59`2**62`2**63-1`-2**63`2**64`2**126`-2**126`0.5`1e300`nan`True",
    ['D'] = "bool`int8`uint8`int16`int32`uint32`int64`uint64`float16`bfloat16`float32`float32`float64",
    ['A'] = "$N`$N`$N`$V`$V`None`True`$D`($N, $N)`($N, $N, $N)`()`$V.shape`'wrap'`'clip'",
    ['I'] = "$N`:`:`$N:$N`::$N`$N:$N:$N`None`...`i`i`[$N, $N]`[$N]`[]`arange($N)`i[:, None]`$I, $I`$I, $I",
    /* Lines, operands, matrices, shapes, extents, strides, densities and targets */
    ['L'] = "#$V=$P`#$V=$P`#i=int32[$S]`#k=$N`#s=$M`#out0=$V`#out0=$P`#--plan=general`#--target=$T`$V = $V",
    ['P'] = "$D[$S]`$D[$S]`$D[$S]:order=F`$D[$X,$X]:strides=[$B,$B]`$D[]`$M`$N",
    ['M'] = "csr:$D[$X,$X]@$F`csc:$D[$X,$X]@$F`csr:$D[$X,$X]@$F:index=int64",
    ['S'] = "$X`$X,$X`$X,$X`$X,$S`1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,$S`2,1,2,1,2,1,2,1,2,1,2,1,2,1,2,$S",
    ['X'] = "4`4`4`4`1`1`0`2`3`17`64`1000`4096`1000000`2147483648`1099511627776`576460752303423487",
    ['B'] = "0`1`4`8`16`-4`-16`4096`1099511627776",
    ['F'] = "0`1e-9`0.01`0.5`1",
    ['T'] = "x86-64-v2`x86-64-v4`aarch64",
};

typedef struct mutation {
    unsigned seed;
    const char *text;
    size_t length, start, end; /* of the text, and of the part to replace */
    char made[1 << 13];
    size_t made_length;
} mutation;

static size_t below(mutation *m, size_t bound) {
    return (size_t)rand_r(&m->seed) % bound;
}

static void put(mutation *m, const char *text, size_t length) {
    length = KN_MIN(length, sizeof m->made - m->made_length);
    memcpy(m->made + m->made_length, text, length);
    m->made_length += length;
}

static void expand(mutation *m, const char *choice);

static void put_call(mutation *m) {
    size_t family_count = 1;
    while (kn_builtin_families[family_count]) family_count++;
    const kn_builtin *family = kn_builtin_families[below(m, family_count)];
    size_t count = 1;
    while (family[count].lower) count++;
    const kn_builtin *builtin = &family[below(m, count)];
    put(m, builtin->names[0], strlen(builtin->names[0]));
    expand(m, "($$");
    for (int i = 1; i < KN_MAX_PARAMETERS && builtin->parameters[i]; i++) {
        if (i >= builtin->required && below(m, 3)) continue;
        expand(m, ", ");
        if (i >= builtin->required) expand(m, builtin->parameters[i]);
        expand(m, i >= builtin->required ? "=$A" : "$A");
    }
    expand(m, ")");
}

static const char *choose(mutation *m, const char *rule) {
    const char *chosen = rule;
    for (size_t count = 1; (rule = strchr(rule, '`')); rule++)
        if (below(m, ++count) == 0) chosen = rule + 1;
    return chosen;
}

static void expand(mutation *m, const char *choice) {
    for (const char *at = choice; *at && *at != '`'; at++) {
        if (*at != '$')
            put(m, at, 1);
        else if (*++at == '$')
            put(m, m->text + m->start, m->end - m->start);
        else if (*at == 'C')
            put_call(m);
        else
            expand(m, choose(m, rules[(int)*at]));
    }
}

static bool is_in_word(const mutation *m, size_t at) {
    return at < m->length && (isalnum((unsigned char)m->text[at]) || m->text[at] == '_');
}

static bool is_in_comment(const mutation *m, size_t at) {
    while (at > 0 && m->text[at] != '#' && m->text[at] != '\n') at--;
    return m->text[at] == '#';
}

/* Picks a word, and returns the rule for what may replace it, or NULL. A name comes with its brackets. */
static const char *pick_part(mutation *m) {
    m->start = m->end = below(m, m->length);
    if (!is_in_word(m, m->start)) return NULL;
    while (is_in_word(m, m->start - 1)) m->start--;
    while (is_in_word(m, m->end)) m->end++;
    if (isdigit((unsigned char)m->text[m->start])) return is_in_comment(m, m->start) ? "$X" : "$N";
    if (is_in_comment(m, m->start)) return m->end < m->length && m->text[m->end] == '[' ? "$D" : NULL;
    size_t word_end = m->end;
    for (int depth = 0; m->end < m->length && (depth > 0 || strchr("([", m->text[m->end])); m->end++)
        depth += (m->text[m->end] == '(' || m->text[m->end] == '[') -
                 (m->text[m->end] == ')' || m->text[m->end] == ']');
    bool is_value = m->end > word_end || word_end - m->start == 1;
    return is_value && (m->start == 0 || m->text[m->start - 1] != '.') ? "$E" : NULL;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t capacity, unsigned seed) {
    mutation m = {seed, (const char *)bytes, length};
    size_t way = below(&m, 10);
    if (way < 2 || length == 0) return LLVMFuzzerMutate(bytes, length, capacity);
    const char *rule = NULL;
    for (int tries = 0; way > 3 && !rule && tries < 20; tries++) rule = pick_part(&m);
    if (!rule) {
        m.start = m.end = below(&m, 8) ? 0 : length;
        rule = m.start ? ", $V" : "$L\n";
    }
    put(&m, m.text, m.start);
    expand(&m, rule);
    put(&m, m.text + m.end, length - m.end);
    if (m.made_length > capacity) return LLVMFuzzerMutate(bytes, length, capacity);
    memcpy(bytes, m.made, m.made_length);
    return m.made_length;
}
