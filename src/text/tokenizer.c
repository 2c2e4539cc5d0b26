#include "text/tokenizer.h"

#include <stdlib.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/strings.h"
#include "text/added_json.h"
#include "text/decoding.h"
#include "text/pipeline.h"

bool map_vocabulary_file(MappedFile *file, const char *path, Error *error)
{
    if (!file_map(file, path, error))
        return false;
    if (file->size <= MAX_VOCABULARY_BYTES)
        return true;

    error_set(error, SINEW_UNSUPPORTED, "%s has %zu bytes, but a tokenizer's file may have %d",
              path, file->size, MAX_VOCABULARY_BYTES);
    file_unmap(file);
    return false;
}

Text text_of_file(const MappedFile *file)
{
    Text whole = {(const char *)file->bytes, file->size};
    return text_slice(whole, byte_order_mark_size(whole.bytes, whole.length), whole.length);
}

bool tokenizer_finish(Tokenizer *tokenizer, const char *file, Error *error)
{
    Region *region = &tokenizer->region;
    const TokenModel *model = &tokenizer->model;
    return check_sought_length(tokenizer->added.spellings.longest, file, error) &&
           (model->kind == MODEL_BPE ||
            check_sought_length(model->vocabulary.longest, file, error)) &&
           added_tokens_finish(&tokenizer->added, &tokenizer->normalizer, region, error) &&
           catalogue_create(&tokenizer->catalogue, model, &tokenizer->added, region, error);
}

static bool load_stages(Tokenizer *tokenizer, Json root, Json more_tokens)
{
    Json version = json_field(root, "version");
    if (strcmp(json_text(version, "1.0"), "1.0") != 0)
        return json_refuse(version, SINEW_UNSUPPORTED, "sinew reads only version 1.0");

    Json splitting = json_field(root, "pre_tokenizer");
    tokenizer->model.has_characters = !splits_into_bytes(splitting);
    return token_model_load(&tokenizer->model, json_required(root, "model"), &tokenizer->region) &&
           normalizer_load(&tokenizer->normalizer, json_field(root, "normalizer"),
                           &tokenizer->region) &&
           splitter_load(&tokenizer->splitter, splitting) &&
           framing_load(&tokenizer->framing, json_field(root, "post_processor")) &&
           decoding_load(&tokenizer->drops_first_space, json_field(root, "decoder"),
                         &tokenizer->model) &&
           added_tokens_load(&tokenizer->added, json_field(root, "added_tokens"), more_tokens,
                             &tokenizer->model.vocabulary, &tokenizer->region) &&
           tokenizer_finish(tokenizer, root.file, root.error);
}

Tokenizer *tokenizer_load(Json root, Json more_tokens)
{
    Tokenizer *tokenizer = allocate(1, sizeof *tokenizer, root.error);
    if (tokenizer && load_stages(tokenizer, root, more_tokens))
        return tokenizer;

    tokenizer_free(tokenizer);
    return NULL;
}

Tokenizer *tokenizer_take(Json root, Json settings)
{
    Tokenizer *tokenizer = tokenizer_load(root, json_field(settings, "added_tokens_decoder"));
    json_close(root);

#ifdef __GLIBC__
    /* The tree is several times the size of the tokenizer, and glibc would keep it resident. */
    malloc_trim(0);
#endif
    return tokenizer;
}

bool names_sentencepiece(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcmp(extension, ".model") == 0;
}

bool names_vocabulary(const char *path)
{
    return strcmp(base_name(path), "vocab.json") == 0 || strcmp(base_name(path), "vocab.txt") == 0;
}

bool names_class(Json settings, const char *name)
{
    const char *named = json_text(json_field(settings, "tokenizer_class"), "");
    size_t length = strlen(name);
    return strncmp(named, name, length) == 0 &&
           (!named[length] || strcmp(named + length, "Fast") == 0);
}

