/* Builds a tokenizer from SentencePiece's own file, a tokenizer.model or a spiece.model. */
#include <stdlib.h>

#include "base/bits.h"
#include "format/protobuf.h"
#include "text/added_json.h"
#include "text/pieces.h"
#include "text/pipeline.h"

/* The numbers of the fields that matter, by message. */
enum {
    MODEL_PIECE = 1,
    MODEL_TRAINER = 2,
    MODEL_NORMALIZER = 3,
    MODEL_DENORMALIZER = 5,

    PIECE_TEXT = 1,
    PIECE_SCORE = 2,
    PIECE_TYPE = 3,

    TRAINER_ALGORITHM = 3,
    TRAINER_MARKS_ENDS = 24,
    TRAINER_START = 46,
    TRAINER_END = 47,

    NORMALIZER_TABLE = 2,
    NORMALIZER_PREPENDS = 3,
    NORMALIZER_SQUEEZES = 4,
    NORMALIZER_MARKS = 5
};

enum {
    ALGORITHM_UNIGRAM = 1,
    ALGORITHM_BPE = 2
};

/* Its texts live in the file. */
typedef struct {
    const char *path;
    Json settings;
    Error *error;

    ProtobufBytes trainer, normalizer, denormalizer;
    Piece *pieces;
    size_t count, capacity, bytes;
    bool is_unigram;
    bool is_t5; /* by its settings, so that transformers would run it in `tokenizers` */
} Source;

/* All that is known of a field that the message lacks is the fallback. */
static ProtobufCursor find_field(ProtobufBytes message, uint64_t number, uint64_t fallback)
{
    ProtobufCursor found = {.value = fallback, .content = {(const uint8_t *)"", 0}};
    for (ProtobufCursor field = {.rest = message}; protobuf_next(&field);)
        if (field.number == number)
            found = field;
    return found;
}

static Text find_text(ProtobufBytes message, uint64_t number, const char *fallback)
{
    ProtobufBytes content = find_field(message, number, 0).content;
    return content.size > 0 ? (Text){(const char *)content.bytes, content.size} : text_of(fallback);
}

static bool is_whole(ProtobufBytes message)
{
    ProtobufCursor field = {.rest = message};
    while (protobuf_next(&field))
        continue;
    return !field.is_damaged;
}

static bool append_piece(Source *source, Text text, float score, TokenType type)
{
    if (source->count == MAX_ID)
        return fail(source->error, SINEW_UNSUPPORTED, "%s has more than the limit of %d tokens",
                    source->path, MAX_ID);

    Piece *pieces =
        grow(source->pieces, &source->capacity, source->count + 1, sizeof(Piece), source->error);
    if (!pieces)
        return false;

    source->pieces = pieces;
    source->pieces[source->count] = (Piece){text, (int32_t)source->count, score, type};
    source->count++;
    source->bytes += text.length;
    return true;
}

static bool add_piece(Source *source, ProtobufBytes message)
{
    uint64_t type = find_field(message, PIECE_TYPE, TOKEN_NORMAL).value;
    float score = float_from_bits((uint32_t)find_field(message, PIECE_SCORE, 0).value);
    return is_whole(message) && type >= TOKEN_NORMAL && type <= TOKEN_BYTE &&
           append_piece(source, find_text(message, PIECE_TEXT, ""), score, (TokenType)type);
}

static bool read_source(Source *source, ProtobufBytes file)
{
    ProtobufCursor field = {.rest = file};
    while (protobuf_next(&field)) {
        if (field.number == MODEL_PIECE)
            field.is_damaged = !add_piece(source, field.content);
        else if (field.number == MODEL_TRAINER)
            source->trainer = field.content;
        else if (field.number == MODEL_NORMALIZER)
            source->normalizer = field.content;
        else if (field.number == MODEL_DENORMALIZER)
            source->denormalizer = field.content;
    }

    /* The settings come last, so a file that was cut between two fields lacks them. */
    return (!field.is_damaged && source->count > 0 && source->trainer.bytes &&
            source->normalizer.bytes && is_whole(source->trainer) &&
            is_whole(source->normalizer)) ||
           fail(source->error, SINEW_BAD_FILE,
                "%s is not a whole SentencePiece model; if there is a tokenizer.json, use that",
                source->path);
}

static bool refuse_option(const Source *source, const char *option)
{
    return fail(source->error, SINEW_UNSUPPORTED, "%s has %s, which sinew does not support",
                source->path, option);
}

