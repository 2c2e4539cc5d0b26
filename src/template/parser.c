#include "template/parser.h"

#include <stdarg.h>
#include <stdio.h>

#include "template/strings.h"

bool syntax_fail(const Template *template, Error *error, sinew_status status, unsigned line,
                 const char *format, ...)
{
    char cause[300];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return fail(error, status, "%s, line %u: %s", template->name, line, cause);
}

void chain_add(Chain *chain, Syntax *node)
{
    if (chain->last)
        chain->last->next = node;
    else
        chain->first = node;
    chain->last = node;
}

Syntax *parser_node(Parser *parser, Syntax node)
{
    if (node.line == 0)
        node.line = parser->next->line;
    for (size_t i = 0; i < PART_COUNT; i++)
        for (const Syntax *part = node.parts[i]; part; part = part->next)
            if (part->height >= node.height)
                node.height = part->height + 1;
    if (node.height > MAX_HEIGHT)
        syntax_fail(parser->template, parser->error, SINEW_UNSUPPORTED, node.line,
                    "operations nest over %d deep", MAX_HEIGHT);
    if (++parser->node_count > MAX_NODES)
        syntax_fail(parser->template, parser->error, SINEW_UNSUPPORTED, node.line,
                    "the template has over %d names, values and operations", MAX_NODES);
    if (failed(parser->error))
        return NULL;

    Syntax *copy = region_allocate(&parser->template->region, 1, sizeof *copy, parser->error);
    if (copy)
        *copy = node;
    return copy;
}

const Lexeme *parser_peek(const Parser *parser, size_t ahead)
{
    bool is_over = failed(parser->error) || ahead > (size_t)(parser->end - parser->next);
    return is_over ? parser->end : parser->next + ahead;
}

bool parser_sees(const Parser *parser, size_t ahead, const char *words)
{
    const Lexeme *lexeme = parser_peek(parser, ahead);
    return (lexeme->kind == LEXEME_NAME || lexeme->kind == LEXEME_SIGN) &&
           is_one_of(lexeme->value, words);
}

bool parser_accept(Parser *parser, const char *word)
{
    bool is_next = parser_sees(parser, 0, word);
    parser->next += is_next;
    return is_next;
}

Syntax *parser_reject(Parser *parser, const char *wanted)
{
    const Lexeme *found = parser_peek(parser, 0);
    if (found->kind == LEXEME_END || found->kind == LEXEME_LITERAL)
        syntax_fail(parser->template, parser->error, SINEW_BAD_FILE, found->line,
                    "expected %s, but found %s", wanted,
                    found->kind == LEXEME_END ? "the end of the template" : "a literal");
    else
        syntax_fail(parser->template, parser->error, SINEW_BAD_FILE, found->line,
                    "expected %s, but found \"%.*s\"", wanted, QUOTED(found->value));
    return NULL;
}

void parser_expect(Parser *parser, const char *word)
{
    if (parser_accept(parser, word))
        return;

    char wanted[32];
    snprintf(wanted, sizeof wanted, "\"%s\"", word);
    parser_reject(parser, wanted);
}

Value parser_take(Parser *parser, LexemeKind kind, const char *wanted)
{
    if (parser_peek(parser, 0)->kind == kind)
        return parser->next++->value;

    parser_reject(parser, wanted);
    return of_text("");
}

bool parser_nest(Parser *parser)
{
    if (parser->nesting >= MAX_NESTING)
        syntax_fail(parser->template, parser->error, SINEW_UNSUPPORTED, parser->next->line,
                    "brackets or blocks nest over %d deep", MAX_NESTING);
    if (failed(parser->error))
        return false;

    parser->nesting++;
    return true;
}

bool parser_has_item(Parser *parser, const Chain *items, const char *closing)
{
    if (items->first && !parser_accept(parser, ",")) {
        parser_expect(parser, closing);
        return false;
    }
    return !parser_accept(parser, closing) && !failed(parser->error);
}
