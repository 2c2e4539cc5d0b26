#include "models/policies/vla_jepa/config.h"

#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "format/hub.h"

#define DEFAULT_TEMPLATE                                                                           \
    "Your task is {instruction}. Infer the temporal dynamics from frames {actions} and produce "   \
    "the corresponding policy actions {e_actions}."

enum {
    ACTION_TOKENS_PER_ROW = 4,
    MAX_TEXT_BYTES = 1 << 16,
    MAX_REPEATS = 4096,
    MAX_SHRUNK_SIDE = 8192,
    USUAL_GRIPPER = 6
};

const char *const VLA_JEPA_OPTIONS[] = {
    "qwen_model_name", "prompt_template", "special_action_token", "embodied_action_token",
    "num_action_tokens_per_timestep", "num_embodied_action_tokens_per_instruction",
    "num_video_frames", "jepa_tubelet_size", "resize_images_to", "num_inference_timesteps",
    "action_hidden_size", "action_model_type", "action_num_layers", "action_num_heads",
    "action_attention_head_dim", "action_num_timestep_buckets",
    /* The features and the postprocessor's steps decide these. */
    "action_dim", "state_dim", "binarize_gripper_action", "pre_snap_gripper_action",
    "clip_normalized_actions", "gripper_dim", "gripper_threshold",
    /* LeRobot reads these nowhere, or only to pad a batch. */
    "num_target_vision_tokens", "action_max_seq_len", "tokenizer_padding_side",
    /* Only for training, or for PyTorch itself. */
    "jepa_encoder_name", "freeze_qwen", "enable_world_model", "reinit_modules", "action_dropout",
    "action_noise_beta_alpha", "action_noise_beta_beta", "action_noise_s", "predictor_depth",
    "predictor_num_heads", "predictor_mlp_ratio", "predictor_dropout", "world_model_loss_weight",
    "repeated_diffusion_steps", "torch_dtype", "dtype", NULL};

/* ---- The prompt ---- */

typedef struct {
    const char *spelling; /* with its braces */
    const char *text;
    size_t length;
} Field;

static Field field_of(const char *spelling, const char *text)
{
    return (Field){spelling, text, strlen(text)};
}

/* What the start of a format stands for. A brace that starts no field gives no spelling. */
static Field next_field(const char *format, const Field *fields, size_t count)
{
    if (starts_with(format, "{{") || starts_with(format, "}}"))
        return (Field){"{{", format, 1};
    for (size_t i = 0; i < count; i++)
        if (starts_with(format, fields[i].spelling))
            return fields[i];
    return (Field){*format == '{' || *format == '}' ? NULL : " ", format, 1};
}

/* Python's str.format, for plain fields. Returns false for any other kind. */
static bool append_formatted(Prompt *prompt, const char *format, const Field *fields, size_t count)
{
    while (*format) {
        Field field = next_field(format, fields, count);
        if (!field.spelling)
            return false;
        prompt_append(prompt, field.text, field.length);
        format += strlen(field.spelling);
    }
    return true;
}

static const char *spell_action_token(const PolicySource *source, size_t index)
{
    char number[24];
    snprintf(number, sizeof number, "%zu", index);
    const Field fields[] = {field_of("{}", number), field_of("{0}", number)};

    char text[256];
    Json format = json_field(source->config, "special_action_token");
    Error overflow = {0};
    Prompt token = {text, 0, sizeof text, &overflow};
    if (!append_formatted(&token, json_text(format, "<|action_{}|>"), fields, COUNT_OF(fields)) ||
        failed(&overflow) || token.length == 0)
        json_refuse(format, SINEW_UNSUPPORTED, "sinew needs a short token whose only field is {}");
    return region_format(source->region, format.error, "%.*s", (int)token.length, text);
}

