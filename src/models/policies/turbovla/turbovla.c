/* TurboVLA: the frames and the task meet without a language model, and ACT's decoder acts on both.
 *
 *     for each camera:  image = project(DINOv3(frame)) + its view's and its patches' positions
 *     text = project(BERT(task))                                             once for each task
 *     for each layer:   image, text += attention of each to the other
 *                       text = encoder layer(text), within its sub-sentences
 *     actions = tanh(MLP(decoder(learned queries, [image, text, state])))    horizon x action_size
 *
 * A fusion layer has one matrix of scores, so each side's queries are the other's keys. */
#include "models/policies/turbovla/files.h"
#include "models/policies/turbovla/robot.h"
#include "models/policies/turbovla/text.h"
#include "nn/layers.h"
#include "nn/transformer.h"

#define NORM_EPSILON 1e-5f

enum {
    ROBOTWIN_SIDE = 224 /* of the frames that its client sends, whatever the model takes */
};

typedef struct {
    const Features *features;
    TurboConfig config;
    TurboRobot robot;
    TurboText text;
    TurboPixels processor;
    size_t patches; /* of a view */

    Stage camera_stage, policy_stage;
    Slot pixels, image_tokens, state, actions;
} TurboVla;

typedef struct {
    Value image, text;
} Scene;

/* ---- The graph ---- */

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    TurboVla *turbo = policy;
    turbo->features = features;
    turbo->config = read_turbo_config(source, features);
    *tokenizer = plan_turbo_tokenizer(source, &turbo->config);
}

static size_t outputs_of(Scope layer)
{
    return parameter_shape(layer, "weight").sides[0];
}

static Value hidden_layer(Scope layer, MapOp activation, Value x)
{
    return activate(layer.graph, activation, linear(layer, x, outputs_of(layer)));
}

static void build_camera_stage(TurboVla *turbo, const PolicySource *source)
{
    Graph *g = source->weights.graph;
    size_t width = turbo->config.width;
    Dinov3Config tower = read_turbo_tower(source, &turbo->config, &turbo->processor);
    turbo->patches = tower.vit.side * tower.vit.side;
    if (failed(source->config.error))
        return;

    turbo->camera_stage = stage_begin(g, "camera");
    Value x = tap(g, "pixels", slot_read(g, turbo->pixels));
    x = tap(g, "tower", dinov3(scope(source->weights, TURBOVLA_TOWER), &tower, x));

    Scope s = scope(source->weights, "vision_projection");
    Value h = layer_norm(scope(s, "input_norm"), x, NORM_EPSILON);
    h = linear(scope(s, "mlp.3"), hidden_layer(scope(s, "mlp.0"), MAP_GELU, h), width);
    x = add(g, linear_unbiased(scope(s, "skip"), x, width), h);
    x = layer_norm(scope(s, "output_norm"), x, NORM_EPSILON);
    slot_append(g, turbo->image_tokens, tap(g, "image_tokens", x));
}

static Value image_positions(const TurboVla *turbo, Scope s)
{
    const TurboConfig *c = &turbo->config;
    size_t views = turbo->features->camera_count;
    size_t rows = views * turbo->patches;
    Shape shape = c->places_patches ? SHAPE(1, views, 1, c->width) : SHAPE(1, views, c->width);
    const float *of_views = parameter_copy(s, "view_embedding", shape);

    const float *gains = NULL;
    float *table;
    if (c->places_patches) {
        gains = parameter_copy(s, "patch_position_scale", SHAPE(1, views, 1, 1));
        table = parameter_copy(s, "patch_position_embedding",
                               SHAPE(1, views, turbo->patches, c->width));
    } else {
        table = graph_floats(s.graph, rows, c->width);
    }

    for (size_t i = 0; of_views && table && i < rows * c->width; i++) {
        size_t view = i / c->width / turbo->patches;
        table[i] = (gains ? gains[view] * table[i] : 0) + of_views[view * c->width + i % c->width];
    }
    return constant_floats(s.graph, table, rows, c->width);
}

/* `side` is "v" for the image, and "l" for the text. */
static Value add_attended(Scope layer, const char *side, Value x, Value attended)
{
    Graph *g = layer.graph;
    size_t width = channels_of(g, x);
    Value change = linear(scope(layer, "attn.out_%s_proj", side), attended, width);
    Value gain = parameter(layer, path_format("gamma_%s", side).text, SHAPE(width));
    return add(g, x, multiply(g, change, gain));
}

