/* Builds Qwen2's tokenizer from a vocab.json and the merges.txt beside it. */
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "format/hub.h"
#include "text/added_json.h"
#include "text/families.h"
#include "text/pipeline.h"

static bool is_merge(Text line)
{
    return line.length > 0 && !text_starts_with(line, text_of("#version"));
}

static bool add_merges(Tokenizer *tokenizer, Text all, const char *path, Error *error)
{
    size_t count = 0;
    for (Text rest = all; rest.length > 0;)
        count += is_merge(text_next_line(&rest));

    BpeBuilder builder = {.bpe = &tokenizer->model};
    if (!bpe_start(&builder, count, &tokenizer->region, error))
        return false;

    for (size_t number = 1; all.length > 0; number++) {
        Text line = text_next_line(&all);
        const char *fault = is_merge(line) ? bpe_add_line(&builder, line) : NULL;
        if (fault)
            return fail(error, SINEW_BAD_FILE, "%s: line %zu is \"%.*s\", but %s", path, number,
                        (int)smaller(line.length, 200), line.bytes, fault);
    }
    return true;
}

static bool load_model(Tokenizer *tokenizer, const char *path, Error *error)
{
    Json table = json_open(path, error);
    bool has_tokens = table.value && load_vocabulary_table(&tokenizer->model.vocabulary, table,
                                                           &tokenizer->region);
    json_close(table);

    Path merges = sibling_path(path, "merges.txt");
    MappedFile file = {0};
    if (!has_tokens || !map_vocabulary_file(&file, merges.text, error))
        return false;

    add_merges(tokenizer, text_of_file(&file), merges.text, error);
    file_unmap(&file);
    return !failed(error);
}

/* The two files do not say how text is split: the tokenizer's class does. */
static bool load_class(Tokenizer *tokenizer, const char *path, Json settings)
{
    if (!starts_with(json_text(json_field(settings, "tokenizer_class"), ""), "Qwen2Tokenizer"))
        return fail(settings.error, SINEW_UNSUPPORTED,
                    "%s needs a tokenizer_config.json beside it whose tokenizer_class is "
                    "Qwen2Tokenizer; any other tokenizer needs its tokenizer.json",
                    path);

    static const char *const switches[] = {"add_prefix_space", "add_bos_token", "add_eos_token",
                                           "split_special_tokens"};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (json_flag(json_field(settings, switches[i]), false))
            json_refuse(json_field(settings, switches[i]), SINEW_UNSUPPORTED,
                        "that needs a tokenizer.json");

    tokenizer_follow_family(tokenizer, family_named("qwen2"), path, settings.error);
    return !failed(settings.error);
}

Tokenizer *tokenizer_from_vocabulary(const char *path, Json settings)
{
    Error *error = settings.error;
    Json none = {.file = path, .error = error};
    Tokenizer *tokenizer = allocate(1, sizeof *tokenizer, error);
    if (tokenizer && load_class(tokenizer, path, settings) && load_model(tokenizer, path, error) &&
        added_tokens_load(&tokenizer->added, none, json_required(settings, "added_tokens_decoder"),
                          &tokenizer->model.vocabulary, &tokenizer->region) &&
        tokenizer_finish(tokenizer, path, error))
        return tokenizer;

    tokenizer_free(tokenizer);
    return NULL;
}
