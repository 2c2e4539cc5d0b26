/* GR00T N1.5: the first layers of Eagle read the scene, and the action head denoises against them.
 *
 *     for each camera:  picture tokens = connector(SigLIP(frame))             256 of them
 *     features = norm(Qwen3's first 12 layers(a chat turn of the pictures and the task))
 *     actions = head(features, state, noise) */
#include <string.h>

#include "models/backbones/eagle.h"
#include "models/policies/groot/gguf.h"
#include "models/policies/groot/head.h"
#include "models/policies/groot/scaling.h"
#include "models/policies/groot/versions.h"
#include "models/policies/groot_n15/config.h"
#include "nn/layers.h"

/* All of NVIDIA's data configs keep this much of each side of a frame. */
#define CROP_SCALE 0.95

enum {
    TEXT_TOKENS = 512,
    MARK_TOKENS = 16,   /* around a picture's own */
    ESCAPE_BYTES = 1024 /* what quoting may add to a task */
};

typedef struct {
    const Features *features;
    GrootN15Config config;
    Eagle eagle;
    EagleProcessor processor;
    Stage camera_stage;
    Slot pixels;
    GrootHeadSlots head;
} GrootN15;

/* ---- The graph ---- */

static Value connect(Scope s, const EagleConfig *c, Value x)
{
    size_t width = c->text.block.width;
    if (c->shuffle_factor > 1)
        x = pixel_shuffle(s.graph, x, c->tower.side, c->shuffle_factor);
    if (!c->has_mlp_connector)
        return linear(scope(s, "0"), x, width);

    x = layer_norm(scope(s, "0"), x, EAGLE_CONNECTOR_EPSILON);
    return finish_eagle_connector(s, linear(scope(s, "1"), x, width));
}

static void build_camera_stage(GrootN15 *groot, Scope eagle)
{
    const EagleConfig *c = &groot->eagle.config;
    Graph *g = eagle.graph;
    Scope tower = scope(eagle, "vision_model.vision_model");
    groot->pixels = slot_declare(g, "frame", COLOURS);
    groot->camera_stage = stage_begin(g, "camera");

    Value x = tap(g, "pixels", slot_read(g, groot->pixels));
    x = vit(tower, &c->tower, x, NO_VALUE);
    slot_append(g, groot->eagle.prompt, connect(scope(eagle, "mlp1"), c, tap(g, "tower", x)));
    ignore_parameters(tower, "head.");
}

static void build_policy_stage(GrootN15 *groot, Scope s, Scope language)
{
    const GrootN15Config *c = &groot->config;
    Value features = build_eagle_decoder(&groot->eagle, language, c->text_layers);
    if (c->feature_width > 0)
        features = linear(scope(s, "backbone.eagle_linear"), features, c->feature_width);
    build_groot_head(s, &c->head, &groot->head, tap(s.graph, "backbone", features));
}

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    GrootN15 *groot = policy;
    groot->features = features;
    groot->config = read_groot_n15_config(source, features);
    tokenizer->name = groot->config.processor_name;
    tokenizer->encoding.add_special_tokens = true;
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    GrootN15 *groot = policy;
    const GrootN15Config *c = &groot->config;
    Error *error = source->config.error;
    EagleConfig *model = &groot->eagle.config;
    *model = find_eagle_config(source, c->backbone_name);
    find_eagle_processor(&groot->processor, source, c->processor_name, model);
    if (c->text_layers > model->text.layers)
        error_set(error, SINEW_BAD_FILE, "%s: select_layer is %zu, but the backbone has %zu layers",
                  source->folder, c->text_layers, model->text.layers);
    if (failed(error))
        return (PolicyTraits){0};

    Scope s = c->is_nvidias ? source->weights : scope(source->weights, "_groot_model");
    Scope eagle = scope(s, "backbone.eagle_model");
    declare_eagle_slots(&groot->eagle, s.graph);
    groot->head = declare_head_slots(s.graph, &c->head);
    build_camera_stage(groot, eagle);
    build_policy_stage(groot, s, scope(eagle, "language_model"));

    size_t cameras = groot->features->camera_count;
    EagleTurn longest = groot->processor.turns[cameras];
    PolicyTraits traits = groot_traits(&c->head, c->steps);
    traits.prompt_bytes = strlen(longest.before) + strlen(longest.after) + ESCAPE_BYTES;
    traits.max_tokens = cameras * (model->picture_tokens + MARK_TOKENS) + TEXT_TOKENS;
    traits.typical_state = typical_values(source, c->robot.state);
    traits.state_range = c->robot.state;
    traits.action_range = c->robot.action;
    traits.default_task = c->is_nvidias ? "Perform the default behavior." : NULL;
    return traits;
}

/* ---- Requests ---- */