static Scene fuse(const TurboVla *turbo, Scope layer, size_t heads, Scene x)
{
    Graph *g = layer.graph;
    Scene h = {.image = layer_norm(scope(layer, "layer_norm_v"), x.image, NORM_EPSILON)};
    h.text = layer_norm(scope(layer, "layer_norm_l"), x.text, NORM_EPSILON);
    if (!turbo->config.keeps_residual)
        x = h;

    Scope s = scope(layer, "attn");
    size_t inner = outputs_of(scope(s, "v_proj"));
    Value image = linear(scope(s, "v_proj"), h.image, inner);
    Value image_values = linear(scope(s, "values_v_proj"), h.image, inner);
    Value text = linear(scope(s, "l_proj"), h.text, inner);
    Value text_values = linear(scope(s, "values_l_proj"), h.text, inner);

    Value words = without_padding(g, &turbo->text, text);
    Value word_values = without_padding(g, &turbo->text, text_values);
    Value read = attention(g, image, words, word_values, NO_VALUE, inner / heads);
    x.image = add_attended(layer, "v", x.image, read);
    Value seen = attention(g, text, image, image_values, NO_VALUE, inner / heads);
    x.text = add_attended(layer, "l", x.text, seen);
    return x;
}

static Value interact(const TurboVla *turbo, Scope s, Scene x)
{
    Graph *g = s.graph;
    const TurboConfig *c = &turbo->config;
    TransformerConfig encoder = {
        .width = c->width, .heads = larger(c->heads / 2, 1), .activation = MAP_RELU};
    Value sentences = slot_read(g, turbo->text.sentences);

    for (size_t index = 0; index < c->fusion_layers; index++) {
        x = fuse(turbo, scope(s, "fusion_layers.%zu", index), encoder.heads, x);

        Scope layer = scope(s, "text_layers.%zu", index);
        encoder.hidden = outputs_of(scope(layer, "linear1"));
        x.text = encoder_layer(layer, &encoder, (Sequence){x.text, NO_VALUE}, sentences);
        if (c->keeps_padding_zero)
            x.text = with_zero_padding(g, &turbo->text, x.text);
    }
    return concatenate(g, x.image, x.text);
}

static Value state_tokens(Scope s, Value state, size_t width)
{
    Graph *g = s.graph;
    size_t count = parameter_shape(s, "position").sides[1];
    Value x = layer_norm(scope(s, "net.0"), state, NORM_EPSILON);
    x = linear(scope(s, "net.4"), hidden_layer(scope(s, "net.1"), MAP_GELU, x), count * width);
    x = add(g, x, parameter(s, "position", SHAPE(1, count, width)));
    return layer_norm(scope(s, "output_norm"), reshape(g, x, width), NORM_EPSILON);
}

/* No norm comes before it, so a large channel of the decoder makes all of its sums large. */
static Value action_head(Scope s, Value x, size_t action_size)
{
    const size_t hidden_layers = 2;
    for (size_t index = 0; index < hidden_layers; index++) {
        Scope layer = scope(s, "%zu", index);
        x = activate(s.graph, MAP_RELU, delicate_linear(layer, x, outputs_of(layer)));
    }
    return activate(s.graph, MAP_TANH,
                    delicate_linear(scope(s, "%zu", hidden_layers), x, action_size));
}

static Value decode(const TurboVla *turbo, Scope s, Value memory)
{
    Graph *g = s.graph;
    const TurboConfig *c = &turbo->config;
    const Features *features = turbo->features;
    TransformerConfig decoder = {.width = c->width,
                                 .hidden = outputs_of(scope(s, "decoder.layers.0.linear1")),
                                 .heads = c->heads,
                                 .decoder_layers = c->decoder_layers,
                                 .activation = MAP_RELU,
                                 .pre_norm = true,
                                 .lacks_decoder_norm = true};

    size_t kept = features->needed_rows < features->chunk_size ? features->needed_rows : 0;
    Value x = parameter(s, "action_queries.weight", SHAPE(features->chunk_size, c->width));
    x = transformer_decoder(scope(s, "decoder"), &decoder, (Sequence){x, NO_VALUE},
                            (Sequence){memory, NO_VALUE}, kept);

    return action_head(scope(s, "action_projection.layers"), tap(g, "decoder", x),
                       features->action_size);
}

