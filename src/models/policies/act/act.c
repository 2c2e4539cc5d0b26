/* ACT, the action-chunking transformer.
 *
 *     for each camera:  image tokens = conv1x1(ResNet(frame)), one for each 32 x 32 pixels
 *     memory  = encoder([latent, state, environment state, image tokens])
 *     actions = head(decoder(zeros + learned queries, memory))           chunk_size x action_size
 *
 * The latent is zero at inference, so the VAE encoder is never read. */
#include "models/policies/act/gguf.h"
#include "models/policy.h"
#include "nn/layers.h"
#include "nn/positions.h"
#include "nn/transformer.h"

typedef struct {
    const Features *features;
    ResnetConfig backbone;
    TransformerConfig transformer;
    size_t latent_size;

    Stage camera_stage, policy_stage;
    Slot pixels, image_tokens, image_positions, state, environment, actions;
} Act;

static void read_backbone(ResnetConfig *backbone, Json config)
{
    *backbone = read_resnet(json_field(config, "vision_backbone"));

    /* LeRobot declares this switch as an integer, so files hold either kind. */
    Json dilation = json_field(config, "replace_final_stride_with_dilation");
    backbone->dilates_last_layer = json_object_is_type(dilation.value, json_type_int)
                                       ? json_integer(dilation, 0, 0, 1) == 1
                                       : json_flag(dilation, false);
    if (backbone->dilates_last_layer && !backbone->has_bottlenecks)
        json_refuse(dilation, SINEW_UNSUPPORTED, "torchvision cannot dilate resnet18 or resnet34");
}

static void read_config(Act *act, Json config)
{
    const Features *features = act->features;
    Json width = json_field(config, "dim_model");
    act->latent_size = json_size(json_field(config, "latent_dim"), 32);
    act->transformer = (TransformerConfig){
        .width = json_size(width, 512),
        .hidden = json_size(json_field(config, "dim_feedforward"), 3200),
        .heads = json_size(json_field(config, "n_heads"), 8),
        .encoder_layers = read_layer_count(json_field(config, "n_encoder_layers"), 4),
        .decoder_layers = read_layer_count(json_field(config, "n_decoder_layers"), 1),
        .activation = read_activation(json_field(config, "feedforward_activation"), MAP_RELU),
        .pre_norm = json_flag(json_field(config, "pre_norm"), false)};

    if (act->transformer.width % act->transformer.heads != 0)
        json_refuse(width, SINEW_BAD_FILE, "it must be a multiple of n_heads");
    if (features->camera_count > 0 && act->transformer.width % 4 != 0)
        json_refuse(width, SINEW_BAD_FILE, "image positions need a multiple of 4");
    if (features->camera_count == 0 && features->environment_size == 0)
        error_set(config.error, SINEW_BAD_FILE, "%s: ACT needs a camera or an environment state",
                  config.file);
    if (features->camera_count > 0)
        read_backbone(&act->backbone, config);
}

static void build_camera_stage(Act *act, Scope s)
{
    Graph *g = s.graph;
    act->camera_stage = stage_begin(g, "camera");
    Value pixels = tap(g, "pixels", slot_read(g, act->pixels));
    Value map = tap(g, "tower", resnet(scope(s, "backbone"), &act->backbone, pixels));

    Scope projection = scope(s, "encoder_img_feat_input_proj");
    Value tokens = conv_unbiased(projection, map, act->transformer.width, (Window){1, 1, 0, 1});
    slot_append(g, act->image_tokens, biased(projection, tokens));
}

static Sequence encoder_input(const Act *act, Scope s)
{
    Graph *g = s.graph;
    size_t width = act->transformer.width;
    Value latent = constant_filled(g, 1, act->latent_size, 0);
    Value tokens = linear(scope(s, "encoder_latent_input_proj"), latent, width);
    size_t count = 1;

    if (act->features->state_size > 0) {
        Scope projection = scope(s, "encoder_robot_state_input_proj");
        tokens = concatenate(g, tokens, linear(projection, slot_read(g, act->state), width));
        count++;
    }
    if (act->features->environment_size > 0) {
        Scope projection = scope(s, "encoder_env_state_input_proj");
        tokens = concatenate(g, tokens, linear(projection, slot_read(g, act->environment), width));
        count++;
    }

    Value positions = parameter(s, "encoder_1d_feature_pos_embed.weight", SHAPE(count, width));
    return (Sequence){concatenate(g, tokens, slot_read(g, act->image_tokens)),
                      concatenate(g, positions, slot_read(g, act->image_positions))};
}

