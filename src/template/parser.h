/* Recursive descent over tokens. After an error the parser sees only the end, and makes no more
 * nodes, so its callers need not check each step. */
#ifndef SINEW_TEMPLATE_PARSER_H
#define SINEW_TEMPLATE_PARSER_H

#include "template/lexer.h"

typedef struct {
    Template *template;
    Error *error;
    const Lexeme *next, *end;
    size_t nesting, node_count;
    bool is_in_loop;
} Parser;

/* Nodes joined through `next`. A zeroed Chain is empty. */
typedef struct {
    Syntax *first, *last;
} Chain;

void chain_add(Chain *chain, Syntax *node);

/* A lasting copy of `node`. Its line is the current one, unless it has its own. */
Syntax *parser_node(Parser *parser, Syntax node);

const Lexeme *parser_peek(const Parser *parser, size_t ahead);

/* Whether a name or sign among these, which spaces divide, comes `ahead` tokens from now. */
bool parser_sees(const Parser *parser, size_t ahead, const char *words);
bool parser_accept(Parser *parser, const char *word);
void parser_expect(Parser *parser, const char *word);
Value parser_take(Parser *parser, LexemeKind kind, const char *wanted);

/* Latches an error that says what should have come next. */
Syntax *parser_reject(Parser *parser, const char *wanted);

/* After a success, the caller lowers `nesting` when it is done. */
bool parser_nest(Parser *parser);

/* Whether another item comes before `closing`, after taking the comma or the closing. */
bool parser_has_item(Parser *parser, const Chain *items, const char *closing);

typedef Syntax *Rule(Parser *parser);

Syntax *parse_expression(Parser *parser);

/* An expression without an inline `if`. */
Syntax *parse_disjunction(Parser *parser);

/* One item, or a tuple of several without brackets. */
Syntax *parse_sequence(Parser *parser, Rule *item);

/* From a filter's name to the end of its arguments. */
Syntax *parse_filter(Parser *parser, Syntax *subject);

#endif
