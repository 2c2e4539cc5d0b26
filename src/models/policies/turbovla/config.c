#include "models/policies/turbovla/config.h"

#include "base/file.h"
#include "base/strings.h"

enum {
    MAX_SIDE = 2048,
    MAX_TOKENS = 4096
};

/* Each section, and the keys that are honoured, told by the tensors, or only for training. */
static const char *const SECTIONS[][16] = {
    {"text", "model_name_or_path", "max_length", "padding_length", "padding_length_by_instruction",
     "sub_sentence_present", "zero_padded_tokens", "frozen", "force_eval_when_frozen",
     "local_files_only", "attention_implementation"},
    {"vision", "model_name_or_path", "image_size", "num_views", "position_embedding",
     "encode_views_separately", "frozen", "local_files_only", "attention_implementation",
     "compute_precision", "position_init_std", "position_scale_init", "dropout"},
    {"interaction", "hidden_dim", "nheads", "num_layers", "dim_feedforward", "enhancer_inner_dim",
     "padding_strategy", "residual_style", "attention_backend", "compute_precision", "text_dropout",
     "fusion_dropout", "fusion_droppath"},
    {"action", "action_dim", "state_dim", "horizon", "num_state_tokens", "num_layers",
     "mlp_hidden_dim", "state_hidden_dim", "dropout"}};

static void warn_of_unknown_keys(const PolicySource *source)
{
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        for (JsonCursor c = json_fields(json_field(source->config, SECTIONS[i][0])); json_next(&c);)
            if (!is_listed(SECTIONS[i] + 1, c.field.key))
                add_warning(source->warnings, c.field.error,
                            "%s: sinew does not know the option %s.%.100s, and passes over it",
                            c.field.file, SECTIONS[i][0], c.field.key);
}

/* Whether a choice between two is the second. */
static bool chooses(Json choice, const char *usual, const char *other)
{
    const char *const names[] = {usual, other, NULL};
    return read_choice(choice, names, path_format("it must be %s or %s", usual, other).text) == 1;
}

static void read_cameras(const PolicySource *source, const TurboConfig *c, Features *features)
{
    static const char *const libero[] = {"primary_image", "wrist_image", NULL};
    static const char *const robotwin[] = {"cam_high", "cam_left_wrist", "cam_right_wrist", NULL};
    const char *const *names = c->is_robotwin ? robotwin : libero;

    Json count = json_field(json_field(source->config, "vision"), "num_views");
    features->camera_count = read_count(count, 2, MAX_CAMERAS);
    for (size_t i = 0; i < features->camera_count; i++) {
        Path own = *names ? path_format("%s", *names++) : path_format("view_%zu", i + 1);
        const char *name =
            region_format(source->region, count.error, "observation.images.%s", own.text);
        features->cameras[i] = (Camera){.name = name, .frame = {c->side, c->side}};
    }
}

static void read_text(Json text, TurboConfig *c)
{
    Json padded = json_field(text, "padding_length");
    int64_t longest = json_integer(json_field(text, "max_length"), 256, 2, MAX_TOKENS);
    c->pads = padded.value != NULL;
    c->most_tokens = (size_t)json_integer(padded, longest, 2, longest);
    c->splits_sentences = json_flag(json_field(text, "sub_sentence_present"), true);
    c->zeroes_padding =
        json_flag(json_field(text, "zero_padded_tokens"), false) || c->keeps_padding_zero;
}

TurboConfig read_turbo_config(const PolicySource *source, Features *features)
{
    Json config = source->config;
    Json vision = json_field(config, "vision");
    Json fusion = json_field(config, "interaction");
    Json action = json_field(config, "action");
    warn_of_unknown_keys(source);

    TurboConfig c = {
        .is_robotwin = chooses(json_field(config, "compatibility_profile"), "libero", "robotwin"),
        .width = json_size(json_field(fusion, "hidden_dim"), 256),
        .heads = json_size(json_field(fusion, "nheads"), 8),
        .fusion_layers = read_layer_count(json_field(fusion, "num_layers"), 6),
        .decoder_layers = read_layer_count(json_field(action, "num_layers"), 3),
        .keeps_residual = chooses(json_field(fusion, "residual_style"), "normalized", "pre_norm"),
        .side = read_count(json_field(vision, "image_size"), 256, MAX_SIDE),
        .places_patches =
            chooses(json_field(vision, "position_embedding"), "view", "learned_patch"),
        .keeps_padding_zero =
            chooses(json_field(fusion, "padding_strategy"), "key_padding_mask", "zero_fill")};
    read_text(json_field(config, "text"), &c);
    if (c.width % c.heads != 0 || c.width % larger(c.heads / 2, 1) != 0)
        json_refuse(json_field(fusion, "nheads"), SINEW_BAD_FILE,
                    "it and its half must divide hidden_dim");

    const char *robot = c.is_robotwin ? "robotwin" : "libero";
    if (source->embodiment && strcmp(source->embodiment, robot) != 0)
        error_set(config.error, SINEW_BAD_INPUT, "--embodiment is \"%.100s\", but %s is for %s",
                  source->embodiment, source->import->weights.set.source, robot);

    read_cameras(source, &c, features);
    features->state_size = json_size(json_field(action, "state_dim"), 8);
    features->action_size = json_size(json_field(action, "action_dim"), 7);
    features->chunk_size = features->action_steps =
        read_count(json_field(action, "horizon"), 12, MAX_CHUNK_SIZE);
    return c;
}
