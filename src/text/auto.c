#include "text/auto.h"

#include "base/sizes.h"
#include "format/hub.h"
#include "format/json_write.h"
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
    json_set_fields(root, "%s", stages);
    json_set_fields(model, "%s", options);
}

/* Of T5's normalizer, only the character map stays. */
static void rewrite_t5(Json root)
{
    Steps steps = field_steps(json_field(root, "normalizer"), "normalizers");
    Json map = {0};
    for (size_t i = 0; i < steps.count && !map.value; i++)
        if (field_has_type(steps.items[i], "Precompiled"))
            map = steps.items[i];

    Json model = json_field(root, "model");
    if (json_field(model, "vocab").value)
        json_set_fields(model, "{'" EXACT_SCORES "': true}");
    json_set(root, "normalizer", map);
    json_set_fields(root,
                    "{'pre_tokenizer': {'type': 'Sequence', 'pretokenizers': [{'type': "
                    "'WhitespaceSplit'}, {'type': 'Metaspace', 'replacement': '" MARK "'}]}}");
}

/* The settings overrule the file on case and accents. */
static void rewrite_bert(Json root, Json settings)
{
    static const char *const flags[] = {"false", "true"};
    Normalizer normalizer;
    normalizer_follow_bert(&normalizer, settings);

    BertSteps bert = normalizer.bert;
    json_set_fields(root,
                    "{'normalizer': {'type': 'BertNormalizer', 'handle_chinese_chars': %s, "
                    "'strip_accents': %s, 'lowercase': %s}}",
                    flags[bert.isolates_han], flags[bert.strips_accents], flags[bert.lowers]);
}

Tokenizer *tokenizer_open_auto(const char *path, Json settings)
{
    if (names_sentencepiece(path) || names_vocabulary(path))
        return tokenizer_open_with(path, settings, settings.error);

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
