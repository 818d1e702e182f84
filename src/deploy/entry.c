#include "deploy/entry.h"

#include "syntax/spec.h"

#include <errno.h>
#include <jansson.h>

typedef struct entry {
    kerna_bundler *bundler;
    kerna_context *context;
    const char *line, *where;

    /* These three are freed at the end. */
    kn_arena arena;
    json_t *object;
    kerna_program *program;

    json_t *text, *inputs, *outputs, *hints; /* the object's members; NULL if absent or null */
    size_t input_count, output_count;
    kerna_array *operands; /* the inputs and then the outputs */
} entry;

#define REFUSE(e, format, ...) kn_raise(KERNA_ERROR_VALUE, "%s: " format, (e)->where, ##__VA_ARGS__)

/* From text to JSON */

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Whether the `length` bytes at `text` are `word`, in any letter case. The word is in lower case. */
static bool spells(const char *text, size_t length, const char *word) {
    if (strlen(word) != length) return false;
    for (size_t i = 0; i < length; i++) {
        bool is_upper = text[i] >= 'A' && text[i] <= 'Z';
        if ((is_upper ? text[i] - 'A' + 'a' : text[i]) != word[i]) return false;
    }
    return true;
}

/* Words that Python, JavaScript and C print, and that JSON lacks or spells otherwise. */
static const struct {
    const char *word, *advice;
} foreign_words[] = {
    {"nan", "\"nan\", with the quotes"},
    {"-nan", "\"nan\", with the quotes"},
    {"inf", "\"inf\", with the quotes"},
    {"infinity", "\"inf\", with the quotes"},
    {"-inf", "\"-inf\", with the quotes"},
    {"-infinity", "\"-inf\", with the quotes"},
    {"true", "true"},
    {"false", "false"},
    {"none", "null"},
};

/* Raises with the right spelling if Jansson stopped at such a word. It stops after a sign, or else after the
 * word. */
static void refuse_foreign_word(const entry *e, const json_error_t *error) {
    const char *start = e->line + error->position, *end = start;
    while (start > e->line && is_letter(start[-1])) start--;
    if (start > e->line && strchr("+-", start[-1])) start--;
    while (is_letter(*end)) end++;
    const char *word = *start == '+' ? start + 1 : start;
    if (end <= word) return;
    size_t length = (size_t)(end - word);
    for (size_t i = 0; i < KN_COUNT(foreign_words); i++) {
        const char *advice = foreign_words[i].advice;
        bool is_spelled_right = strncmp(word, advice, length) == 0; /* and only out of place */
        if (spells(word, length, foreign_words[i].word) && !is_spelled_right)
            kn_raise(KERNA_ERROR_VALUE, "%s, column %d: not JSON: it has a bare %.*s; write %s", e->where,
                     error->column, (int)(end - start), start, advice);
    }
}

static const char *advice_for(enum json_error_code code) {
    switch (code) {
    case json_error_premature_end_of_input: return "; each call must be whole on one line";
    case json_error_numeric_overflow: return "; put the number in quotes";
    default: return "";
    }
}