TokenizerPlan plan_jepa_tokenizer(const PolicySource *source)
{
    Json config = source->config;
    const char *name =
        json_text(json_field(config, "qwen_model_name"), "Qwen/Qwen3-VL-2B-Instruct");

    size_t actions = ACTION_TOKENS_PER_ROW * source->features->chunk_size;
    const char **tokens =
        region_allocate(source->region, actions + 1, sizeof *tokens, config.error);
    if (!tokens)
        return (TokenizerPlan){0};

    for (size_t i = 0; i < actions; i++)
        tokens[i] = spell_action_token(source, i);
    const char *embodied =
        json_text(json_field(config, "embodied_action_token"), "<|embodied_action|>");
    tokens[actions] = keep_text(source, embodied);

    return (TokenizerPlan){.name = keep_text(source, name),
                           .encoding = {.add_special_tokens = true},
                           .added_tokens = tokens,
                           .added_token_count = actions + 1};
}

/* A world model's own encoder decides, where the policy was trained with one. */
static size_t read_tubelet(const PolicySource *source)
{
    const char *kernel = "model.video_encoder.encoder.embeddings.patch_embeddings.proj.weight";
    bool has_world_model = json_flag(json_field(source->config, "enable_world_model"), true) &&
                           !json_flag(json_field(source->config, "freeze_qwen"), false);
    if (has_world_model && has_parameter(source->weights, kernel))
        return larger(parameter_shape(source->weights, kernel).sides[2], 1);

    /* A GGUF file leaves the encoder out, but its config may be at hand. */
    size_t tubelet = json_size(json_field(source->config, "jepa_tubelet_size"), 2);
    const char *name = json_text(json_field(source->config, "jepa_encoder_name"), NULL);
    Path path;
    if (has_world_model && name && find_model_file(source->folder, name, "config.json", &path)) {
        Json encoder = json_open(path.text, source->config.error);
        tubelet = json_size(json_field(encoder, "tubelet_size"), 2);
        json_close(encoder);
    }
    return tubelet;
}

static size_t read_repeats(Json config, const char *key, size_t fallback)
{
    return read_count(json_field(config, key), fallback, MAX_REPEATS);
}

/* Each token so many times over. */
static Field repeat_tokens(const char *spelling, const char *const *tokens, size_t count,
                           size_t times, Prompt *room)
{
    size_t start = room->length;
    for (size_t i = 0; i < count * times && !failed(room->error); i++)
        prompt_append(room, tokens[i / times], strlen(tokens[i / times]));
    return (Field){spelling, room->text + start, room->length - start};
}

static size_t count_embodied(const JepaConfig *c, const char *token)
{
    size_t count = 0;
    for (const char *piece = c->text; piece < c->text + c->text_length; piece += strlen(piece) + 1)
        count += *token ? count_occurrences(piece, token) : 0;
    return count;
}

static void fill_template(JepaConfig *c, const PolicySource *source, const TokenizerPlan *plan)
{
    Json config = source->config;
    char *memory = region_allocate(source->region, 2, MAX_TEXT_BYTES + 1, config.error);
    if (!memory)
        return;

    Json frames = json_field(config, "num_video_frames");
    size_t moments = json_size(frames, 8) / read_tubelet(source);
    if (moments == 0)
        json_refuse(frames, SINEW_BAD_FILE, "it must be at least the tubelet's size");

    Error overflow = {0};
    Prompt text = {memory, 0, MAX_TEXT_BYTES, &overflow};
    Prompt room = {memory + MAX_TEXT_BYTES + 1, 0, MAX_TEXT_BYTES, &overflow};
    size_t actions = plan->added_token_count - 1;
    Field fields[3] = {{"{instruction}", "", 1}};
    fields[1] = repeat_tokens("{actions}", plan->added_tokens, smaller(moments - 1, actions),
                              read_repeats(config, "num_action_tokens_per_timestep", 8), &room);
    fields[2] = repeat_tokens(
        "{e_actions}", plan->added_tokens + actions, 1,
        read_repeats(config, "num_embodied_action_tokens_per_instruction", 32), &room);

    Json format = json_field(config, "prompt_template");
    if (!append_formatted(&text, json_text(format, DEFAULT_TEMPLATE), fields, COUNT_OF(fields)))
        json_refuse(format, SINEW_UNSUPPORTED,
                    "sinew fills only the plain fields {instruction}, {actions} and {e_actions}");
    if (failed(&overflow))
        json_refuse(format, SINEW_UNSUPPORTED, "its tokens make it longer than 65,536 bytes");

    c->text = text.text;
    c->text_length = text.length;
    c->embodied_count = count_embodied(c, plan->added_tokens[actions]);
    if (c->embodied_count == 0 ||
        !tokenizer_find(source->tokenizer, plan->added_tokens[actions], &c->embodied_token))
        json_refuse(format, SINEW_BAD_FILE, "the actions come from {e_actions}, which it lacks");
}

