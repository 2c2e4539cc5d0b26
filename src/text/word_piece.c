#include "text/word_piece.h"

#include "base/sizes.h"
#include "text/fields.h"

enum {
    USUAL_MAX_CHARACTERS = 100
};

bool word_piece_finish(TokenModel *model, Text unknown)
{
    model->kind = MODEL_WORD_PIECE;
    model->has_characters = true;
    model->continuation = text_of("##");
    model->max_characters = USUAL_MAX_CHARACTERS;
    model->joins_punctuation = true;
    return vocabulary_find(&model->vocabulary, unknown, &model->unknown_id);
}

bool word_piece_load(TokenModel *model, Json json, Region *region)
{
    Json unknown = json_required(json, "unk_token");
    if (!load_vocabulary_table(&model->vocabulary, json_required(json, "vocab"), region))
        return false;
    if (!word_piece_finish(model, field_text(unknown)))
        return json_refuse(unknown, SINEW_BAD_FILE, "the vocabulary lacks that token");

    Text prefix = field_text(json_required(json, "continuing_subword_prefix"));
    const char *copy = region_format(region, json.error, "%s", prefix.bytes);
    model->continuation = text_of(copy ? copy : "");
    model->max_characters = json_size(json_required(json, "max_input_chars_per_word"), 1);
    return !failed(json.error);
}

/* Returns where the longest token from `start` ends, which is `start` if there is none. */
static size_t longest_piece(const TokenModel *model, char *spelling, Text word, size_t start,
                            int32_t *id)
{
    size_t prefix = start > 0 ? model->continuation.length : 0;
    if (prefix > model->vocabulary.longest)
        return start;

    size_t room = smaller(word.length - start, model->vocabulary.longest - prefix);
    memcpy(spelling, model->continuation.bytes, prefix);
    memcpy(spelling + prefix, word.bytes + start, room);

    size_t found = start;
    Lookup lookup = {0};
    for (size_t end = start; end < start + room;) {
        text_next(word, &end);
        Text piece = {spelling, prefix + end - start};
        if (end <= start + room && vocabulary_find_longer(&model->vocabulary, piece, &lookup, id))
            found = end;
    }
    return found;
}

size_t word_piece_encode(const TokenModel *model, char *spelling, Text word, int32_t *ids)
{
    size_t characters = 0;
    for (size_t offset = 0; offset < word.length; text_next(word, &offset))
        characters++;

    size_t count = 0;
    bool is_known = characters <= model->max_characters;
    for (size_t start = 0, end; is_known && start < word.length; start = end) {
        end = longest_piece(model, spelling, word, start, &ids[count++]);
        is_known = end > start;
    }
    if (is_known)
        return count;

    ids[0] = model->unknown_id;
    return 1;
}
