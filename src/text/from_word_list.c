/* Builds BERT's tokenizer from a vocab.txt, whose lines are its tokens. */
#include "base/sizes.h"
#include "text/added_json.h"
#include "text/pipeline.h"
#include "text/word_piece.h"

static bool add_lines(Tokenizer *tokenizer, Text all, const char *path, Error *error)
{
    size_t count = 0;
    for (Text rest = all; rest.length > 0; count++)
        text_next_line(&rest);

    Vocabulary *vocabulary = &tokenizer->model.vocabulary;
    if (text_valid_length(all) < all.length)
        return fail(error, SINEW_BAD_FILE, "%s is not valid UTF-8", path);
    if (!vocabulary_create(vocabulary, count, all.length, &tokenizer->region, error))
        return false;

    for (int32_t id = 0; all.length > 0; id++)
        if (!vocabulary_add(vocabulary, text_next_line(&all), id))
            return fail(error, SINEW_BAD_FILE, "%s: line %d repeats an earlier one", path,
                        (int)id + 1);
    return true;
}

static bool load_special_tokens(Tokenizer *tokenizer, const char *path, Json settings)
{
    const char *unknown = special_token_of(settings, "unk_token", "[UNK]");
    const char *opening = special_token_of(settings, "cls_token", "[CLS]");
    const char *closing = special_token_of(settings, "sep_token", "[SEP]");
    const char *const all[] = {unknown, closing, special_token_of(settings, "pad_token", "[PAD]"),
                               opening, special_token_of(settings, "mask_token", "[MASK]")};

    const Vocabulary *vocabulary = &tokenizer->model.vocabulary;
    Framing *framing = &tokenizer->framing;
    *framing = (Framing){.count = 2, .leading = 1};
    if (!word_piece_finish(&tokenizer->model, text_of(unknown)) ||
        !vocabulary_find(vocabulary, text_of(opening), &framing->ids[0]) ||
        !vocabulary_find(vocabulary, text_of(closing), &framing->ids[1]))
        return fail(settings.error, SINEW_BAD_FILE, "%s must have the lines %.50s, %.50s and %.50s",
                    path, unknown, opening, closing);

    Json none = {.file = path, .error = settings.error};
    return added_tokens_load(&tokenizer->added, none, json_field(settings, "added_tokens_decoder"),
                             vocabulary, &tokenizer->region) &&
           tokenizer_finish(tokenizer, path, settings.error) &&
           tokenizer_add(tokenizer, all, COUNT_OF(all), true, settings.error);
}

static bool load_stages(Tokenizer *tokenizer, const char *path, Json settings)
{
    Json class = json_field(settings, "tokenizer_class");
    if (class.value && !names_class(settings, "BertTokenizer"))
        return json_refuse(class, SINEW_UNSUPPORTED,
                           "a vocab.txt is for BertTokenizer; any other needs its tokenizer.json");

    normalizer_follow_bert(&tokenizer->normalizer, settings);
    splitter_follow_bert(&tokenizer->splitter);
    tokenizer->drops_first_space = true;

    MappedFile file;
    if (!map_vocabulary_file(&file, path, settings.error))
        return false;

    add_lines(tokenizer, text_of_file(&file), path, settings.error);
    file_unmap(&file);
    return !failed(settings.error) && load_special_tokens(tokenizer, path, settings);
}

Tokenizer *tokenizer_from_word_list(const char *path, Json settings)
{
    Tokenizer *tokenizer = allocate(1, sizeof *tokenizer, settings.error);
    if (tokenizer && load_stages(tokenizer, path, settings))
        return tokenizer;

    tokenizer_free(tokenizer);
    return NULL;
}
