#include "text/auto.h"

#include "base/sizes.h"
#include "format/hub.h"
#include "text/pipeline.h"

Json tokenizer_settings(const char *path, const char *name, Error *error)
{
    /* People often copy tokenizer.json alone, and SmolVLA's usual one needs these two settings. */
    static const char smolvlm2[] =
        "{\"tokenizer_class\": \"GPT2Tokenizer\", \"truncation_side\": \"left\"}";

    const char *file = "tokenizer_config.json";
    Path beside = sibling_path(path, file);
    Json settings = {.key = "the top level", .error = error};
    if (is_file(beside.text))
        settings = json_open(beside.text, error);
    else if (names_model(name, "SmolVLM2-500M-Video-Instruct"))
        settings = json_parse(smolvlm2, strlen(smolvlm2), file, error);

    settings.file = file;
    return settings;
}

static bool names_gpt2(Json config)
{
    const char *name = json_text(json_field(config, "tokenizer_class"), "");
    return strcmp(name, "GPT2Tokenizer") == 0 || strcmp(name, "GPT2TokenizerFast") == 0;
}

static void rewrite_as_gpt2(Json root, bool add_prefix_space)
{
    static const char *const model_options[] = {
        "dropout",       "unk_token",          "byte_fallback",
        "ignore_merges", "end_of_word_suffix", "continuing_subword_prefix"};

    Json model = json_required(root, "model");
    if (!json_required(model, "vocab").value)
        return;

    for (size_t i = 0; i < COUNT_OF(model_options); i++)
        json_object_object_del(model.value, model_options[i]);
    json_object_object_del(root.value, "normalizer");
    json_object_object_del(root.value, "decoder");

    const char *text = add_prefix_space ? "{\"type\": \"ByteLevel\", \"add_prefix_space\": true}"
                                        : "{\"type\": \"ByteLevel\", \"add_prefix_space\": false}";
    Json stage = json_parse(text, strlen(text), root.file, root.error);
    if (json_object_object_add(root.value, "pre_tokenizer", stage.value) != 0) {
        error_set(root.error, SINEW_OUT_OF_MEMORY, "out of memory while reading %s", root.file);
        json_close(stage);
    }
}

static void add_special_token(Json root, const char *token)
{
    static const char flags[] = "{\"special\": true, \"normalized\": false, \"lstrip\": false, "
                                "\"rstrip\": false, \"single_word\": false}";
    Json list = json_required(root, "added_tokens");
    for (size_t i = 0; i < json_length(list); i++)
        if (strcmp(json_text(json_field(json_item(list, i), "content"), ""), token) == 0)
            return;
    if (failed(root.error))
        return;

    Json entry = json_parse(flags, strlen(flags), root.file, root.error);
    json_object *content = json_object_new_string(token);
    bool is_whole =
        entry.value && content && json_object_object_add(entry.value, "content", content) == 0;
    if (!is_whole)
        json_object_put(content);
    if (!is_whole || json_object_array_add(list.value, entry.value) != 0) {
        error_set(root.error, SINEW_OUT_OF_MEMORY, "out of memory while reading %s", root.file);
        json_close(entry);
    }
}

Tokenizer *tokenizer_open_extended(const char *path, Json settings, const char *const *tokens,
                                   size_t count)
{
    Json root = json_open(path, settings.error);
    for (size_t i = 0; i < count; i++)
        add_special_token(root, tokens[i]);
    if (names_gpt2(settings))
        rewrite_as_gpt2(root, json_flag(json_field(settings, "add_prefix_space"), false));

    Tokenizer *tokenizer = tokenizer_load(root, (Json){0});
    json_close(root);
    return tokenizer;
}

Tokenizer *tokenizer_open_auto(const char *path, Json settings)
{
    return tokenizer_open_extended(path, settings, NULL, 0);
}
