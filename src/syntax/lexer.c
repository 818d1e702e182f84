/* Names follow Python's rules: they consist of Unicode's identifier characters, and are compared in the
 * normal form NFKC. The tables for both come from libunistring. */
#include "syntax/lexer.h"

#include "support/decimal.h"

#include <limits.h>
#include <stdlib.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

enum { END_OF_TEXT = -1, ASCII_LIMIT = 0x80 };

static int peek(const kn_lexer *lexer, size_t ahead) {
    return ahead < (size_t)(lexer->end - lexer->next) ? (unsigned char)lexer->next[ahead] : END_OF_TEXT;
}

static bool is_one_of(int c, const char *set) {
    return c > 0 && strchr(set, c);
}

static bool is_digit(int c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(int c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static bool ends_line(int c) {
    return c == '\n' || c == '\r' || c == END_OF_TEXT;
}

/* Skips characters of one byte each. */
static void skip(kn_lexer *lexer, size_t count) {
    lexer->next += count;
    lexer->place.column += (uint32_t)count;
}

static void skip_line_end(kn_lexer *lexer) {
    if (peek(lexer, 0) == END_OF_TEXT) return;
    lexer->next += peek(lexer, 0) == '\r' && peek(lexer, 1) == '\n' ? 2 : 1;
    lexer->place = (kn_place){lexer->place.line + 1, 1};
}

/* The next character, and its length. */
static ucs4_t decode(const kn_lexer *lexer, int *bytes) {
    ucs4_t character;
    *bytes = u8_mbtoucr(&character, (const uint8_t *)lexer->next, (size_t)(lexer->end - lexer->next));
    if (*bytes < 0)
        kn_raise_at(lexer->place, KERNA_ERROR_SYNTAX, "the text is not UTF-8 (byte 0x%02X)", peek(lexer, 0));
    return character;
}

/* Skips one character if it has the property. */
static bool skip_if(kn_lexer *lexer, bool (*has_property)(ucs4_t)) {
    int bytes;
    if (!has_property(decode(lexer, &bytes))) return false;
    lexer->next += bytes;
    lexer->place.column++;
    return true;
}

/* Text pasted from a web page often has no-break spaces, and a file may start with a byte order mark. */
static bool is_wide_space(ucs4_t character) {
    return character == 0xFEFF || uc_is_property_space(character);
}

static void skip_blanks(kn_lexer *lexer) {
    for (;;) {
        int c = peek(lexer, 0);
        if (c == ' ' || c == '\t' || c == '\f') {
            skip(lexer, 1);
        } else if (c == '#') {
            while (!ends_line(peek(lexer, 0))) skip(lexer, 1);
        } else if (c == '\\' && ends_line(peek(lexer, 1))) {
            skip(lexer, 1);
            skip_line_end(lexer);
        } else if ((c == '\n' || c == '\r') && lexer->open_brackets > 0) {
            skip_line_end(lexer);
        } else if (c < ASCII_LIMIT || !skip_if(lexer, is_wide_space)) {
            return;
        }
    }
}

static void skip_name(kn_lexer *lexer) {
    for (;;) {
        int c = peek(lexer, 0);
        if (is_letter(c) || is_digit(c))
            skip(lexer, 1);
        else if (c < ASCII_LIMIT || !skip_if(lexer, uc_is_property_xid_continue))
            return;
    }
}

/* What is no hexadecimal digit gives a value that is too large for every base. */
static int digit_value(int c) {
    if (is_digit(c)) return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    if (c >= 'A' && c <= 'F') return c - 'A' + 10;
    return INT_MAX;
}

/* Digits with single underscores between them. Returns whether there were any. */
static bool skip_digits(kn_lexer *lexer, int base) {
    const char *start = lexer->next;
    while (digit_value(peek(lexer, 0)) < base)
        skip(lexer, peek(lexer, 1) == '_' && digit_value(peek(lexer, 2)) < base ? 2 : 1);
    return lexer->next > start;
}

static kn_integer integer_value(const kn_lexer *lexer, const char *digits, int base) {
    kn_integer value = 0;
    for (const char *at = digits; at < lexer->next; at++)
        if (*at != '_' && (__builtin_mul_overflow(value, base, &value) ||
                           __builtin_add_overflow(value, digit_value(*at), &value)))
            kn_raise_at(lexer->token.place, KERNA_ERROR_OVERFLOW,
                        "the integer does not fit in 128 bits; write it as a float");
    if (base == 10 && digits[0] == '0' && value != 0)
        kn_raise_at(lexer->token.place, KERNA_ERROR_SYNTAX,
                    "a decimal integer cannot start with 0; write 0o for octal");
    return value;
}

static double real_value(const kn_lexer *lexer) {
    const char *start = lexer->token.start;
    char *digits = KN_NEW(lexer->arena, char, (size_t)(lexer->next - start) + 1);
    for (char *to = digits; start < lexer->next; start++)
        if (*start != '_') *to++ = *start;
    return kn_read_real(digits, NULL);
}

/* Skips what follows a decimal's whole part, and returns whether that made it a float. */
static bool skip_fraction_and_exponent(kn_lexer *lexer) {
    const char *start = lexer->next;
    if (peek(lexer, 0) == '.') {
        skip(lexer, 1);
        skip_digits(lexer, 10);
    }
    size_t sign = is_one_of(peek(lexer, 1), "+-");
    if (is_one_of(peek(lexer, 0), "eE") && is_digit(peek(lexer, 1 + sign))) {
        skip(lexer, 1 + sign);
        skip_digits(lexer, 10);
    }
    return lexer->next > start;
}

/* The base that a number's first two characters announce. */
static int announced_base(const kn_lexer *lexer) {
    if (peek(lexer, 0) != '0') return 10;
    if (is_one_of(peek(lexer, 1), "xX")) return 16;
    if (is_one_of(peek(lexer, 1), "oO")) return 8;
    return is_one_of(peek(lexer, 1), "bB") ? 2 : 10;
}

static kn_token_kind read_number(kn_lexer *lexer) {
    int base = announced_base(lexer);
    if (base != 10) skip(lexer, peek(lexer, 2) == '_' ? strlen("0x_") : strlen("0x"));
    const char *digits = lexer->next;
    bool whole = skip_digits(lexer, base);
    bool real = base == 10 && skip_fraction_and_exponent(lexer);
    const char *end = lexer->next;
    skip_name(lexer); /* Letters that follow make it a complex number or a mistake. */
    if (lexer->next == end + 1 && is_one_of(*end, "jJ"))
        kn_raise_at(lexer->token.place, KERNA_ERROR_UNSUPPORTED, "complex numbers are not supported");
    if (lexer->next > end || !(whole || real))
        kn_raise_at(lexer->token.place, KERNA_ERROR_SYNTAX, "'%.*s' is not a number",
                    (int)(lexer->next - lexer->token.start), lexer->token.start);
    if (real)
        lexer->token.number.real = real_value(lexer);
    else
        lexer->token.number.integer = integer_value(lexer, digits, base);
    return real ? KN_TOKEN_REAL : KN_TOKEN_INTEGER;
}

static bool is_in_line(ucs4_t character) {
    return character != 0 && !ends_line((int)character);
}

/* Strings only name dtypes and modes, so they have no escapes. */
static kn_token_kind read_string(kn_lexer *lexer) {
    int quote = peek(lexer, 0);
    skip(lexer, 1);
    while (peek(lexer, 0) != quote)
        if (peek(lexer, 0) == END_OF_TEXT || !skip_if(lexer, is_in_line))
            kn_raise_at(lexer->token.place, KERNA_ERROR_SYNTAX, "the string is never closed");
    skip(lexer, 1);
    return KN_TOKEN_STRING;
}

static _Noreturn void refuse_character(const kn_lexer *lexer) {
    int bytes;
    ucs4_t character = decode(lexer, &bytes);
    if (uc_is_graph(character))
        kn_raise_at(lexer->place, KERNA_ERROR_SYNTAX, "unexpected character '%.*s' (U+%04X)", bytes,
                    lexer->next, character);
    kn_raise_at(lexer->place, KERNA_ERROR_SYNTAX, "unexpected character U+%04X", character);
}

/* An operator may be doubled, as in **, and may then be followed by =, as in <= and **=. */
static size_t symbol_length(const kn_lexer *lexer) {
    int c = peek(lexer, 0);
    if (c == '.') return peek(lexer, 1) == '.' && peek(lexer, 2) == '.' ? 3 : 1;
    if (is_one_of(c, "()[],:;~")) return 1;
    if (!is_one_of(c, "+-*/%@&|^<>=!")) refuse_character(lexer);
    size_t length = peek(lexer, 1) == c && is_one_of(c, "*/<>&|") ? 2 : 1;
    return length + (peek(lexer, length) == '=');
}

static kn_token_kind read_symbol(kn_lexer *lexer) {
    int c = peek(lexer, 0);
    size_t length = symbol_length(lexer);
    memcpy(lexer->token.symbol, lexer->next, length);
    if (is_one_of(c, "([")) lexer->open_brackets++;
    if (is_one_of(c, ")]")) lexer->open_brackets--;
    if (lexer->open_brackets > KN_MAX_NESTING)
        kn_raise_at(lexer->place, KERNA_ERROR_LIMIT, "brackets pass the nesting limit of 1,000");
    skip(lexer, length);
    return KN_TOKEN_SYMBOL;
}

static kn_token_kind read_token(kn_lexer *lexer) {
    int c = peek(lexer, 0);
    if (c == END_OF_TEXT) return KN_TOKEN_END;
    if (ends_line(c)) {
        skip_line_end(lexer);
        return KN_TOKEN_NEWLINE;
    }
    if (is_letter(c) || (c >= ASCII_LIMIT && skip_if(lexer, uc_is_property_xid_start))) {
        skip_name(lexer);
        return KN_TOKEN_NAME;
    }
    if (is_digit(c) || (c == '.' && is_digit(peek(lexer, 1)))) return read_number(lexer);
    return c == '"' || c == '\'' ? read_string(lexer) : read_symbol(lexer);
}

void kn_lexer_advance(kn_lexer *lexer) {
    skip_blanks(lexer);
    lexer->token = (kn_token){.place = lexer->place, .start = lexer->next};
    lexer->token.kind = read_token(lexer);
    lexer->token.length = (size_t)(lexer->next - lexer->token.start);
}

void kn_lexer_start(kn_lexer *lexer, const char *text, size_t length, kn_arena *arena) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    *lexer = (kn_lexer){.next = text, .end = text + length, .place = {1, 1}, .arena = arena};
    if (length >= 3 && memcmp(text, byte_order_mark, 3) == 0) lexer->next += 3;
    kn_lexer_advance(lexer);
}

char *kn_normalize_name(const char *name, size_t *length) {
    return (char *)u8_normalize(UNINORM_NFKC, (const uint8_t *)name, *length, NULL, length);
}

const char *kn_lexer_name(const kn_lexer *lexer) {
    const kn_token *token = &lexer->token;
    /* Columns count characters, so a name is ASCII if it spans as many columns as bytes. */
    bool ascii = lexer->place.column - token->place.column == token->length;
    /* NFKC makes UTF-8 at most 11 times as long. Allocating first leaves nothing to free if that raises. */
    size_t length = token->length;
    char *name = KN_NEW(lexer->arena, char, (ascii ? 1 : 11) * length + 1);
    if (ascii) return memcpy(name, token->start, length);
    char *normal = kn_normalize_name(token->start, &length);
    if (!normal) kn_raise(KERNA_ERROR_MEMORY, "cannot allocate a name of %zu bytes", token->length);
    memcpy(name, normal, length);
    free(normal);
    return name;
}
