/* Builds a tokenizer straight from the lists in a GGUF file. */
#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "text/families.h"
#include "text/pieces.h"
#include "text/pipeline.h"

/* Walks the tokens that are in use. */
typedef struct {
    const uint8_t *next_text, *next_type;
    size_t count, taken;

    Text text;
    int32_t id;
    int64_t type;
    bool is_added;
} TokenCursor;

static Text next_text(const uint8_t **item)
{
    Text text;
    text.bytes = gguf_next_string(item, &text.length);
    return text;
}

/* Older converters call the rows that pad an embedding table user-defined. */
static bool is_padding(const TokenCursor *token)
{
    char name[32];
    snprintf(name, sizeof name, "[PAD%d]", (int)token->id);
    return texts_equal(token->text, text_of(name));
}

static bool next_token(TokenCursor *token)
{
    while (token->taken < token->count) {
        token->id = (int32_t)token->taken++;
        token->text = next_text(&token->next_text);
        token->type = gguf_next_integer(&token->next_type, GGUF_I32);
        token->is_added = token->type >= TOKEN_UNKNOWN && token->type <= TOKEN_USER_DEFINED;

        if (token->type != TOKEN_UNUSED && token->text.length > 0 &&
            !(token->type == TOKEN_USER_DEFINED && is_padding(token)))
            return true;
    }
    return false;
}

static bool reserve_tokens(Tokenizer *tokenizer, TokenCursor token, const char *path, Error *error)
{
    struct {
        size_t count, bytes;
    } totals[2] = {{0}};

    while (next_token(&token)) {
        if (token.type < TOKEN_NORMAL || token.type > TOKEN_BYTE)
            return fail(error, SINEW_BAD_FILE, "%s: token %d has the unknown type %d", path,
                        (int)token.id, (int)token.type);
        if (token.is_added && text_valid_length(token.text) < token.text.length)
            return fail(error, SINEW_BAD_FILE, "%s: token %d is not valid UTF-8", path,
                        (int)token.id);
        totals[token.is_added].count++;
        totals[token.is_added].bytes += token.text.length;
    }

    Region *region = &tokenizer->region;
    return vocabulary_create(&tokenizer->model.vocabulary, totals[0].count, totals[0].bytes, region,
                             error) &&
           added_tokens_create(&tokenizer->added, totals[1].count, totals[1].bytes, region, error);
}

/* The converter makes these user-defined so that llama.cpp shows them, but text must not spell
 * them. */
static bool is_gemma4_marker(Text text)
{
    static const char *const markers[] = {"<|channel>",      "<channel|>", "<|tool_call>",
                                          "<tool_call|>",    "<|\"|>",     "<|tool_response>",
                                          "<tool_response|>"};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (texts_equal(text, text_of(markers[i])))
            return true;
    return false;
}

/* Added tokens stay out of the model, which could otherwise find a special one in typed text. */
static bool load_tokens(Tokenizer *tokenizer, const Gguf *file, TokenCursor *first, Error *error)
{
    const GgufValue *texts = gguf_list(file, "tokenizer.ggml.tokens", GGUF_STRING, error);
    const GgufValue *types = gguf_list(file, "tokenizer.ggml.token_type", GGUF_I32, error);
    if (!texts || !types)
        return false;
    if (texts->count != types->count)
        return fail(error, SINEW_BAD_FILE, "%s has %zu tokens, but %zu token types",
                    file->set.source, texts->count, types->count);
    if (texts->count == 0 || texts->count > MAX_ID)
        return fail(error, SINEW_BAD_FILE, "%s has %zu tokens, but must have from 1 to %d",
                    file->set.source, texts->count, MAX_ID);

    TokenCursor token = {texts->items, types->items, .count = texts->count};
    *first = token;
    if (!reserve_tokens(tokenizer, token, file->set.source, error))
        return false;

    while (next_token(&token)) {
        bool is_special = token.type != TOKEN_USER_DEFINED || is_gemma4_marker(token.text);
        if (token.is_added)
            added_tokens_add(&tokenizer->added,
                             (AddedToken){token.text, token.id, .is_special = is_special});
        else
            vocabulary_add(&tokenizer->model.vocabulary, token.text, token.id);
    }
    return true;
}

