#include "lines.h"

#include "formats.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

void lines_fail(const lines *lines, const char *format, ...) {
    char problem[2 * MOST_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    fail("%s: line %" PRId64 ": %s", lines->path, lines->number, problem);
}

static int next_byte(FILE *file) {
    int byte = getc_unlocked(file);
    if (byte != '\r') return byte;
    byte = getc_unlocked(file);
    if (byte != '\n') ungetc(byte, file);
    return '\n';
}

/* Returns the byte that ends the line, which may be EOF. */
static int split_line(lines *lines) {
    int byte = 0, length = 0;
    bool in_word = false, in_comment = false;
    lines->word_count = 0;
    while ((byte = next_byte(lines->file)) != '\n' && byte != EOF) {
        if (!lines->is_recognized && (!byte || length >= MOST_LINE_BYTES)) refuse_format(lines->path);
        if (!byte) lines_fail(lines, "it has a NUL byte, so it is not ASCII or UTF-8 text");
        in_comment |= byte == lines->comment;
        if (in_comment || isspace(byte)) {
            length += in_word;
            in_word = false;
            continue;
        }
        if (length >= MOST_LINE_BYTES) lines_fail(lines, "it passes the limit of %d bytes", MOST_LINE_BYTES);
        if (!in_word && lines->word_count++ < MOST_WORDS)
            lines->words[lines->word_count - 1] = lines->text + length;
        in_word = true;
        lines->text[length++] = (char)byte;
        lines->text[length] = '\0';
    }
    return byte;
}

bool lines_next(lines *lines) {
    int end = 0;
    do {
        lines->number++;
        end = split_line(lines);
    } while (lines->word_count == 0 && end != EOF);
    if (ferror(lines->file)) fail("cannot read %s: %m", lines->path);
    return lines->word_count > 0;
}
