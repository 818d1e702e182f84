#include "deploy/entry.h"

#include "api/line.h"
#include "api/program.h"
#include "syntax/spec.h"

#include <errno.h>
#include <jansson.h>

typedef struct reader {
    kerna_context *context;
    const char *line, *where;
    kn_entry *entry;
    kn_arena *arena; /* the entry's */

    json_t *object;
    json_t *text, *inputs, *outputs, *hints; /* the object's members; NULL if absent or null */
    bool has_ranges;
} reader;

#define REFUSE(r, format, ...) kn_raise(KERNA_ERROR_VALUE, "%s: " format, (r)->where, ##__VA_ARGS__)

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
static void refuse_foreign_word(const reader *r, const json_error_t *error) {
    const char *start = r->line + error->position, *end = start;
    while (start > r->line && is_letter(start[-1])) start--;
    if (start > r->line && strchr("+-", start[-1])) start--;
    while (is_letter(*end)) end++;
    const char *word = *start == '+' ? start + 1 : start;
    if (end <= word) return;
    size_t length = (size_t)(end - word);
    for (size_t i = 0; i < KN_COUNT(foreign_words); i++) {
        const char *advice = foreign_words[i].advice;
        bool is_spelled_right = strncmp(word, advice, length) == 0; /* and only out of place */
        if (spells(word, length, foreign_words[i].word) && !is_spelled_right)
            kn_raise(KERNA_ERROR_VALUE, "%s, column %d: not JSON: it has a bare %.*s; write %s", r->where,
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

static void parse_json(reader *r) {
    json_error_t error = {0};
    errno = 0;
    r->object = json_loads(r->line, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (r->object) return;
    /* When an allocation fails, Jansson may report bad syntax, or nothing. */
    if (errno == ENOMEM || !error.text[0])
        kn_raise(KERNA_ERROR_MEMORY, "%s: cannot allocate the memory to read it", r->where);
    enum json_error_code code = json_error_code(&error);
    if (code == json_error_invalid_syntax) refuse_foreign_word(r, &error);
    kn_raise(KERNA_ERROR_VALUE, "%s, column %d: not JSON: %s%s", r->where, error.column, error.text,
             advice_for(code));
}

/* From JSON to members */

static json_t **member_called(reader *r, const char *name) {
    size_t length = strlen(name);
    if (spells(name, length, "program")) return &r->text;
    if (spells(name, length, "inputs")) return &r->inputs;
    if (spells(name, length, "outputs")) return &r->outputs;
    if (spells(name, length, "hints")) return &r->hints;
    REFUSE(r, "unknown member \"%s\": the members are program, inputs, outputs and hints", name);
}

static void find_members(reader *r) {
    if (!json_is_object(r->object))
        REFUSE(r, "expected an object such as {\"program\": \"a + 1\", \"inputs\": {\"a\": \"float32[9]\"}}");
    const char *name;
    json_t *value;
    json_object_foreach(r->object, name, value) {
        json_t **member = member_called(r, name);
        if (*member) REFUSE(r, "the member \"%s\" is given twice", name);
        *member = json_is_null(value) ? NULL : value;
    }
    if (!json_is_string(r->text)) REFUSE(r, "the member \"program\" must be there, and be a string");
    if (r->inputs && !json_is_object(r->inputs))
        REFUSE(r, "\"inputs\" must be an object from names to specs");
    if (r->outputs && !json_is_object(r->outputs) && !json_is_array(r->outputs))
        REFUSE(r, "\"outputs\" must be a list of specs, or an object from names to specs");
    if (r->hints && !json_is_string(r->hints)) REFUSE(r, "\"hints\" must be a string, as recorded");
}

/* From members to a program and its operands */

/* A name in "inputs" wins over a constant of the language. */
static void parse_program(reader *r) {
    const char **names = KN_NEW(r->arena, const char *, json_object_size(r->inputs)), *name;
    size_t count = 0;
    json_t *value;
    json_object_foreach(r->inputs, name, value) names[count++] = name;
    kerna_status status =
        kerna_parse_with_names(r->context, json_string_value(r->text), json_string_length(r->text), names,
                               count, &r->entry->program);
    if (status != KERNA_OK) kn_raise(status, "%s: in the program, %s", r->where, kerna_last_error());
    r->entry->input_count = kerna_program_input_count(r->entry->program);
    r->entry->output_count = kerna_program_output_count(r->entry->program);
}

/* The first few of the program's input or output names, for a message. */
static const char *list_names(reader *r, const char *(*name_at)(const kerna_program *, size_t)) {
    enum { MOST_LISTED = 12 };
    kn_text list = {0};
    for (size_t i = 0; i <= MOST_LISTED && name_at(r->entry->program, i); i++)
        kn_print(r->arena, &list, "%s%s", i ? ", " : "",
                 i < MOST_LISTED ? name_at(r->entry->program, i) : "...");
    return list.items ? list.items : "none";
}

static kn_entry_operand read_array(reader *r, const char *text, const char *where) {
    const kn_ranged_spec *ranged = kn_read_ranged_spec(r->arena, &r->entry->ranges, text, where);
    if (ranged) return (kn_entry_operand){.ranged = ranged};
    return (kn_entry_operand){kn_read_array_spec(r->arena, text, where)};
}

/* By a glance, for ".." or for a "=" in the shape. */
static bool defines_range(const json_t *spec) {
    const char *text = json_string_value(spec);
    if (!text) return false;
    const char *start = kn_is_array_spec(text) ? strchr(text, '[') : text;
    return strstr(text, "..") || memchr(start, '=', strcspn(start, "]"));
}

/* A word such as "float32" is a mistake, and not a name, unless the line has ranges. */
static bool has_ranges(const reader *r) {
    const char *name;
    size_t index;
    json_t *value;
    bool has = false;
    json_object_foreach(r->inputs, name, value) has |= defines_range(value);
    json_object_foreach(r->outputs, name, value) has |= defines_range(value);
    json_array_foreach(r->outputs, index, value) has |= defines_range(value);
    return has;
}

static kn_entry_operand read_text(reader *r, const char *text, const char *where) {
    if (kn_is_array_spec(text)) return read_array(r, text, where);
    kerna_array number = kn_read_number_spec(r->arena, text, where);
    if (number.dtype || !r->has_ranges || !*text) return (kn_entry_operand){number};
    return (kn_entry_operand){.ranged = kn_read_ranged_spec(r->arena, &r->entry->ranges, text, where)};
}

static kn_entry_operand number_operand(reader *r, kerna_dtype dtype, const void *value) {
    return (kn_entry_operand){kn_number_spec(r->arena, dtype, value)};
}

/* Gives zeros for what is neither a number nor a spec. */
static kn_entry_operand read_operand(reader *r, const json_t *given, const char *where) {
    switch (json_typeof(given)) {
    case JSON_TRUE:
    case JSON_FALSE: return number_operand(r, KERNA_BOOL, &(bool){json_is_true(given)});
    case JSON_INTEGER: return number_operand(r, KERNA_INT64, &(int64_t){json_integer_value(given)});
    case JSON_REAL: return number_operand(r, KERNA_FLOAT64, &(double){json_real_value(given)});
    case JSON_STRING: return read_text(r, json_string_value(given), where);
    default: return (kn_entry_operand){0};
    }
}

static bool is_described(const kn_entry_operand *operand) {
    return operand->fixed.dtype || operand->ranged;
}

static bool is_number(const kn_entry_operand *operand) {
    return operand->ranged ? !kn_is_array_spec(kn_ranged_spec_text(operand->ranged))
                           : operand->fixed.flags & KERNA_ARRAY_WEAK;
}

static void read_input(reader *r, const char *name, const json_t *given) {
    ptrdiff_t index = kerna_program_input_index(r->entry->program, name);
    if (index < 0)
        REFUSE(r, "the program has no input '%s'; its inputs: %s", name,
               list_names(r, kerna_program_input_name));
    kn_entry_operand *input = &r->entry->operands[index];
    const char *where = kn_arena_format(r->arena, "%s: input '%s'", r->where, name);
    /* Two spellings of a name may have one normal form. */
    if (is_described(input)) kn_raise(KERNA_ERROR_VALUE, "%s is given twice", where);
    *input = read_operand(r, given, where);
    if (!is_described(input))
        kn_raise(KERNA_ERROR_VALUE, "%s must be a number, or a spec such as \"float32[3,4]\"", where);
}

static void read_inputs(reader *r) {
    const char *name;
    json_t *value;
    json_object_foreach(r->inputs, name, value) read_input(r, name, value);
    for (size_t i = 0; i < r->entry->input_count; i++)
        if (!is_described(&r->entry->operands[i]))
            REFUSE(r, "\"inputs\" lacks '%s'", kerna_program_input_name(r->entry->program, i));
}

static void read_output(reader *r, size_t index, const json_t *given) {
    if (json_is_null(given)) return;
    const kn_entry *entry = r->entry;
    kn_entry_operand *output = &entry->operands[entry->input_count + index];
    const char *where = kn_arena_format(r->arena, "%s: output '%s'", r->where,
                                        kerna_program_output_name(entry->program, index));
    const char *text = json_string_value(given);
    ptrdiff_t input = kerna_program_input_index(entry->program, text);
    if (input >= 0 && is_number(&entry->operands[input]))
        kn_raise(KERNA_ERROR_VALUE, "%s cannot replace an input that is a number", where);
    if (input >= 0)
        *output = (kn_entry_operand){.replaced = (size_t)input + 1};
    else if (text && kn_is_array_spec(text))
        *output = read_array(r, text, where);
    else
        kn_raise(
            KERNA_ERROR_VALUE,
            "%s must be a spec such as \"float32[3,4]\", the name of the input that it replaces, or null",
            where);
}

static void read_outputs_in_order(reader *r) {
    size_t count = json_array_size(r->outputs);
    if (count != r->entry->output_count)
        REFUSE(r, "the program has %zu outputs, but \"outputs\" lists %zu", r->entry->output_count, count);
    for (size_t i = 0; i < count; i++) read_output(r, i, json_array_get(r->outputs, i));
}

static void read_outputs_by_name(reader *r) {
    const char *name;
    json_t *value;
    json_object_foreach(r->outputs, name, value) {
        ptrdiff_t index = kerna_program_output_index(r->entry->program, name);
        if (index < 0)
            REFUSE(r, "the program has no output '%s'; its outputs: %s", name,
                   list_names(r, kerna_program_output_name));
        read_output(r, (size_t)index, value);
    }
}

static void read_entry(void *argument) {
    reader *r = argument;
    kn_entry *entry = r->entry;
    parse_json(r);
    find_members(r);
    parse_program(r);
    r->has_ranges = has_ranges(r);
    entry->operands = KN_NEW(r->arena, kn_entry_operand, entry->input_count + entry->output_count);
    read_inputs(r);
    if (json_is_array(r->outputs)) read_outputs_in_order(r);
    if (json_is_object(r->outputs)) read_outputs_by_name(r);
    if (r->hints) entry->hints = kn_arena_format(r->arena, "%s", json_string_value(r->hints));
    entry->point_count = kn_count_points(&entry->ranges, r->where);
}

kerna_status kn_entry_read(kerna_context *context, const char *line, const char *where, kn_entry *entry) {
    *entry = (kn_entry){.where = where};
    reader r = {context, line, where, entry, &entry->arena};
    kerna_status status = kn_try(read_entry, &r);
    json_decref(r.object);
    return status;
}

void kn_entry_free(kn_entry *entry) {
    kerna_program_free(entry->program);
    kn_arena_free(&entry->arena);
}

/* From an entry to its calls */

kerna_array *kn_entry_operands_at(kn_arena *arena, const kn_entry *entry, const kn_point *point) {
    size_t count = entry->input_count + entry->output_count;
    kerna_array *arrays = KN_NEW(arena, kerna_array, count);
    for (size_t i = 0; i < count; i++) {
        const kn_entry_operand *operand = &entry->operands[i];
        arrays[i] = operand->ranged ? kn_spec_at(arena, operand->ranged, point) : operand->fixed;
        if (!operand->replaced) continue;
        /* Planning reads no elements, and tells overlap by addresses. This one is far from any other. */
        kerna_array *input = &arrays[operand->replaced - 1];
        input->data = (void *)(UINTPTR_MAX / (entry->input_count + 1) * operand->replaced);
        arrays[i] = *input;
    }
    return arrays;
}

const char *kn_entry_line(kn_arena *arena, const kn_entry *entry) {
    size_t count = entry->input_count + entry->output_count;
    kn_line_operand *operands = KN_NEW(arena, kn_line_operand, count);
    for (size_t i = 0; i < count; i++) {
        const kn_entry_operand *operand = &entry->operands[i];
        if (operand->fixed.dtype) operands[i].array = &operand->fixed;
        if (operand->ranged) operands[i].text = kn_ranged_spec_text(operand->ranged);
        if (operand->replaced)
            operands[i].text = kn_graph_spelling(entry->program->graph, operand->replaced - 1);
    }
    return kn_write_line(arena, entry->program->graph, operands, entry->hints);
}