static bool check_options(Source *source)
{
    uint64_t algorithm = find_field(source->trainer, TRAINER_ALGORITHM, ALGORITHM_UNIGRAM).value;
    if (algorithm != ALGORITHM_BPE && algorithm != ALGORITHM_UNIGRAM)
        return refuse_option(source, "a word or character model");

    source->is_unigram = algorithm == ALGORITHM_UNIGRAM;
    source->is_t5 = source->is_unigram && names_class(source->settings, "T5Tokenizer");
    Json class = json_field(source->settings, "tokenizer_class");
    if (source->is_unigram && class.value && !source->is_t5)
        return json_refuse(class, SINEW_UNSUPPORTED,
                           "a unigram model of any class but T5Tokenizer needs its tokenizer.json");

    /* Such a piece would be spared by the map, and would compete for a unigram model's score. */
    bool has_map = find_text(source->normalizer, NORMALIZER_TABLE, "").length > 0;
    for (size_t i = 0; i < source->count && (has_map || source->is_unigram); i++)
        if (source->pieces[i].type == TOKEN_USER_DEFINED)
            return refuse_option(source, "user-defined pieces in a unigram model or with a "
                                         "precompiled_charsmap");

    if (find_text(source->denormalizer, NORMALIZER_TABLE, "").length > 0)
        return refuse_option(source, "a denormalizer_spec");
    if (find_field(source->trainer, TRAINER_MARKS_ENDS, false).value)
        return refuse_option(source, "treat_whitespace_as_suffix");
    return find_field(source->normalizer, NORMALIZER_MARKS, true).value ||
           refuse_option(source, "escape_whitespaces off");
}

/* T5's tokens for masked spans follow the file's, the last one first. */
static bool add_sentinels(Tokenizer *tokenizer, Source *source)
{
    Json count = json_field(source->settings, "extra_ids");
    for (int64_t i = json_integer(count, 100, 0, 10000); i > 0 && !failed(source->error); i--) {
        char *text = region_format(&tokenizer->region, source->error, "<extra_id_%d>", (int)i - 1);
        if (text)
            append_piece(source, text_of(text), 0, TOKEN_CONTROL);
    }
    return !failed(source->error);
}

static bool load_normalizer(Tokenizer *tokenizer, Source *source)
{
    CharacterMap *map = &tokenizer->normalizer.map;
    if (!character_map_create(map, find_text(source->normalizer, NORMALIZER_TABLE, ""),
                              source->path, &tokenizer->region, source->error))
        return false;

    if (source->is_t5) {
        map->by_graphemes = tokenizer->drops_first_space = true;
        splitter_follow_t5(&tokenizer->splitter);
        return add_sentinels(tokenizer, source);
    }

    bool prepends = find_field(source->normalizer, NORMALIZER_PREPENDS, true).value &&
                    json_flag(json_field(source->settings, "add_prefix_space"), true);

    /* Without `legacy`, transformers puts no mark after a special token. */
    bool is_legacy = json_flag(json_field(source->settings, "legacy"), true);
    tokenizer->normalizer.spacing = (Spacing){
        .marks = true,
        .prepends = prepends && is_legacy,
        .squeezes = find_field(source->normalizer, NORMALIZER_SQUEEZES, true).value,
    };
    tokenizer->splitter = (Splitter){
        .count = 1, .marks_spaces = prepends && !is_legacy, .prefixing = PREFIX_AT_START};
    tokenizer->drops_first_space = prepends;
    return !failed(source->error);
}

static bool load_vocabulary(Tokenizer *tokenizer, const Source *source)
{
    Vocabulary *vocabulary = &tokenizer->model.vocabulary;
    if (!vocabulary_create(vocabulary, source->count, source->bytes, &tokenizer->region,
                           source->error))
        return false;

    for (const Piece *piece = source->pieces; piece < source->pieces + source->count; piece++)
        if (!vocabulary_add(vocabulary, piece->text, piece->id))
            return fail(source->error, SINEW_BAD_FILE, "%s: token %d repeats an earlier one",
                        source->path, (int)piece->id);
    return true;
}

