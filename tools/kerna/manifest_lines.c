#include "manifest_lines.h"

#include "fail.h"

#include <stdlib.h>

/* Jansson's tree can take 45 times its text, so a line may have no more parts than the largest call. */
enum { MOST_GROUPS = 16, MOST_COMMAS = 4000000 + 16 };
/* No value is longer than the longest program. Of a run of blanks, the start is kept, for true columns. */
enum { MOST_LINE_BYTES = 256 << 20, MOST_VALUE_BYTES = KERNA_MAX_TEXT_BYTES, MOST_KEPT_BLANKS = 4096 };

/* What the line has held so far. */
typedef struct tally {
    size_t groups, commas;
    size_t blanks;      /* in a row, outside strings */
    size_t value_bytes; /* of the present string or number, where an escape counts as one */
    int escape_bytes;   /* still to come of the present escape */
    bool is_quoted, follows_backslash;
} tally;

static void count_quoted(tally *t, int byte) {
    enum { UNICODE_ESCAPE_DIGITS = 4 };
    if (t->follows_backslash) {
        t->follows_backslash = false;
        t->escape_bytes = byte == 'u' ? UNICODE_ESCAPE_DIGITS : 0;
    } else if (t->escape_bytes > 0) {
        t->escape_bytes--;
    } else if (byte == '"') {
        t->is_quoted = false;
    } else {
        t->follows_backslash = byte == '\\';
        t->value_bytes++;
    }
}

static void count_unquoted(tally *t, int byte) {
    t->blanks = byte == ' ' || byte == '\t' ? t->blanks + 1 : 0;
    switch (byte) {
    case '"': t->is_quoted = true; break;
    case '[':
    case '{': t->groups++; break;
    case ',': t->commas++; break;
    case ':':
    case ']':
    case '}': break;
    default: t->value_bytes += t->blanks == 0; return;
    }
    t->value_bytes = 0;
}

static void check_limits(const tally *t, size_t line_bytes, const char *where) {
    if (line_bytes > MOST_LINE_BYTES) fail("%s: the line passes the limit of 256 MiB", where);
    if (t->value_bytes > MOST_VALUE_BYTES)
        fail("%s: a value passes the limit of 64 MiB, which a program's text has within a line's 256 MiB",
             where);
    if (t->groups > MOST_GROUPS) fail("%s: it has more lists and objects than one call has", where);
    if (t->commas > MOST_COMMAS) fail("%s: it passes the limit of 4,000,000 inputs and outputs", where);
}

static void add_byte(manifest_line *line, char byte) {
    if (line->length == line->room) {
        char *longer = reallocarray(line->text, line->room = 2 * line->room + 256, 1);
        if (!longer) fail("out of memory");
        line->text = longer;
    }
    line->text[line->length++] = byte;
}

bool manifest_line_read(FILE *file, const char *where, manifest_line *line) {
    tally t = {0};
    int byte;
    line->length = 0;
    for (size_t bytes = 1; (byte = getc_unlocked(file)) != EOF && byte != '\n' && byte != '\r'; bytes++) {
        if (byte == '\0') fail("%s: it has a NUL byte; a manifest is text in UTF-8, not UTF-16", where);
        if (t.is_quoted)
            count_quoted(&t, byte);
        else
            count_unquoted(&t, byte);
        check_limits(&t, bytes, where);
        if (t.blanks <= MOST_KEPT_BLANKS) add_byte(line, (char)byte);
    }
    if (ferror(file)) fail("%s: cannot read it: %m", where);
    int next = byte == '\r' ? getc_unlocked(file) : '\n';
    if (next != '\n') ungetc(next, file);
    add_byte(line, '\0');
    return byte != EOF || line->length > 1;
}