static bool load_merges(Tokenizer *tokenizer, const Gguf *file, Error *error)
{
    const GgufValue *lines = gguf_list(file, "tokenizer.ggml.merges", GGUF_STRING, error);
    BpeBuilder builder = {.bpe = &tokenizer->model, .others = &tokenizer->added.spellings};
    if (!lines || !bpe_start(&builder, lines->count, &tokenizer->region, error))
        return false;

    const uint8_t *item = lines->items;
    for (size_t i = 0; i < lines->count; i++) {
        Text line = next_text(&item);
        const char *fault = bpe_add_line(&builder, line);
        if (fault)
            return fail(error, SINEW_BAD_FILE, "%s: merge %zu is \"%.*s\", but %s",
                        file->set.source, i, (int)smaller(line.length, 200), line.bytes, fault);
    }
    return true;
}

static bool load_scores(Tokenizer *tokenizer, const Gguf *file, TokenCursor token, Error *error)
{
    const GgufValue *scores = gguf_list(file, "tokenizer.ggml.scores", GGUF_F32, error);
    if (!scores)
        return false;
    if (scores->count != token.count)
        return fail(error, SINEW_BAD_FILE, "%s has %zu tokens, but %zu scores", file->set.source,
                    token.count, scores->count);

    Piece *pieces = allocate(token.count, sizeof *pieces, error);
    size_t count = 0;
    for (; pieces && next_token(&token); count++) {
        pieces[count] = (Piece){token.text, token.id, .type = (TokenType)token.type};
        memcpy(&pieces[count].score, scores->items + (size_t)token.id * sizeof(float),
               sizeof(float));
    }

    bool loaded = pieces && bpe_from_pieces(&tokenizer->model, pieces, count, file->set.source,
                                            &tokenizer->region, error);
    free(pieces);
    return loaded;
}

static void frame_with(Tokenizer *tokenizer, Json id)
{
    Framing *framing = &tokenizer->framing;
    framing->ids[framing->count] = field_id(id);
    if (!tokenizer_spelling(tokenizer, framing->ids[framing->count++]))
        json_refuse(id, SINEW_BAD_FILE, "no token has that id");
}

static bool load_framing(Tokenizer *tokenizer, Json settings, bool adds_start)
{
    const char *start = "tokenizer.ggml.bos_token_id";
    bool is_usual = adds_start && json_field(settings, start).value;
    if (json_flag(json_field(settings, "tokenizer.ggml.add_bos_token"), is_usual))
        frame_with(tokenizer, json_required(settings, start));

    tokenizer->framing.leading = tokenizer->framing.count;
    if (json_flag(json_field(settings, "tokenizer.ggml.add_eos_token"), false))
        frame_with(tokenizer, json_required(settings, "tokenizer.ggml.eos_token_id"));
    return !failed(settings.error);
}

/* Qwen1.5 was converted before files named their split, but its architecture has only the one. */
static Json split_name(Json settings)
{
    Json name = json_field(settings, "tokenizer.ggml.pre");
    Json architecture = json_field(settings, "general.architecture");
    return !name.value && texts_equal(text_of(json_text(architecture, "")), text_of("qwen2"))
               ? architecture
               : name;
}

void tokenizer_follow_family(Tokenizer *tokenizer, const Family *family, const char *file,
                             Error *error)
{
    tokenizer->model.ignore_merges = family->ignore_merges;
    tokenizer->normalizer = (Normalizer){.has_form = family->composes, .compose = true};

    Splitter *splitter = &tokenizer->splitter;
    for (size_t i = 0; i < COUNT_OF(family->patterns) && family->patterns[i]; i++)
        splitter->rules[splitter->count++].pattern =
            pattern_compile(text_of(family->patterns[i]), file, error);
}