static void parse_json(entry *e) {
    json_error_t error = {0};
    errno = 0;
    e->object = json_loads(e->line, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (e->object) return;
    /* When an allocation fails, Jansson may report bad syntax, or nothing. */
    if (errno == ENOMEM || !error.text[0])
        kn_raise(KERNA_ERROR_MEMORY, "%s: cannot allocate the memory to read it", e->where);
    enum json_error_code code = json_error_code(&error);
    if (code == json_error_invalid_syntax) refuse_foreign_word(e, &error);
    kn_raise(KERNA_ERROR_VALUE, "%s, column %d: not JSON: %s%s", e->where, error.column, error.text,
             advice_for(code));
}

/* From JSON to members */

static json_t **member_called(entry *e, const char *name) {
    size_t length = strlen(name);
    if (spells(name, length, "program")) return &e->text;
    if (spells(name, length, "inputs")) return &e->inputs;
    if (spells(name, length, "outputs")) return &e->outputs;
    if (spells(name, length, "hints")) return &e->hints;
    REFUSE(e, "unknown member \"%s\": the members are program, inputs, outputs and hints", name);
}

static void find_members(entry *e) {
    if (!json_is_object(e->object))
        REFUSE(e, "expected an object such as {\"program\": \"a + 1\", \"inputs\": {\"a\": \"float32[9]\"}}");
    const char *name;
    json_t *value;
    json_object_foreach(e->object, name, value) {
        json_t **member = member_called(e, name);
        if (*member) REFUSE(e, "the member \"%s\" is given twice", name);
        *member = json_is_null(value) ? NULL : value;
    }
    if (!json_is_string(e->text)) REFUSE(e, "the member \"program\" must be there, and be a string");
    if (e->inputs && !json_is_object(e->inputs))
        REFUSE(e, "\"inputs\" must be an object from names to specs");
    if (e->outputs && !json_is_object(e->outputs) && !json_is_array(e->outputs))
        REFUSE(e, "\"outputs\" must be a list of specs, or an object from names to specs");
    if (e->hints && !json_is_string(e->hints)) REFUSE(e, "\"hints\" must be a string, as recorded");
}

/* From members to a program and its operands */

/* A name in "inputs" wins over a constant of the language. */
static void parse_program(entry *e) {
    const char **names = KN_NEW(&e->arena, const char *, json_object_size(e->inputs)), *name;
    size_t count = 0;
    json_t *value;
    json_object_foreach(e->inputs, name, value) names[count++] = name;
    kerna_status status = kerna_parse_with_names(e->context, json_string_value(e->text),
                                                 json_string_length(e->text), names, count, &e->program);
    if (status != KERNA_OK) kn_raise(status, "%s: in the program, %s", e->where, kerna_last_error());
    e->input_count = kerna_program_input_count(e->program);
    e->output_count = kerna_program_output_count(e->program);
}

/* The first few of the program's input or output names, for a message. */
static const char *list_names(entry *e, const char *(*name_at)(const kerna_program *, size_t)) {
    enum { MOST_LISTED = 12 };
    kn_text list = {0};
    for (size_t i = 0; i <= MOST_LISTED && name_at(e->program, i); i++)
        kn_print(&e->arena, &list, "%s%s", i ? ", " : "", i < MOST_LISTED ? name_at(e->program, i) : "...");
    return list.items ? list.items : "none";
}

/* Gives KERNA_DTYPE_NONE for what is neither a number nor a spec. */
static kerna_array read_operand(kn_arena *arena, const json_t *given, const char *where) {
    const char *text = json_string_value(given);
    switch (json_typeof(given)) {
    case JSON_TRUE:
    case JSON_FALSE: return kn_number_spec(arena, KERNA_BOOL, &(bool){json_is_true(given)});
    case JSON_INTEGER: return kn_number_spec(arena, KERNA_INT64, &(int64_t){json_integer_value(given)});
    case JSON_REAL: return kn_number_spec(arena, KERNA_FLOAT64, &(double){json_real_value(given)});
    case JSON_STRING:
        return kn_is_array_spec(text) ? kn_read_array_spec(arena, text, where)
                                      : kn_read_number_spec(arena, text, where);
    default: return (kerna_array){0};
    }
}

static void read_input(entry *e, const char *name, const json_t *given) {
    ptrdiff_t index = kerna_program_input_index(e->program, name);
    if (index < 0)
        REFUSE(e, "the program has no input '%s'; its inputs: %s", name,
               list_names(e, kerna_program_input_name));
    kerna_array *input = &e->operands[index];
    const char *where = kn_arena_format(&e->arena, "%s: input '%s'", e->where, name);
    /* Two spellings of a name may have one normal form. */
    if (input->dtype) kn_raise(KERNA_ERROR_VALUE, "%s is given twice", where);
    *input = read_operand(&e->arena, given, where);
    if (!input->dtype)
        kn_raise(KERNA_ERROR_VALUE, "%s must be a number, or a spec such as \"float32[3,4]\"", where);
}

static void read_inputs(entry *e) {
    const char *name;
    json_t *value;
    json_object_foreach(e->inputs, name, value) read_input(e, name, value);
    for (size_t i = 0; i < e->input_count; i++)
        if (!e->operands[i].dtype)
            REFUSE(e, "\"inputs\" lacks '%s'", kerna_program_input_name(e->program, i));
}

/* The output that replaces an input in place. Planning reads no elements, and tells overlap by addresses. So
 * the two share a made-up address, far from that of any other input. */
static kerna_array output_in_place(entry *e, size_t input, const char *where) {
    kerna_array *replaced = &e->operands[input];
    if (replaced->flags & KERNA_ARRAY_WEAK)
        kn_raise(KERNA_ERROR_VALUE, "%s cannot replace an input that is a number", where);
    replaced->data = (void *)(UINTPTR_MAX / (e->input_count + 1) * (input + 1));
    return *replaced;
}

static void read_output(entry *e, size_t index, const json_t *given) {
    if (json_is_null(given)) return;
    kerna_array *output = &e->operands[e->input_count + index];
    const char *where =
        kn_arena_format(&e->arena, "%s: output '%s'", e->where, kerna_program_output_name(e->program, index));
    const char *text = json_string_value(given);
    ptrdiff_t input = kerna_program_input_index(e->program, text);
    if (input >= 0)
        *output = output_in_place(e, (size_t)input, where);
    else if (text && kn_is_array_spec(text))
        *output = kn_read_array_spec(&e->arena, text, where);
    else
        kn_raise(
            KERNA_ERROR_VALUE,
            "%s must be a spec such as \"float32[3,4]\", the name of the input that it replaces, or null",
            where);
}

static void read_outputs_in_order(entry *e) {
    size_t count = json_array_size(e->outputs);
    if (count != e->output_count)
        REFUSE(e, "the program has %zu outputs, but \"outputs\" lists %zu", e->output_count, count);
    for (size_t i = 0; i < count; i++) read_output(e, i, json_array_get(e->outputs, i));
}

static void read_outputs_by_name(entry *e) {
    const char *name;
    json_t *value;
    json_object_foreach(e->outputs, name, value) {
        ptrdiff_t index = kerna_program_output_index(e->program, name);
        if (index < 0)
            REFUSE(e, "the program has no output '%s'; its outputs: %s", name,
                   list_names(e, kerna_program_output_name));
        read_output(e, (size_t)index, value);
    }
}

static void add_call(void *argument) {
    entry *e = argument;
    parse_json(e);
    find_members(e);
    parse_program(e);
    e->operands = KN_NEW(&e->arena, kerna_array, e->input_count + e->output_count);
    read_inputs(e);
    if (json_is_array(e->outputs)) read_outputs_in_order(e);
    if (json_is_object(e->outputs)) read_outputs_by_name(e);
    kerna_status status =
        kerna_bundler_add(e->bundler, e->program, e->operands, e->input_count, e->operands + e->input_count,
                          e->output_count, json_string_value(e->hints));
    if (status != KERNA_OK) kn_raise(status, "%s: the call is refused: %s", e->where, kerna_last_error());
}

kerna_status kn_add_entry(kerna_bundler *bundler, kerna_context *context, const char *line,
                          const char *where) {
    entry e = {bundler, context, line, where};
    kerna_status status = kn_try(add_call, &e);
    kerna_program_free(e.program);
    json_decref(e.object);
    kn_arena_free(&e.arena);
    return status;
}
