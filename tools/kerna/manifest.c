#include "manifest.h"

#include "fail.h"
#include "manifest_lines.h"
#include "number.h"
#include "session.h"
#include "spec.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* An operand's description, and a number's value */
typedef struct described {
    array array;
    number value;
} described;

typedef struct entry {
    const char *where; /* the file and the line */
    const json_t *text, *inputs, *outputs, *hints;
    kerna_program *program;
    size_t input_count, output_count;
    described *operands; /* the inputs and then the outputs */
} entry;

static void find_members(entry *e, json_t *object) {
    if (!json_is_object(object))
        fail("%s: expected an object such as {\"program\": \"a + 1\", \"inputs\": {\"a\": \"float32[9]\"}}",
             e->where);
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        const json_t **member = strcasecmp(name, "program") == 0   ? &e->text
                                : strcasecmp(name, "inputs") == 0  ? &e->inputs
                                : strcasecmp(name, "outputs") == 0 ? &e->outputs
                                : strcasecmp(name, "hints") == 0   ? &e->hints
                                                                   : NULL;
        if (!member)
            fail("%s: unknown member \"%s\": the members are program, inputs, outputs and hints", e->where,
                 name);
        if (*member) fail("%s: the member \"%s\" is given twice", e->where, name);
        *member = json_is_null(value) ? NULL : value;
    }
    if (!json_is_string(e->text)) fail("%s: the member \"program\" must be there, and be a string", e->where);
    if (e->inputs && !json_is_object(e->inputs))
        fail("%s: \"inputs\" must be an object from names to specs", e->where);
    if (e->outputs && !json_is_object(e->outputs) && !json_is_array(e->outputs))
        fail("%s: \"outputs\" must be a list of specs, or an object from names to specs", e->where);
    if (e->hints && !json_is_string(e->hints)) fail("%s: \"hints\" must be a string, as recorded", e->where);
}

static kerna_dtype read_number(const json_t *given, const char *where, number *value) {
    if (json_is_string(given)) return number_parse(json_string_value(given), where, value);
    if (json_is_boolean(given)) {
        value->truth = json_is_true(given);
        return KERNA_BOOL;
    }
    if (json_is_integer(given)) {
        value->integer = json_integer_value(given);
        return KERNA_INT64;
    }
    value->real = json_real_value(given);
    return json_is_real(given) ? KERNA_FLOAT64 : KERNA_DTYPE_NONE;
}

static void read_input(const entry *e, const char *name, const json_t *given) {
    ptrdiff_t index = kerna_program_input_index(e->program, name);
    if (index < 0)
        fail("%s: the program has no input '%s'; its inputs: %s", e->where, name,
             list_names(e->program, kerna_program_input_name));
    described *input = &e->operands[index];
    char *where = format_text("%s: input '%s'", e->where, name);
    if (input->array.dtype) fail("%s is given twice", where);
    if ((input->array.dtype = read_number(given, where, &input->value))) {
        input->array.flags = KERNA_ARRAY_WEAK;
        input->array.data = (char *)&input->value;
    } else if (json_is_string(given) && strchr(json_string_value(given), '[')) {
        spec_parse(json_string_value(given), where, &input->array);
    } else {
        fail("%s must be a number, or a spec such as \"float32[3,4]\"", where);
    }
    free(where);
}

/* Planning reads no elements, and takes equal addresses for overlap. These are far apart for each input. */
static void run_in_place(const entry *e, size_t input, array *output, const char *where) {
    array *replaced = &e->operands[input].array;
    if (replaced->flags & KERNA_ARRAY_WEAK) fail("%s cannot replace an input that is a number", where);
    replaced->data = (char *)(UINTPTR_MAX / (e->input_count + 1) * (input + 1));
    *output = *replaced;
}

static void read_output(const entry *e, size_t index, const json_t *given) {
    if (json_is_null(given)) return;
    array *output = &e->operands[e->input_count + index].array;
    char *where = format_text("%s: output '%s'", e->where, kerna_program_output_name(e->program, index));
    const char *text = json_string_value(given);
    ptrdiff_t input = kerna_program_input_index(e->program, text);
    if (input >= 0)
        run_in_place(e, (size_t)input, output, where);
    else if (text && strchr(text, '['))
        spec_parse(text, where, output);
    else
        fail("%s must be a spec such as \"float32[3,4]\", the name of the input that it replaces, or null",
             where);
    free(where);
}