/* ---- The pictures and the actions ---- */

/* LeRobot saves these steps without their settings, and reloads them with the usual ones. */
static GripperStep read_gripper_step(const PolicySource *source, const char *name)
{
    static const char *const keys[] = {"gripper_dim", "threshold", NULL};
    const ProcessorStep *step = find_step(source, name);
    if (!step)
        return (GripperStep){0};

    require_known(step->config, keys, "a gripper's step has no such setting");

    Json column = json_field(step->config, "gripper_dim");
    GripperStep gripper = {.column = (size_t)json_integer(column, USUAL_GRIPPER, 0, INT32_MAX)};
    gripper.threshold = read_float(json_field(step->config, "threshold"), 0.5f);
    gripper.is_on = gripper.column < source->features->action_size;

    Json config = source->config;
    double declared = json_number(json_field(config, "gripper_dim"), (double)gripper.column);
    float threshold = read_float(json_field(config, "gripper_threshold"), gripper.threshold);
    if (declared != (double)gripper.column || threshold != gripper.threshold)
        add_warning(source->warnings, config.error,
                    "%s acts on column %zu at %g, as in LeRobot, and not as gripper_dim and "
                    "gripper_threshold in config.json say",
                    name, gripper.column, (double)gripper.threshold);
    return gripper;
}

static void read_steps(JepaConfig *c, const PolicySource *source)
{
    require_step_order(source, JEPA_CLIP_STEP, JEPA_SNAP_STEP);
    require_step_order(source, JEPA_CLIP_STEP, "unnormalizer_processor");
    require_step_order(source, JEPA_SNAP_STEP, "unnormalizer_processor");
    require_step_order(source, "unnormalizer_processor", JEPA_BINARISE_STEP);
    require_step_order(source, "absolute_actions_processor", JEPA_BINARISE_STEP);

    c->clips = find_step(source, JEPA_CLIP_STEP) != NULL;
    c->snap = read_gripper_step(source, JEPA_SNAP_STEP);
    c->binarise = read_gripper_step(source, JEPA_BINARISE_STEP);
}

void read_jepa_config(JepaConfig *config, const PolicySource *source, const TokenizerPlan *plan)
{
    Json root = source->config;
    const Features *features = source->features;
    if (features->camera_count == 0)
        error_set(root.error, SINEW_BAD_FILE, "%s: VLA-JEPA needs a camera", root.file);
    if (features->state_size == 0 && json_number(json_field(root, "state_dim"), 8) > 0)
        add_warning(source->warnings, root.error,
                    "the policy runs without a state, as its input_features have none; LeRobot "
                    "would pass on a robot's state unnormalised");

    find_chat_turn(&config->turn, source, plan->name,
                   (TurnPlan){features->camera_count, QWEN_PICTURE_TOKEN, .opens_answer = true});
    fill_template(config, source, plan);
    config->shrunk = read_extent(json_field(root, "resize_images_to"), MAX_SHRUNK_SIDE);
    read_steps(config, source);
}