static void add_pieces(AddedTokens *added, const Source *source, TokenType type)
{
    /* SentencePiece looks for user-defined pieces once the spaces are marks. */
    bool is_special = type != TOKEN_USER_DEFINED;
    AddedToken token = {
        .is_special = is_special, .is_normalized = !is_special, .is_in_normal_form = true};

    for (const Piece *piece = source->pieces; piece < source->pieces + source->count; piece++) {
        token.text = piece->text;
        if (piece->type == type && !vocabulary_find(&added->spellings, token.text, &token.id)) {
            token.id = piece->id;
            added_tokens_add(added, token);
        }
    }
}

static bool load_added(Tokenizer *tokenizer, const Source *source)
{
    Json table = json_field(source->settings, "added_tokens_decoder");
    AddedTotals totals = added_table_totals(table);
    for (const Piece *piece = source->pieces; piece < source->pieces + source->count; piece++) {
        bool is_added = piece->type >= TOKEN_UNKNOWN && piece->type <= TOKEN_USER_DEFINED;
        totals.count += is_added;
        totals.bytes += is_added ? piece->text.length : 0;
    }

    AddedTokens *added = &tokenizer->added;
    if (!added_tokens_create(added, totals.count, totals.bytes, &tokenizer->region, source->error))
        return false;

    /* The table comes before the control pieces, as only it tells which of them strip spaces. */
    add_pieces(added, source, TOKEN_USER_DEFINED);
    added_table_load(added, table, &tokenizer->model.vocabulary);
    add_pieces(added, source, TOKEN_CONTROL);
    add_pieces(added, source, TOKEN_UNKNOWN);
    return !failed(source->error);
}

static void frame_with(Tokenizer *tokenizer, Text spelling)
{
    Framing *framing = &tokenizer->framing;
    if (vocabulary_find(&tokenizer->added.spellings, spelling, &framing->ids[framing->count]))
        framing->count++;
}

static bool load_framing(Tokenizer *tokenizer, const Source *source)
{
    if (json_flag(json_field(source->settings, "add_bos_token"), true) && !source->is_t5)
        frame_with(tokenizer, find_text(source->trainer, TRAINER_START, "<s>"));

    /* A unigram model that has no opening piece is T5's, whose texts are closed instead. */
    tokenizer->framing.leading = tokenizer->framing.count;
    bool closes = source->is_unigram && tokenizer->framing.count == 0;
    if (json_flag(json_field(source->settings, "add_eos_token"), closes) || source->is_t5)
        frame_with(tokenizer, find_text(source->trainer, TRAINER_END, "</s>"));
    return !failed(source->error);
}

static bool load_model(Tokenizer *tokenizer, const Source *source)
{
    TokenModel *model = &tokenizer->model;
    Region *region = &tokenizer->region;
    if (source->is_unigram)
        return unigram_from_pieces(model, source->pieces, source->count, source->is_t5,
                                   source->path, region, source->error);
    return bpe_from_pieces(model, source->pieces, source->count, source->path, region,
                           source->error);
}

static bool load_stages(Tokenizer *tokenizer, Source *source, ProtobufBytes file)
{
    if (!read_source(source, file) || !check_options(source) ||
        !load_normalizer(tokenizer, source) || !load_vocabulary(tokenizer, source) ||
        !load_model(tokenizer, source) || !load_added(tokenizer, source) ||
        !load_framing(tokenizer, source) ||
        !tokenizer_finish(tokenizer, source->path, source->error))
        return false;

    /* SentencePiece itself never finds a control piece in a text, but transformers does. */
    if (!source->settings.value)
        tokenizer->added.raw.count = 0;
    return true;
}

Tokenizer *tokenizer_from_sentencepiece_bytes(const uint8_t *bytes, size_t size, const char *name,
                                              Json settings, Error *error)
{
    settings.error = error;
    Source source = {.path = name, .settings = settings, .error = error};
    Tokenizer *tokenizer = allocate(1, sizeof *tokenizer, error);
    if (tokenizer && !load_stages(tokenizer, &source, (ProtobufBytes){bytes, size})) {
        tokenizer_free(tokenizer);
        tokenizer = NULL;
    }

    free(source.pieces);
    return tokenizer;
}

Tokenizer *tokenizer_from_sentencepiece(const char *path, Json settings)
{
    MappedFile file;
    if (!map_vocabulary_file(&file, path, settings.error))
        return NULL;

    Tokenizer *tokenizer =
        tokenizer_from_sentencepiece_bytes(file.bytes, file.size, path, settings, settings.error);
    file_unmap(&file);
    return tokenizer;
}
