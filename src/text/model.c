#include "text/model.h"

#include <stdio.h>

#include "text/bpe.h"
#include "text/fields.h"
#include "text/unigram.h"
#include "text/word_piece.h"

/* Old files, such as GPT-2's, T5's and BERT's, name no type. */
static const char *type_of(Json json)
{
    bool is_listed = json_object_is_type(json_field(json, "vocab").value, json_type_array);
    const char *likely = json_has(json, "merges") ? "BPE" : is_listed ? "Unigram" : "WordPiece";
    return json_text(json_field(json, "type"), likely);
}

bool token_model_load(TokenModel *model, Json json, Region *region)
{
    const char *type = type_of(json);
    if (strcmp(type, "BPE") == 0)
        return bpe_load(model, json, region);
    if (!model->has_characters)
        return fail(json.error, SINEW_UNSUPPORTED,
                    "%s has a %.100s model, but sinew supports only BPE after ByteLevel", json.file,
                    type);

    if (strcmp(type, "Unigram") == 0)
        return unigram_load(model, json, region);
    if (strcmp(type, "WordPiece") == 0)
        return word_piece_load(model, json, region);
    return field_refuse_type(json, "BPE, Unigram and WordPiece");
}

bool load_vocabulary_table(Vocabulary *vocabulary, Json table, Region *region)
{
    size_t count = 0;
    size_t bytes = 0;
    for (JsonCursor cursor = json_fields(table); json_next(&cursor);) {
        count++;
        bytes += strlen(cursor.field.key);
    }
    if (!vocabulary_create(vocabulary, count, bytes, region, table.error))
        return false;

    for (JsonCursor cursor = json_fields(table); json_next(&cursor);)
        vocabulary_add(vocabulary, text_of(cursor.field.key), field_id(cursor.field));
    return !failed(table.error);
}

bool check_sought_length(size_t length, const char *file, Error *error)
{
    return length <= MAX_SOUGHT_BYTES ||
           fail(error, SINEW_UNSUPPORTED, "%s has a token of %zu bytes, but the limit is %d", file,
                length, MAX_SOUGHT_BYTES);
}

static int32_t find_byte(const TokenModel *model, const Vocabulary *others, uint8_t byte)
{
    char room[BYTE_TOKEN_LENGTH + 1];
    snprintf(room, sizeof room, "<0x%02X>", (unsigned)byte);
    Text spelling =
        model->has_characters ? text_of(room) : alphabet_spell((Text){(char *)&byte, 1}, room);

    int32_t id;
    bool is_found = vocabulary_find(&model->vocabulary, spelling, &id) ||
                    (others && vocabulary_find(others, spelling, &id));
    return is_found ? id : NO_ID;
}

void token_model_find_bytes(TokenModel *model, const Vocabulary *others)
{
    bool has_bytes = model->byte_fallback || !model->has_characters;
    for (size_t value = 0; value < BYTE_VALUES; value++)
        model->byte_ids[value] = has_bytes ? find_byte(model, others, (uint8_t)value) : NO_ID;
}

bool token_model_scratch_create(TokenModelScratch *scratch, const TokenModel *model,
                                size_t max_word_bytes, Buffers *buffers, Error *error)
{
    scratch->spelling = buffers_add(buffers, model->vocabulary.longest, MAX_BYTE_SPELLING, error);
    if (model->kind == MODEL_BPE)
        merge_scratch_create(&scratch->merging, max_word_bytes, buffers, error);
    if (model->kind == MODEL_UNIGRAM)
        scratch->paths = buffers_add(buffers, max_word_bytes + 1, sizeof(BestPath), error);
    return !failed(error);
}

size_t token_model_encode(const TokenModel *model, const TokenModelScratch *scratch, Text word,
                          int32_t *ids)
{
    switch (model->kind) {
    case MODEL_UNIGRAM:
        return unigram_encode(model, scratch->paths, word, ids);
    case MODEL_WORD_PIECE:
        return word_piece_encode(model, scratch->spelling, word, ids);
    default:
        return bpe_encode(model, scratch, word, ids);
    }
}
