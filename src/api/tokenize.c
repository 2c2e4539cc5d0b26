/* A tokenizer without its model. */
#include <stdlib.h>
#include <string.h>

#include "api/boundary.h"
#include "api/language/model.h"
#include "api/model.h"
#include "base/watch.h"

struct sinew_tokenizer {
    Tokenizer *inner;
};

static Tokenizer *open_of_language(const Import *import, const Location *location,
                                   const sinew_load_options *options, Error *error)
{
    Path chosen;
    if (options->tokenizer)
        return open_chosen_tokenizer(options->tokenizer, &chosen, error);
    return location->is_gguf ? tokenizer_from_gguf(&import->file->gguf, error)
                             : open_language_tokenizer(location->path.text, error);
}

static Tokenizer *open_located(const Location *location, const sinew_load_options *options,
                               Error *error)
{
    sinew_model model = {.warnings.region = &model.region};
    const char *folder = location->path.text;
    Path path = path_format("%s/config.json", folder);
    bool is_imported = import_checkpoint(&model, location, options, error);
    Json config =
        is_imported ? open_config(&model, &path, error) : json_open_if_present(path.text, error);

    if (is_imported || json_field(config, "type").value ||
        (config.value && find_architecture(folder, config)))
        read_policy_tokenizer(&model, folder, config, options);
    else if (!failed(error))
        model.tokenizer = open_of_language(&model.weights.import, location, options, error);

    json_close(config);
    close_policy_weights(&model.weights);
    region_free(&model.region);
    return model.tokenizer;
}

static Tokenizer *open_any(const char *name, const sinew_load_options *options, Error *error)
{
    const char *extension = strrchr(name, '.');
    bool is_json = extension && strcmp(extension, ".json") == 0 && !strstr(name, "config.json");
    if (is_file(name) && (is_json || names_sentencepiece(name) || names_vocabulary(name)))
        return tokenizer_open(name, error);

    Location location;
    return locate_model(name, &location, error) ? open_located(&location, options, error) : NULL;
}

sinew_status sinew_tokenizer_load(const char *path, const sinew_load_options *options,
                                  sinew_tokenizer **tokenizer, sinew_error *error)
{
    Error outcome = {0};
    if (tokenizer)
        *tokenizer = NULL;
    if (!path || !tokenizer) {
        error_set(&outcome, SINEW_BAD_INPUT,
                  "sinew_tokenizer_load needs a path and a result to set");
        return report(&outcome, error);
    }

    sinew_load_options own;
    sinew_tokenizer *loaded = NULL;
    if (adopt_struct(&own, sizeof own, options, "sinew_load_options", &outcome))
        loaded = allocate(1, sizeof *loaded, &outcome);

    Watch watch = {&outcome, path};
    if (loaded && watch_begin(&watch))
        loaded->inner = open_any(path, &own, &outcome);
    watch_end();

    if (failed(&outcome))
        sinew_tokenizer_free(loaded);
    else
        *tokenizer = loaded;
    return report(&outcome, error);
}

void sinew_tokenizer_free(sinew_tokenizer *tokenizer)
{
    if (tokenizer)
        tokenizer_free(tokenizer->inner);
    free(tokenizer);
}

sinew_status sinew_tokenize(const sinew_tokenizer *tokenizer, const char *text, size_t length,
                            int32_t *tokens, size_t capacity, size_t *count, sinew_error *error)
{
    Error outcome = {0};
    if (!tokenizer || !count || (!text && length > 0) || (!tokens && capacity > 0)) {
        error_set(&outcome, SINEW_BAD_INPUT, "a tokenizer, a text and a count are all needed");
        return report(&outcome, error);
    }

    Encoding encoding;
    TokenizerScratch *scratch = tokenizer_scratch_create(tokenizer->inner, length, &outcome);
    *count = 0;
    if (scratch && tokenizer_encode(tokenizer->inner, scratch, text ? text : "", length,
                                    (EncodeOptions){0}, &encoding, &outcome)) {
        *count = encoding.count;
        for (size_t i = 0; i < smaller(capacity, encoding.count); i++)
            tokens[i] = encoding.ids[i];
    }

    tokenizer_scratch_free(scratch);
    return report(&outcome, error);
}

const char *sinew_token_bytes(const sinew_tokenizer *tokenizer, int32_t token, size_t *length)
{
    *length = 0;
    return tokenizer ? tokenizer_bytes(tokenizer->inner, token, length) : "";
}
