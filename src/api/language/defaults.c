#include "api/language/defaults.h"

#include <math.h>

#include "api/model.h"

enum {
    DEFAULT_TOP_K = 50 /* transformers' */
};

void add_stop_token(LanguageModel *language, int32_t token, Error *error)
{
    sinew_language_info *info = &language->info;
    for (size_t i = 0; i < info->stop_token_count; i++)
        if (info->stop_tokens[i] == token)
            return;

    if (info->stop_token_count == MAX_STOP_TOKENS)
        error_set(error, SINEW_UNSUPPORTED, "a model may have at most 32 stop tokens");
    else
        language->chat.stop_tokens[info->stop_token_count++] = token;
    info->stop_tokens = language->chat.stop_tokens;
}

/* One id, or a list of them. */
static void read_stop_tokens(LanguageModel *language, Json ids)
{
    bool is_list = json_object_is_type(ids.value, json_type_array);
    for (size_t i = 0; ids.value && i < (is_list ? json_length(ids) : 1); i++) {
        int64_t token = json_integer(is_list ? json_item(ids, i) : ids, -1, -1, INT32_MAX);
        if (token >= 0)
            add_stop_token(language, (int32_t)token, ids.error);
    }
}

static float read_within(Json number, double fallback, double most)
{
    double value = json_number(number, fallback);
    if (value < 0 || value > most)
        json_refuse(number, SINEW_BAD_FILE, "that is outside its range");
    return (float)value;
}

/* Some write -1 for no limit. */
static size_t read_top_k(Json count, int64_t fallback)
{
    int64_t value = json_integer(count, fallback, -1, INT32_MAX);
    return value > 0 ? (size_t)value : 0;
}

/* To a request, 0 is no filter. To a checkpoint, it leaves only the likeliest token. */
static void read_top_p(sinew_language_info *info, Json share)
{
    info->top_p = read_within(share, 0, 1);
    if (share.value && info->top_p == 0)
        info->top_k = 1;
}

static bool has_effect(Json option, double neutral)
{
    if (json_object_is_type(option.value, json_type_array))
        return json_length(option) > 0;
    return option.value && json_object_get_double(option.value) != neutral;
}

typedef struct {
    Json first, fallback;
} Settings;

static Json setting(Settings settings, const char *key)
{
    Json value = json_field(settings.first, key);
    return value.value ? value : json_field(settings.fallback, key);
}

static void warn_of_ignored(sinew_model *model, Settings settings)
{
    static const struct {
        const char *key;
        double neutral;
    } ignored[] = {{"num_beams", 1},
                   {"no_repeat_ngram_size", 0},
                   {"typical_p", 1},
                   {"epsilon_cutoff", 0},
                   {"eta_cutoff", 0},
                   {"min_length", 0},
                   {"min_new_tokens", 0},
                   {"suppress_tokens", NAN},
                   {"begin_suppress_tokens", NAN},
                   {"bad_words_ids", NAN},
                   {"stop_strings", NAN},
                   {"sequence_bias", NAN},
                   {"forced_eos_token_id", NAN},
                   {"forced_bos_token_id", NAN},
                   {"top_h", NAN},
                   {"guidance_scale", 1},
                   {"exponential_decay_length_penalty", NAN},
                   {"general.sampling.mirostat", 0},
                   {"general.sampling.xtc_probability", 0},
                   {"general.sampling.penalty_last_n", -1}};
    for (size_t i = 0; i < COUNT_OF(ignored); i++) {
        Json option = setting(settings, ignored[i].key);
        if (has_effect(option, ignored[i].neutral))
            add_warning(&model->warnings, option.error, "%s: %s is ignored", option.file,
                        option.key);
    }
}

void read_folder_defaults(sinew_model *model, Json generation, Json config)
{
    /* As in transformers, the generation config's stop tokens replace the config's. */
    Json stops = json_field(generation, "eos_token_id");
    read_stop_tokens(model->language, stops.value ? stops : json_field(config, "eos_token_id"));
    if (!stops.value)
        read_stop_tokens(model->language,
                         json_field(json_field(config, "text_config"), "eos_token_id"));

    /* Older folders have the other settings in the config, or in its text model's. */
    Settings settings = generation.value ? (Settings){generation, generation}
                                         : (Settings){config, json_field(config, "text_config")};
    sinew_language_info *info = &model->language->info;
    bool samples = json_flag(setting(settings, "do_sample"), false);
    info->temperature = samples ? read_within(setting(settings, "temperature"), 1, 1e3) : 0;
    info->top_k = read_top_k(setting(settings, "top_k"), samples ? DEFAULT_TOP_K : 0);
    read_top_p(info, setting(settings, "top_p"));
    info->min_p = read_within(setting(settings, "min_p"), 0, 1);
    info->repetition_penalty = read_within(setting(settings, "repetition_penalty"), 0, 1e3);
    info->max_tokens = json_size(setting(settings, "max_new_tokens"), 0);
    warn_of_ignored(model, settings);
}

/* A GGUF file has one id for the end of a sequence, where the checkpoint may have had these too. */
static void stop_at_usual_ends(sinew_model *model, Error *error)
{
    static const char *const ends[] = {
        "<|endoftext|>", "<|end_of_text|>", "<|eom_id|>",      "</s>",
        "<eos>",         "<turn|>",         "<|tool_response>"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        int32_t token;
        if (tokenizer_find(model->tokenizer, ends[i], &token) &&
            tokenizer_is_special(model->tokenizer, token))
            add_stop_token(model->language, token, error);
    }
}

void read_gguf_defaults(sinew_model *model, Json settings)
{
    LanguageModel *language = model->language;
    read_stop_tokens(language, json_field(settings, "tokenizer.ggml.eot_token_id"));
    read_stop_tokens(language, json_field(settings, "tokenizer.ggml.eom_token_id"));
    stop_at_usual_ends(model, settings.error);

    sinew_language_info *info = &language->info;
    info->temperature = read_within(json_field(settings, "general.sampling.temp"), 0, 1e3);
    info->top_k = read_top_k(json_field(settings, "general.sampling.top_k"), 0);
    read_top_p(info, json_field(settings, "general.sampling.top_p"));
    info->min_p = read_within(json_field(settings, "general.sampling.min_p"), 0, 1);
    info->repetition_penalty =
        read_within(json_field(settings, "general.sampling.penalty_repeat"), 0, 1e3);
    warn_of_ignored(model, (Settings){settings, settings});
}
