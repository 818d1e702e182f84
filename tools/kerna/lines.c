#include "lines.h"

#include "formats.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

void lines_fail(const lines *lines, const char *format, ...) {
    char problem[2 * MOST_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    fail("%s: line %" PRId64 ": %s", lines->path, lines->number, problem);
}

static bool read_block(lines *lines) {
    size_t count = fread(lines->block, 1, BLOCK_BYTES, lines->file);
    if (ferror(lines->file)) fail("cannot read %s: %m", lines->path);
    lines->block[count] = '\0';
    lines->next = lines->block;
    lines->end = lines->block + count;
    return count > 0;
}

static inline bool has_byte(lines *lines) {
    return lines->next != lines->end || read_block(lines);
}

static inline int next_byte(lines *lines) {
    int byte = has_byte(lines) ? *lines->next++ : EOF;
    if (byte != '\r') return byte;
    if (has_byte(lines) && *lines->next == '\n') lines->next++;
    return '\n';
}

/* Copies the bytes that plainly go on with a word, which are most of a file, a group at a time. Every blank,
 * NUL and comment mark is below '+'. Returns the text's length. */
static int extend_word(lines *lines, int length) {
    const uint64_t ones = UINT64_MAX / 0xFF, top_bits = ones << 7;
    int plain = GROUP_BYTES;
    for (; plain == GROUP_BYTES && length + GROUP_BYTES <= MOST_LINE_BYTES; length += plain) {
        uint64_t group = 0;
        memcpy(&group, lines->next, GROUP_BYTES);
        memcpy(lines->text + length, &group, GROUP_BYTES);
        /* The first byte that is below '+', or is not ASCII, has its top bit set here. */
        uint64_t others = ((group - ones * '+') | group) & top_bits;
        plain = others ? __builtin_ctzll(others) / 8 : GROUP_BYTES;
        lines->next += plain;
    }
    return length;
}

/* Returns the byte that ends the line, which may be EOF. */
static int split_line(lines *lines) {
    int byte = 0, length = 0;
    bool in_word = false, in_comment = false;
    lines->word_count = 0;
    while ((byte = next_byte(lines)) != '\n' && byte != EOF) {
        if (!lines->is_recognized && (!byte || length >= MOST_LINE_BYTES)) refuse_format(lines->path);
        if (!byte) lines_fail(lines, "it has a NUL byte, so it is not ASCII or UTF-8 text");
        in_comment |= lines->has_comments && byte == '%';
        if (in_comment || byte == ' ' || (byte >= '\t' && byte <= '\f')) {
            length += in_word;
            in_word = false;
            continue;
        }
        if (length >= MOST_LINE_BYTES) lines_fail(lines, "it passes the limit of %d bytes", MOST_LINE_BYTES);
        if (!in_word && lines->word_count++ < MOST_WORDS)
            lines->words[lines->word_count - 1] = lines->text + length;
        in_word = true;
        lines->text[length] = (char)byte;
        length = extend_word(lines, length + 1);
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
    return lines->word_count > 0;
}