static void read_operands(const entry *e) {
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)e->inputs, name, value) read_input(e, name, value);
    for (size_t i = 0; i < e->input_count; i++) {
        if (!e->operands[i].array.dtype)
            fail("%s: \"inputs\" lacks '%s'", e->where, kerna_program_input_name(e->program, i));
    }
    if (json_is_array(e->outputs) && json_array_size(e->outputs) != e->output_count)
        fail("%s: the program has %zu outputs, but \"outputs\" lists %zu", e->where, e->output_count,
             json_array_size(e->outputs));
    for (size_t i = 0; i < json_array_size(e->outputs); i++) read_output(e, i, json_array_get(e->outputs, i));
    json_object_foreach((json_t *)e->outputs, name, value) {
        ptrdiff_t index = kerna_program_output_index(e->program, name);
        if (index < 0)
            fail("%s: the program has no output '%s'; its outputs: %s", e->where, name,
                 list_names(e->program, kerna_program_output_name));
        read_output(e, (size_t)index, value);
    }
}

/* A name in "inputs" wins over a constant of the language. */
static void parse_program(entry *e, kerna_context *context) {
    const char **names = allocate(json_object_size(e->inputs), sizeof *names), *name;
    size_t count = 0;
    json_t *value;
    json_object_foreach((json_t *)e->inputs, name, value) names[count++] = name;
    if (kerna_parse_with_names(context, json_string_value(e->text), json_string_length(e->text), names, count,
                               &e->program))
        fail("%s: in the program, %s", e->where, kerna_last_error());
    free(names);
}

static void add_entry(entry *e, kerna_context *context, kerna_bundler *bundler) {
    parse_program(e, context);
    e->input_count = kerna_program_input_count(e->program);
    e->output_count = kerna_program_output_count(e->program);
    size_t count = e->input_count + e->output_count;
    e->operands = allocate(count, sizeof *e->operands);
    read_operands(e);
    kerna_array *views = allocate(count, sizeof *views);
    for (size_t i = 0; i < count; i++) views[i] = array_view(&e->operands[i].array);
    if (kerna_bundler_add(bundler, e->program, views, e->input_count, views + e->input_count, e->output_count,
                          json_string_value(e->hints)))
        fail("%s: the call is refused: %s", e->where, kerna_last_error());
    free(views);
    free(e->operands);
    kerna_program_free(e->program);
}

/* Words that Python, JavaScript and C print, and that JSON lacks. They match in any letter case. */
static const struct {
    const char *word, *spelling;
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

/* Fails with the right spelling if Jansson stopped at such a word. It stops after a sign, or else after the
 * word. */
static void refuse_foreign_word(const char *text, const json_error_t *error, const char *where) {
    const char *start = text + error->position, *end = start;
    while (start > text && isalpha((unsigned char)start[-1])) start--;
    if (start > text && strchr("+-", start[-1])) start--;
    while (isalpha((unsigned char)*end)) end++;
    const char *word = start + (*start == '+');
    for (size_t i = 0; i < sizeof foreign_words / sizeof *foreign_words; i++) {
        const char *known = foreign_words[i].word, *spelling = foreign_words[i].spelling;
        size_t length = strlen(known);
        if (word + length == end && strncasecmp(word, known, length) == 0 &&
            strncmp(word, spelling, length) != 0)
            fail("%s, column %d: not JSON: it has a bare %.*s; write %s", where, error->column,
                 (int)(end - start), start, spelling);
    }
}

static json_t *parse_json(const char *text, const char *where) {
    json_error_t error;
    json_t *value = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (value) return value;
    enum json_error_code code = json_error_code(&error);
    if (code == json_error_invalid_syntax) refuse_foreign_word(text, &error, where);
    fail("%s, column %d: not JSON: %s%s", where, error.column, error.text,
         code == json_error_premature_end_of_input ? "; each call must be whole on one line"
         : code == json_error_numeric_overflow     ? "; put the number in quotes"
                                                   : "");
}

size_t manifest_read(FILE *file, const char *path, kerna_context *context, kerna_bundler *bundler) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    manifest_line l = {0};
    size_t count = 0;
    for (size_t line_number = 1, goes_on = true; goes_on; line_number++) {
        char *where = format_text("%s: line %zu", path, line_number);
        goes_on = manifest_line_read(file, where, &l);
        /* Files that were joined have a mark on later lines too. */
        const char *text = l.text + (strncmp(l.text, byte_order_mark, 3) == 0 ? 3 : 0);
        if (text[strspn(text, " \t")]) {
            json_t *object = parse_json(text, where);
            entry e = {where};
            find_members(&e, object);
            add_entry(&e, context, bundler);
            json_decref(object);
            count++;
        }
        free(where);
    }
    free(l.text);
    return count;
}
