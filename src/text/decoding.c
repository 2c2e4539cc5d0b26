#include "text/decoding.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "text/fields.h"
#include "text/spacing.h"

static bool load_strip(Json step)
{
    field_expect(json_required(step, "content"), " ");
    json_integer(json_field(step, "stop"), 0, 0, 0);
    return json_integer(json_field(step, "start"), 0, 0, 1) == 1;
}

static bool load_steps(const Steps *steps)
{
    bool drops_first_space = false;
    bool is_fused = false;
    for (const Json *step = steps->items; step < steps->items + steps->count; step++) {
        if (field_has_type(*step, "Replace")) {
            field_expect_replacement(*step, MARK, " ");
        } else if (field_has_type(*step, "Metaspace")) {
            drops_first_space = field_prefixing(*step) != PREFIX_NEVER;
        } else if (field_has_type(*step, "Fuse")) {
            is_fused = true;
        } else if (is_fused && field_has_type(*step, "Strip")) {
            drops_first_space = load_strip(*step);
        } else if (!field_has_type(*step, "ByteFallback")) {
            field_refuse_type(*step, "ByteFallback, Fuse, Metaspace, Replace, Sequence and a Strip "
                                     "after Fuse (without a ByteLevel pre-tokenizer)");
        }
    }
    return drops_first_space;
}

static bool load_word_piece(Json step, TokenModel *model)
{
    if (step.value && !field_has_type(step, "WordPiece"))
        return field_refuse_type(step, "WordPiece, as its model has");

    if (step.value)
        field_expect(json_required(step, "prefix"), model->continuation.bytes);
    model->joins_punctuation = json_flag(json_field(step, "cleanup"), true);
    return !failed(step.error);
}

bool decoding_load(bool *drops_first_space, Json stage, TokenModel *model)
{
    *drops_first_space = true;
    if (model->kind == MODEL_WORD_PIECE)
        return load_word_piece(stage, model);

    Steps steps = field_steps(stage, "decoders");
    *drops_first_space = model->has_characters && load_steps(&steps);

    for (size_t i = 0; i < steps.count && !model->has_characters; i++)
        if (i > 0 || !field_has_type(steps.items[i], "ByteLevel"))
            return field_refuse_type(steps.items[i], "one ByteLevel");
    return !failed(stage.error);
}

static bool is_byte_token(Text spelling)
{
    const char *text = spelling.bytes;
    return spelling.length == BYTE_TOKEN_LENGTH && memcmp(text, "<0x", 3) == 0 &&
           isxdigit((uint8_t)text[3]) && isxdigit((uint8_t)text[4]) && text[5] == '>';
}

static Text decode_word_piece(const TokenModel *model, Text spelling, char *bytes)
{
    static const char *const joined[] = {".", "?", "!", ",", "n't", "'m", "'s", "'ve", "'re"};
    bool continues = text_starts_with(spelling, model->continuation);
    if (continues)
        spelling = text_slice(spelling, model->continuation.length, spelling.length);

    bool has_space = !continues;
    for (size_t i = 0; i < COUNT_OF(joined) && model->joins_punctuation; i++)
        has_space &= !text_starts_with(spelling, text_of(joined[i]));

    bytes[0] = ' ';
    memcpy(bytes + has_space, spelling.bytes, spelling.length);
    return (Text){bytes, has_space + spelling.length};
}

Text decode_spelling(const TokenModel *model, Text spelling, char *bytes)
{
    if (model->kind == MODEL_WORD_PIECE)
        return decode_word_piece(model, spelling, bytes);
    if (!model->has_characters)
        return alphabet_read(spelling, bytes);
    if (!model->byte_fallback || !is_byte_token(spelling))
        return unmark(spelling, bytes);

    bytes[0] = (char)strtol(spelling.bytes + 1, NULL, 16);
    return (Text){bytes, 1};
}
