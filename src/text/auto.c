#include "text/auto.h"

#include "base/sizes.h"
#include "format/hub.h"
#include "format/published.h"
#include "text/fields.h"
#include "text/pipeline.h"
#include "text/unigram.h"

Json tokenizer_settings(const char *path, const char *name, Error *error)
{
    /* People often copy a tokenizer's file alone, and the usual ones need only these settings. */
    static const char smolvlm2[] =
        "{\"tokenizer_class\": \"GPT2Tokenizer\", \"truncation_side\": \"left\"}";
    static const char paligemma[] = "{\"add_bos_token\": true}";

    const char *file = "tokenizer_config.json";
    Path beside = sibling_path(path, file);
    Json settings = {.key = "the top level", .error = error};
    if (is_file(beside.text))
        settings = json_open(beside.text, error);
    else if (names_model(name, SMOLVLA_BACKBONE))
        settings = json_parse(smolvlm2, strlen(smolvlm2), file, error);
    else if (names_model(name, "paligemma-3b-pt-224"))
        settings = json_parse(paligemma, strlen(paligemma), file, error);

    settings.file = file;
    return settings;
}

void follow_transformers_4(Json settings)
{
    if (names_class(settings, "GPT2Tokenizer"))
        json_object_object_del(settings.value, "tokenizer_class");
}

/* It takes over the value. */
static void set_field(Json object, const char *key, json_object *value)
{
    if (json_object_object_add(object.value, key, value) != 0) {
        error_set(object.error, SINEW_OUT_OF_MEMORY, "out of memory while reading %s", object.file);
        json_object_put(value);
    }
}

static void set_fields(Json object, const char *text)
{
    Json fields = json_parse(text, strlen(text), object.file, object.error);
    for (JsonCursor cursor = json_fields(fields); json_next(&cursor);)
        set_field(object, cursor.field.key, json_object_get(cursor.field.value));
    json_close(fields);
}

/* Keeps only the vocabulary, the merges and the tokens that the file adds. */
static void rewrite(Json root, const char *stages, const char *options)
{
    static const char *const old_stages[] = {"normalizer", "pre_tokenizer", "decoder"};
    static const char *const old_options[] = {
        "dropout",       "unk_token",          "byte_fallback",
        "ignore_merges", "end_of_word_suffix", "continuing_subword_prefix"};

    Json model = json_required(root, "model");
    if (!json_required(model, "vocab").value)
        return;

    for (size_t i = 0; i < COUNT_OF(old_stages); i++)
        json_object_object_del(root.value, old_stages[i]);
    for (size_t i = 0; i < COUNT_OF(old_options); i++)
        json_object_object_del(model.value, old_options[i]);
    set_fields(root, stages);
    set_fields(model, options);
}

/* Of T5's normalizer, only the character map stays. */
static void rewrite_t5(Json root)
{
    Steps steps = field_steps(json_field(root, "normalizer"), "normalizers");
    json_object *map = NULL;
    for (size_t i = 0; i < steps.count && !map; i++)
        if (field_has_type(steps.items[i], "Precompiled"))
            map = json_object_get(steps.items[i].value);

    Json model = json_field(root, "model");
    if (json_field(model, "vocab").value)
        set_fields(model, "{'" EXACT_SCORES "': true}");
    set_field(root, "normalizer", map);
    set_fields(root, "{'pre_tokenizer': {'type': 'Sequence', 'pretokenizers': [{'type': "
                     "'WhitespaceSplit'}, {'type': 'Metaspace', 'replacement': '" MARK "'}]}}");
}

/* The settings overrule the file on case and accents. */
static void rewrite_bert(Json root, Json settings)
{
    static const char *const flags[] = {"false", "true"};
    Normalizer normalizer;
    normalizer_follow_bert(&normalizer, settings);

    BertSteps bert = normalizer.bert;
    Path stages =
        path_format("{'normalizer': {'type': 'BertNormalizer', 'handle_chinese_chars': %s, "
                    "'strip_accents': %s, 'lowercase': %s}}",
                    flags[bert.isolates_han], flags[bert.strips_accents], flags[bert.lowers]);
    set_fields(root, stages.text);
}

Tokenizer *tokenizer_open_auto(const char *path, Json settings)
{
    if (names_sentencepiece(path) || names_vocabulary(path))
        return tokenizer_open_with(path, settings, settings.error);

    /* json-c accepts single quotes. */
    Json root = json_open(path, settings.error);
    if (names_class(settings, "GPT2Tokenizer"))
        rewrite(root,
                json_flag(json_field(settings, "add_prefix_space"), false)
                    ? "{'pre_tokenizer': {'type': 'ByteLevel', 'add_prefix_space': true}}"
                    : "{'pre_tokenizer': {'type': 'ByteLevel', 'add_prefix_space': false}}",
                "{}");
    else if (names_class(settings, "GemmaTokenizer"))
        rewrite(root,
                "{'normalizer': {'type': 'Replace', 'pattern': {'String': ' '}, 'content': '" MARK
                "'}}",
                "{'byte_fallback': true, 'fuse_unk': true, 'unk_token': '<unk>'}");
    else if (root.value && names_class(settings, "T5Tokenizer"))
        rewrite_t5(root);
    else if (root.value && names_class(settings, "BertTokenizer"))
        rewrite_bert(root, settings);
    return tokenizer_take(root, settings);
}