/* A setting is a token's text, or an object that has it. */
const char *special_token_of(Json settings, const char *key, const char *usual)
{
    Json token = json_field(settings, key);
    bool is_object = json_object_is_type(token.value, json_type_object);
    return json_text(is_object ? json_required(token, "content") : token, usual);
}

Tokenizer *tokenizer_open_with(const char *path, Json settings, Error *error)
{
    settings.error = error;
    if (names_vocabulary(path))
        return ends_with(path, ".txt") ? tokenizer_from_word_list(path, settings)
                                       : tokenizer_from_vocabulary(path, settings);
    return names_sentencepiece(path) ? tokenizer_from_sentencepiece(path, settings)
                                     : tokenizer_take(json_open(path, error), settings);
}

Tokenizer *tokenizer_open(const char *path, Error *error)
{
    return tokenizer_open_with(path, (Json){0}, error);
}

void tokenizer_free(Tokenizer *tokenizer)
{
    if (!tokenizer)
        return;

    splitter_free(&tokenizer->splitter);
    region_free(&tokenizer->region);
    free(tokenizer);
}

static bool add_token(Tokenizer *tokenizer, AddedToken token, int32_t *next_id, Error *error)
{
    if (token.text.length == 0 || text_valid_length(token.text) < token.text.length)
        return fail(error, SINEW_BAD_FILE, "a token to add is empty, or is not valid UTF-8");
    if (vocabulary_find(&tokenizer->added.spellings, token.text, &token.id))
        return true;

    if (!vocabulary_find(&tokenizer->model.vocabulary, token.text, &token.id))
        token.id = (*next_id)++;
    return added_tokens_add(&tokenizer->added, token);
}

bool tokenizer_add(Tokenizer *tokenizer, const char *const *tokens, size_t count, bool is_special,
                   Error *error)
{
    AddedTokens old = tokenizer->added;
    size_t bytes = old.spellings.entries[old.spellings.count].start;
    for (size_t i = 0; i < count; i++)
        bytes += strlen(tokens[i]);

    tokenizer->added = (AddedTokens){0};
    if (!added_tokens_create(&tokenizer->added, old.spellings.count + count, bytes,
                             &tokenizer->region, error))
        return false;
    added_tokens_copy(&tokenizer->added, &old);

    int32_t next_id = (int32_t)tokenizer_size(tokenizer);
    for (size_t i = 0; i < count; i++) {
        AddedToken token = {text_of(tokens[i]), .is_special = is_special,
                            .is_normalized = !is_special};
        if (!add_token(tokenizer, token, &next_id, error))
            return false;
    }
    return tokenizer_finish(tokenizer, "the list of tokens to add", error);
}

bool tokenizer_find(const Tokenizer *tokenizer, const char *token, int32_t *id)
{
    return vocabulary_find(&tokenizer->added.spellings, text_of(token), id) ||
           vocabulary_find(&tokenizer->model.vocabulary, text_of(token), id);
}

size_t tokenizer_size(const Tokenizer *tokenizer)
{
    return tokenizer->catalogue.count;
}

bool tokenizer_is_special(const Tokenizer *tokenizer, int32_t id)
{
    return catalogue_row(&tokenizer->catalogue, id).is_special;
}

const char *tokenizer_spelling(const Tokenizer *tokenizer, int32_t id)
{
    return catalogue_row(&tokenizer->catalogue, id).spelling;
}

const char *tokenizer_bytes(const Tokenizer *tokenizer, int32_t id, size_t *length)
{
    CatalogueRow row = catalogue_row(&tokenizer->catalogue, id);
    *length = row.length;
    return tokenizer->catalogue.bytes + row.start;
}

bool tokenizer_drops_first_space(const Tokenizer *tokenizer)
{
    return tokenizer->drops_first_space;
}

size_t tokenizer_longest(const Tokenizer *tokenizer)
{
    return tokenizer->catalogue.longest;
}