static Extent tile_of(const GrootN15 *groot)
{
    return (Extent){groot->processor.tile_side, groot->processor.tile_side};
}

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const GrootN15 *groot = policy;
    Extent tile = tile_of(groot);
    size_t cameras = groot->features->camera_count;

    slots->of[groot->pixels.index] = (Grid){tile.height, tile.width};
    slots->queued[groot->camera_stage.index] = cameras;
    eagle_limit(&groot->eagle, cameras, limits.tokens, slots);
    limit_head_slots(&groot->head, 0, 0, slots);
    slots->host_bytes = 2 * resize_room(tile);
}

static void normalise_state(const void *policy, float *state)
{
    const GrootRobot *robot = &((const GrootN15 *)policy)->config.robot;
    for (size_t i = 0; !robot->angle_groups.count && i < robot->state.size; i++)
        state[i] = to_unit_range(state[i], robot->state.low[i], robot->state.high[i]);
}

static void write_prompt(const void *policy, const char *task, const PolicyInput *input,
                         Prompt *prompt)
{
    const GrootN15 *groot = policy;
    size_t pictures = 0;
    for (size_t camera = 0; camera < groot->features->camera_count; camera++)
        pictures += input->pictures[camera].width > 0;

    prompt_format(prompt, "%s", groot->processor.turns[pictures].before);
    append_styled_task(prompt, task, groot->config.task_style);
    prompt_format(prompt, "%s", groot->processor.turns[pictures].after);
}

static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const GrootN15 *groot = policy;
    Picture picture = input->pictures[camera];
    Resize resize = {.method = RESIZE_TORCH_FLOATS, FILTER_BILINEAR, tile_of(groot)};
    if (groot->config.is_nvidias && !input->is_resized) {
        Extent kept = {larger((size_t)((double)picture.width * CROP_SCALE), 1),
                       larger((size_t)((double)picture.height * CROP_SCALE), 1)};
        picture = picture_crop_centre(&picture, kept);
        picture = picture_resize(easel, &picture, resize);
    }

    resize.method = RESIZE_TORCH_BYTES;
    resize.filter = groot->processor.filter;
    return whole_view_of(picture_resize(easel, &picture, resize));
}

static void see(const GrootN15 *groot, Runner *runner, const PolicyInput *input, size_t camera)
{
    Easel easel = runner_easel(runner);
    CameraView seen = view(groot, &easel, input, camera);
    seen.picture.levels = &groot->processor.levels;
    fill_picture(runner, groot->pixels, &seen.picture, seen.layout);
    runner_queue(runner, groot->camera_stage);
}

static void fill_state(const GrootN15 *groot, Runner *runner, const float *state)
{
    const GrootRobot *robot = &groot->config.robot;
    float *row = runner_fill_row(runner, groot->head.state, state, groot->features->state_size);
    for (size_t group = 0; row && group < robot->angle_groups.count; group++) {
        size_t size = robot->angle_groups.items[group].size;
        encode_angles(state, size, row);
        state += size;
        row += 2 * size;
    }
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const GrootN15 *groot = policy;
    EagleReading reading = eagle_begin(&groot->eagle, runner, input);
    for (size_t camera = 0; camera < groot->features->camera_count; camera++) {
        if (input->pictures[camera].width > 0) {
            see(groot, runner, input, camera);
            eagle_pass_picture(&reading, groot->eagle.config.picture_tokens);
        }
    }
    eagle_end(&reading);
    fill_state(groot, runner, input->state);

    fill_flow_slots(runner, &groot->head.flow, input);
    if (runner_run(runner, groot->eagle.stage))
        read_chunk(runner, groot->head.flow.actions, groot->features, actions);
}

static void unnormalise(const void *policy, float *actions)
{
    const GrootN15 *groot = policy;
    const Bounds *bounds = &groot->config.robot.action_scale;
    size_t size = groot->features->action_size;
    for (size_t i = 0; bounds->size > 0 && i < groot->features->needed_rows * size; i++)
        actions[i] = from_unit_range(actions[i], bounds->low[i % size], bounds->high[i % size]);
}

const Architecture GROOT_N15_ARCHITECTURE = {.type = "groot",
                                             .size = sizeof(GrootN15),
                                             .default_chunk_size = 50,
                                             .reads_text = true,
                                             .has_embodiments = true,
                                             .has_base = true,
                                             .normalises_itself = true,
                                             .default_task = "Perform the task.",
                                             .options = GROOT_N15_OPTIONS,
                                             .pre_steps = GROOT_N15_PRE_STEPS,
                                             .post_steps = GROOT_N15_POST_STEPS,
                                             .build = build,
                                             .limit = limit,
                                             .view = view,
                                             .predict = predict,
                                             .recognises = is_groot_n15,
                                             .gguf_name = GROOT_N15_GGUF,
                                             .import_gguf = import_groot_n15,
                                             .prepare = prepare,
                                             .normalise_state = normalise_state,
                                             .write_prompt = write_prompt,
                                             .before_unnormalising = unnormalise};
