#include "syntax/quotes.h"

#include "support/printable.h"
#include "syntax/lexer.h"

#include <inttypes.h>

typedef struct statements {
    KN_LIST(const char *) texts;
    KN_LIST(kn_place) starts;
} statements;

static bool ends_statement(const kn_lexer *lexer) {
    kn_token_kind kind = lexer->token.kind;
    return kind == KN_TOKEN_END || kind == KN_TOKEN_NEWLINE || kn_lexer_at(lexer, ";");
}

/* Whatever lies between two tokens, such as a comment or the end of a line, becomes one space. */
static const char *quote_statement(kn_arena *arena, kn_lexer *lexer) {
    enum { MOST_BYTES = 100 };
    char kept[MOST_BYTES + 2]; /* one byte too many shows that it is cut short */
    size_t length = 0;
    uint32_t line = lexer->token.place.line;
    for (const char *end = lexer->token.start; !ends_statement(lexer); kn_lexer_advance(lexer)) {
        const kn_token *token = &lexer->token;
        if (token->start != end && length <= MOST_BYTES) kept[length++] = ' ';
        size_t taken = KN_MIN(token->length, MOST_BYTES + 1 - length);
        memcpy(kept + length, token->start, taken);
        length += taken;
        end = token->start + token->length;
    }
    kept[length] = '\0';
    return kn_arena_format(arena, "line %" PRIu32 ": %s", line, kn_printable(arena, kept, MOST_BYTES));
}

static statements split_text(kn_arena *arena, const char *text) {
    statements found = {0};
    kn_lexer lexer;
    kn_lexer_start(&lexer, text, strlen(text), arena);
    while (lexer.token.kind != KN_TOKEN_END) {
        if (ends_statement(&lexer)) {
            kn_lexer_advance(&lexer);
            continue;
        }
        KN_PUSH(arena, found.starts, lexer.token.place);
        KN_PUSH(arena, found.texts, quote_statement(arena, &lexer));
    }
    return found;
}

static bool precedes(kn_place a, kn_place b) {
    return a.line != b.line ? a.line < b.line : a.column < b.column;
}

static uint32_t statement_at(const statements *all, kn_place place) {
    size_t low = 0, high = all->starts.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (precedes(place, all->starts.items[middle]))
            high = middle;
        else
            low = middle;
    }
    return (uint32_t)low;
}

kn_quotes kn_quote_graph(kn_arena *arena, const kn_graph *graph) {
    bool is_parsed = kn_graph_node(graph, 0)->place.line > 0;
    statements all = split_text(arena, is_parsed && graph->source ? graph->source->text : graph->text);
    uint32_t *statement_of = KN_NEW(arena, uint32_t, graph->node_count);
    uint32_t printed = 0; /* print.c gives a statement to each node but a literal */
    for (size_t id = 0; id < graph->node_count; id++) {
        const kn_expr *node = kn_graph_node(graph, id);
        statement_of[id] = is_parsed ? statement_at(&all, node->place) : printed;
        printed += node->kind > KN_EXPR_NUMBER;
    }
    return (kn_quotes){all.texts.items, statement_of};
}