static void build_policy_stage(TurboVla *turbo, Scope s)
{
    Graph *g = s.graph;
    turbo->policy_stage = stage_begin(g, "policy");
    Value positions = image_positions(turbo, s);
    Scene scene = {.image = add(g, slot_read(g, turbo->image_tokens), positions)};
    scene.text = slot_read(g, turbo->text.rows);
    Value fused =
        tap(g, "encoder", interact(turbo, scope(s, "vision_language_interaction"), scene));

    Value state = state_tokens(scope(s, "action_head.state_projection"), slot_read(g, turbo->state),
                               turbo->config.width);
    Value memory = concatenate(g, fused, state);
    slot_append(g, turbo->actions, decode(turbo, scope(s, "action_head.decoder"), memory));
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    TurboVla *turbo = policy;
    const TurboConfig *c = &turbo->config;
    turbo->robot = read_turbo_robot(source, c->is_robotwin);

    Graph *g = source->weights.graph;
    turbo->pixels = slot_declare(g, "frame", COLOURS);
    turbo->image_tokens = slot_declare(g, "image tokens", c->width);
    turbo->state = slot_declare(g, "state", turbo->features->state_size);
    turbo->actions = slot_declare(g, "actions", turbo->features->action_size);

    size_t task_bytes = build_turbo_text(&turbo->text, source, c);
    build_camera_stage(turbo, source);
    build_policy_stage(turbo, source->weights);
    return (PolicyTraits){.resizes_frames = c->is_robotwin,
                          .task_bytes = task_bytes,
                          .typical_state = turbo->robot.typical_state,
                          .state_range = turbo->robot.state_range,
                          .action_range = turbo->robot.action_range};
}

/* ---- Requests ---- */

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    (void)limits;
    const TurboVla *turbo = policy;
    const Features *features = turbo->features;
    size_t side = turbo->config.side;
    limit_turbo_text(&turbo->text, slots);

    slots->of[turbo->pixels.index] = (Grid){side, side};
    slots->of[turbo->image_tokens.index] = sequence(features->camera_count * turbo->patches);
    slots->of[turbo->state.index] = sequence(1);
    slots->of[turbo->actions.index] = sequence(features->chunk_size);
    slots->queued[turbo->camera_stage.index] = features->camera_count;
    if (turbo->config.is_robotwin)
        slots->host_bytes =
            resize_room((Extent){ROBOTWIN_SIDE, ROBOTWIN_SIDE}) + resize_room((Extent){side, side});
}

static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const TurboVla *turbo = policy;
    const TurboConfig *c = &turbo->config;
    Picture picture = input->pictures[camera];
    if (!c->is_robotwin && !has_side(&picture, c->side))
        error_set(
            easel->error, SINEW_BAD_INPUT,
            "the frame from %s is %zu x %zu, but the policy takes only %zu x %zu; resize it as "
            "its training data was",
            turbo->features->cameras[camera].name, picture.width, picture.height, c->side, c->side);

    Resize sent = {RESIZE_OPENCV_AREA, .target = {ROBOTWIN_SIDE, ROBOTWIN_SIDE}};
    if (c->is_robotwin && !input->is_resized && !has_side(&picture, ROBOTWIN_SIDE))
        picture = picture_resize(easel, &picture, sent);

    Resize taken = {RESIZE_TORCH_FLOATS, turbo->processor.filter, .target = {c->side, c->side}};
    return whole_view_of(has_side(&picture, c->side) ? picture
                                                     : picture_resize(easel, &picture, taken));
}

static void encode_task(const void *policy, Runner *runner, const PolicyInput *input, void *encoded)
{
    encode_turbo_task(&((const TurboVla *)policy)->text, runner, input, encoded);
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const TurboVla *turbo = policy;
    const Features *features = turbo->features;
    for (size_t camera = 0; camera < features->camera_count; camera++) {
        Easel easel = runner_easel(runner);
        CameraView seen = view(turbo, &easel, input, camera);
        seen.picture.levels = &turbo->processor.levels;
        seen.picture.float_levels = &turbo->processor.float_levels;
        fill_picture(runner, turbo->pixels, &seen.picture, seen.layout);
        runner_queue(runner, turbo->camera_stage);
    }

    fill_turbo_task(&turbo->text, runner, input->encoded_task);
    runner_fill_row(runner, turbo->state, input->state, features->state_size);
    if (runner_run(runner, turbo->policy_stage))
        read_chunk(runner, turbo->actions, features, actions);
}

static void normalise_state(const void *policy, float *state)
{
    turbo_normalise_state(&((const TurboVla *)policy)->robot, state);
}

static void unnormalise(const void *policy, float *actions)
{
    turbo_unnormalise(&((const TurboVla *)policy)->robot, actions);
}

static void binarise_gripper(const void *policy, float *actions)
{
    turbo_binarise_grippers(&((const TurboVla *)policy)->robot, actions);
}

const Architecture TURBOVLA_ARCHITECTURE = {.type = "turbovla",
                                            .size = sizeof(TurboVla),
                                            .reads_text = true,
                                            .needs_every_camera = true,
                                            .has_embodiments = true,
                                            .normalises_itself = true,
                                            .build = build,
                                            .limit = limit,
                                            .view = view,
                                            .predict = predict,
                                            .import = import_turbovla,
                                            .gguf_name = "turbovla",
                                            .import_gguf = import_turbovla_gguf,
                                            .prepare = prepare,
                                            .encode_task = encode_task,
                                            .normalise_state = normalise_state,
                                            .before_unnormalising = unnormalise,
                                            .binarise_gripper = binarise_gripper};
