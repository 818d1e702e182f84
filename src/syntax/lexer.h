/* Splits a program's text into Python's tokens. Indentation means nothing, so it makes none. */
#pragma once

#include "syntax/node.h"

typedef enum kn_token_kind {
    KN_TOKEN_END,
    KN_TOKEN_NEWLINE, /* outside brackets only */
    KN_TOKEN_NAME,
    KN_TOKEN_INTEGER,
    KN_TOKEN_REAL,
    KN_TOKEN_STRING,
    KN_TOKEN_SYMBOL
} kn_token_kind;

typedef struct kn_token {
    kn_token_kind kind;
    kn_place place;
    const char *start; /* in the text */
    size_t length;
    char symbol[4]; /* empty unless it is one */
    kn_number number;
} kn_token;

/* A copy reads ahead without moving the original. */
typedef struct kn_lexer {
    kn_token token;
    const char *next, *end;
    kn_place place; /* of `next` */
    int open_brackets;
    kn_arena *arena;
} kn_lexer;

/* Both leave the next token in `token`, or raise. */
void kn_lexer_start(kn_lexer *lexer, const char *text, size_t length, kn_arena *arena);
void kn_lexer_advance(kn_lexer *lexer);

static inline bool kn_lexer_at(const kn_lexer *lexer, const char *symbol) {
    return lexer->token.symbol[0] == symbol[0] && strcmp(lexer->token.symbol, symbol) == 0;
}

/* The present token's name, normalized, in the lexer's arena. */
const char *kn_lexer_name(const kn_lexer *lexer);
/* A name in NFKC, as Python reads it, without a NUL and with its new `length`. Free it. NULL on failure. */
char *kn_normalize_name(const char *name, size_t *length);