static bool load_family(Tokenizer *tokenizer, Json settings, const Family *family)
{
    tokenizer_follow_family(tokenizer, family, settings.file, settings.error);
    Json prefix = json_field(settings, "tokenizer.ggml.add_space_prefix");
    if (json_flag(prefix, false))
        json_refuse(prefix, SINEW_UNSUPPORTED, "no tokenizer of this kind has that");
    return !failed(settings.error);
}

static bool load_byte_level(Tokenizer *tokenizer, const Gguf *file, Json settings)
{
    Error *error = settings.error;
    TokenCursor tokens;
    const Family *family = family_find(split_name(settings));
    return family && load_family(tokenizer, settings, family) &&
           load_tokens(tokenizer, file, &tokens, error) && load_merges(tokenizer, file, error) &&
           tokenizer_finish(tokenizer, settings.file, error) &&
           load_framing(tokenizer, settings, family->adds_start);
}

static void spell_in_pieces(Tokenizer *tokenizer, bool prepends)
{
    tokenizer->normalizer.spacing = (Spacing){.marks = true, .prepends = prepends};
    tokenizer->drops_first_space = prepends;
    tokenizer->splitter.count = 1;
}

static bool load_sentencepiece(Tokenizer *tokenizer, const Gguf *file, Json settings)
{
    Error *error = settings.error;
    bool prepends = json_flag(json_field(settings, "tokenizer.ggml.add_space_prefix"), true);
    spell_in_pieces(tokenizer, prepends);

    /* The file cannot say that Nanbeige's tokenizer puts no mark after a special token. */
    const char *architecture = json_text(json_field(settings, "general.architecture"), "");
    if (prepends && strcmp(architecture, "nanbeige") == 0) {
        tokenizer->normalizer.spacing.prepends = false;
        tokenizer->splitter =
            (Splitter){.count = 1, .marks_spaces = true, .prefixing = PREFIX_AT_START};
    }

    TokenCursor tokens;
    return load_tokens(tokenizer, file, &tokens, error) &&
           load_scores(tokenizer, file, tokens, error) &&
           tokenizer_finish(tokenizer, settings.file, error) &&
           load_framing(tokenizer, settings, true);
}

/* SentencePiece's spelling, but with merges in place of scores. */
static bool load_gemma4(Tokenizer *tokenizer, const Gguf *file, Json settings)
{
    Error *error = settings.error;
    bool prepends = json_flag(json_field(settings, "tokenizer.ggml.add_space_prefix"), false);
    spell_in_pieces(tokenizer, prepends);
    tokenizer->model.has_characters = true;
    tokenizer->model.byte_fallback = true;

    TokenCursor tokens;
    return load_tokens(tokenizer, file, &tokens, error) && load_merges(tokenizer, file, error) &&
           tokenizer_finish(tokenizer, settings.file, error) &&
           load_framing(tokenizer, settings, true);
}

typedef bool Loader(Tokenizer *tokenizer, const Gguf *file, Json settings);

static Loader *find_loader(Json model)
{
    const char *name = json_text(model, "");
    if (strcmp(name, "gpt2") == 0)
        return load_byte_level;
    if (strcmp(name, "gemma4") == 0)
        return load_gemma4;
    if (strcmp(name, "llama") != 0)
        json_refuse(model, SINEW_UNSUPPORTED,
                    "sinew supports only gpt2, llama and gemma4, which are kinds of BPE");
    return load_sentencepiece;
}

Tokenizer *tokenizer_from_gguf(const Gguf *file, Error *error)
{
    Json settings = gguf_settings(file, error);
    Loader *load = find_loader(json_required(settings, "tokenizer.ggml.model"));
    Tokenizer *tokenizer = failed(error) ? NULL : allocate(1, sizeof *tokenizer, error);
    bool loaded = tokenizer && load(tokenizer, file, settings);

    /* Nothing reads the lists again, and they take megabytes. */
    file_release_pages(&file->file);
    if (loaded)
        return tokenizer;

    tokenizer_free(tokenizer);
    return NULL;
}