static void build_policy_stage(Act *act, Scope s)
{
    Graph *g = s.graph;
    const TransformerConfig *c = &act->transformer;
    size_t chunk_size = act->features->chunk_size;
    size_t kept = act->features->needed_rows < chunk_size ? act->features->needed_rows : 0;
    act->policy_stage = stage_begin(g, "policy");

    Sequence memory = encoder_input(act, s);
    memory.tokens = tap(g, "encoder", transformer_encoder(scope(s, "encoder"), c, memory));

    Sequence queries = {constant_filled(g, chunk_size, c->width, 0), NO_VALUE};
    queries.positions = parameter(s, "decoder_pos_embed.weight", SHAPE(chunk_size, c->width));
    Value x = transformer_decoder(scope(s, "decoder"), c, queries, memory, kept);
    tap(g, "decoder", x);
    slot_append(g, act->actions, linear(scope(s, "action_head"), x, act->features->action_size));
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    Act *act = policy;
    const Features *features = act->features = source->features;
    read_config(act, source->config);

    Scope s = scope(source->weights, "model");
    Graph *g = s.graph;
    act->pixels = slot_declare(g, "frame", COLOURS);
    act->image_tokens = slot_declare(g, "image tokens", act->transformer.width);
    act->image_positions = slot_declare(g, "image positions", act->transformer.width);
    act->state = slot_declare(g, "state", features->state_size);
    act->environment = slot_declare(g, "environment state", features->environment_size);
    act->actions = slot_declare(g, "actions", features->action_size);

    ignore_parameters(s, "vae_encoder");
    if (features->camera_count > 0)
        build_camera_stage(act, s);
    build_policy_stage(act, s);
    return (PolicyTraits){0};
}

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const Act *act = policy;
    size_t tokens = grid_rows(resnet_grid(&act->backbone, limits.frame));

    slots->of[act->pixels.index] = limits.frame;
    slots->of[act->image_tokens.index] = sequence(tokens * act->features->camera_count);
    slots->of[act->image_positions.index] = slots->of[act->image_tokens.index];
    slots->of[act->state.index] = sequence(1);
    slots->of[act->environment.index] = sequence(1);
    slots->of[act->actions.index] = sequence(act->features->chunk_size);
    slots->queued[act->camera_stage.index] = act->features->camera_count;
}

static Grid feature_grid(const Act *act, const Picture *picture)
{
    return resnet_grid(&act->backbone, (Grid){picture->height, picture->width});
}

static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    (void)policy;
    (void)easel;
    return whole_view_of(input->pictures[camera]);
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const Act *act = policy;
    const Features *features = act->features;

    size_t tokens = 0;
    for (size_t camera = 0; camera < features->camera_count; camera++) {
        const Picture *picture = &input->pictures[camera];
        fill_picture(runner, act->pixels, picture, layout_unchanged(picture));
        runner_queue(runner, act->camera_stage);
        tokens += grid_rows(feature_grid(act, picture));
    }

    float *positions = runner_fill(runner, act->image_positions, sequence(tokens));
    for (size_t camera = 0; positions && camera < features->camera_count; camera++) {
        Grid grid = feature_grid(act, &input->pictures[camera]);
        fill_grid_sinusoid(grid, act->transformer.width, positions);
        positions += grid_rows(grid) * act->transformer.width;
    }

    runner_fill_row(runner, act->state, input->state, features->state_size);
    runner_fill_row(runner, act->environment, input->environment, features->environment_size);
    if (runner_run(runner, act->policy_stage))
        read_chunk(runner, act->actions, features, actions);
}

static const char *const OPTIONS[] = {
    "vision_backbone", "replace_final_stride_with_dilation", "pre_norm", "dim_model", "n_heads",
    "dim_feedforward", "feedforward_activation", "n_encoder_layers", "n_decoder_layers",
    "latent_dim", "temporal_ensemble_coeff",
    /* Only for training. */
    "pretrained_backbone_weights", "use_vae", "n_vae_encoder_layers", "dropout", "kl_weight", NULL};

const Architecture ACT_ARCHITECTURE = {.type = "act",
                                       .size = sizeof(Act),
                                       .default_chunk_size = 100,
                                       .reads_environment = true,
                                       .needs_every_camera = true,
                                       .options = OPTIONS,
                                       .build = build,
                                       .limit = limit,
                                       .view = view,
                                       .predict = predict,
                                       .gguf_name = "act",
                                       .import_gguf = import_act_gguf};
