/* GR00T N1.7: the first layers of a Qwen3-VL read the scene, and a DiT denoises actions against it.
 *
 *     features = Qwen3-VL(a user's turn of each camera's view and the task), before any final norm
 *     x = noise;  for t = 0, 0.25 ... 0.75:  x += head(x, t, state, features) / 4
 *
 * The head's cross-attention takes the text's rows and the pictures' in turn. Its encoders and its
 * decoder have weights for each embodiment, of which only the chosen one's are read. */
#include <math.h>

#include "models/backbones/files.h"
#include "models/backbones/qwen3_vl.h"
#include "models/policies/groot/gguf.h"
#include "models/policies/groot/head.h"
#include "models/policies/groot/task.h"
#include "models/policies/groot/versions.h"
#include "models/policies/groot_n17/config.h"

#define DEFAULT_TASK "Perform the task."

typedef struct {
    const Features *features;
    GrootN17Config config;
    QwenBackbone backbone;
    ChatTurn *turns; /* for one camera, two and so on */
    GrootHeadSlots head;
} GrootN17;

/* ---- Loading ---- */

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    GrootN17 *groot = policy;
    groot->features = features;
    if (source->statistics)
        error_set(source->config.error, SINEW_BAD_INPUT,
                  "--statistics is not for GR00T N1.7, whose embodiment decides its statistics");

    if (json_field(source->config, "type").value)
        read_lerobot_n17(&groot->config, source, features);
    else
        read_nvidia_n17(&groot->config, source, features);
    put_views_first(&groot->config.order, features);

    tokenizer->name = groot->config.processor;
    tokenizer->encoding.add_special_tokens = true;
}

static Value build_backbone(GrootN17 *groot, const PolicySource *source, Scope s)
{
    const GrootN17Config *c = &groot->config;
    QwenVlConfig *vlm = &groot->backbone.config;
    Error *error = source->config.error;
    *vlm = find_qwen_vl_config(source, c->backbone);
    vlm->text.layers = smaller(vlm->text.layers, c->layers);
    vlm->text.may_tie_head = true;
    check_feature_width(source, c->feature_width, c->backbone, vlm->text.block.width);

    groot->turns = region_allocate(source->region, c->order.count, sizeof(ChatTurn), error);
    for (size_t i = 0; !failed(error) && i < c->order.count; i++) {
        TurnPlan plan = {.pictures = (i + 1) * c->order.repeats, .mark = QWEN_PICTURE_TOKEN};
        find_chat_turn(&groot->turns[i], source, c->processor, plan);
    }

    QwenProcessor processor = find_qwen_processor(source, c->processor, &vlm->tower);
    return build_qwen_backbone(&groot->backbone, s, &processor, NULL);
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    GrootN17 *groot = policy;
    const GrootN17Config *c = &groot->config;
    Scope s = source->weights;
    if (json_field(source->config, "type").value)
        s = scope(s, "_groot_model");

    groot->head = declare_head_slots(s.graph, &c->head);
    Value features = build_backbone(groot, source, scope(s, "backbone.model"));
    build_groot_head(s, &c->head, &groot->head, features);

    PolicyTraits traits = groot_traits(&c->head, c->steps);
    traits.adds_state = c->decoder.relative_count > 0;
    traits.prompt_bytes = sizeof(ChatTurn) + sizeof DEFAULT_TASK;
    traits.typical_state = typical_pose(source, c->state, &c->decoder);
    traits.state_range = c->state_range;
    traits.action_range = c->action_range;
    return traits;
}

/* ---- Requests ---- */

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const GrootN17 *groot = policy;
    const GrootN17Config *c = &groot->config;
    const QwenProcessor *processor = &groot->backbone.tower.processor;
    Extent largest = largest_view(&c->view, groot->features, limits.frame);
    size_t tokens = qwen_most_tokens(processor, largest);
    size_t pictures = c->order.count * c->order.repeats;

    qwen_backbone_limit(&groot->backbone, pictures, tokens, limits.tokens, slots);
    limit_head_slots(&groot->head, limits.tokens, size_product(pictures, tokens), slots);
    slots->host_bytes = size_sum(view_room(&c->view, largest), qwen_resize_room(processor, tokens));
}

static void normalise_state(const void *policy, float *state)
{
    const GrootN17Config *c = &((const GrootN17 *)policy)->config;
    for (size_t i = 0; i < c->state.size; i++) {
        float value = to_unit_range(state[i], c->state.low[i], c->state.high[i]);
        state[i] = c->clips_state ? fminf(fmaxf(value, -1), 1) : value;
    }
}

/* Absent cameras are left out, and the rest keep their order. */
static size_t gather_frames(const ViewOrder *order, const PolicyInput *input,
                            const Picture **frames, Error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < order->count; i++)
        if (input->pictures[order->cameras[i]].width > 0)
            frames[count++] = &input->pictures[order->cameras[i]];

    if (count == 0)
        error_set(error, SINEW_BAD_INPUT, "missing camera: the policy looks through none of these");
    return count;
}

static void write_prompt(const void *policy, const char *task, const PolicyInput *input,
                         Prompt *prompt)
{
    const GrootN17 *groot = policy;
    const Picture *frames[MAX_CAMERAS];
    size_t count = gather_frames(&groot->config.order, input, frames, prompt->error);
    if (count == 0)
        return;

    const ChatTurn *turn = &groot->turns[count - 1];
    prompt_format(prompt, "%s", turn->before);
    size_t start = prompt->length;
    append_styled_task(
        prompt, task,
        (TaskStyle){.is_formal = groot->config.formalises_task, .keeps_underscores = true});

    /* Upstream looks for an empty task again, once the punctuation has gone. */
    prompt_format(prompt, "%s%s", prompt->length == start ? DEFAULT_TASK : "", turn->after);
}

static Picture fit_view(const GrootN17 *groot, Easel *easel, const Picture *frame, bool is_resized,
                        size_t most_tokens)
{
    const QwenProcessor *processor = &groot->backbone.tower.processor;
    Picture picture = is_resized ? *frame : make_view(&groot->config.view, easel, frame);
    if (failed(easel->error))
        return picture;

    Extent extent = {picture.width, picture.height};
    Extent fitted = qwen_fit(processor, extent, easel->error);
    if (qwen_tokens_of(processor, fitted) > most_tokens)
        refuse_large_view(frame, is_resized && groot->config.view.target.height > 0, easel->error);

    if (picture.bytes && same_extent(fitted, extent))
        return picture;
    return picture_resize(easel, &picture,
                          (Resize){RESIZE_TORCH_BYTES, processor->filter, fitted, false});
}

static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const GrootN17 *groot = policy;
    const ViewOrder *order = &groot->config.order;
    for (size_t i = 0; i < order->count; i++)
        if (order->cameras[i] == camera)
            return whole_view_of(
                fit_view(groot, easel, &input->pictures[camera], input->is_resized, SIZE_MAX));

    error_set(easel->error, SINEW_UNSUPPORTED, "the policy does not look through %s",
              groot->features->cameras[camera].name);
    return (CameraView){0};
}

static Grid see(const GrootN17 *groot, Runner *runner, const Picture *frame, bool is_resized)
{
    const QwenTower *tower = &groot->backbone.tower;
    Easel easel = runner_easel(runner);
    size_t most_tokens = grid_rows(runner->limits.of[tower->squares.index]);
    Picture fitted = fit_view(groot, &easel, frame, is_resized, most_tokens);
    return failed(runner->error) ? (Grid){0, 0} : qwen_see(tower, runner, &fitted);
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const GrootN17 *groot = policy;
    const GrootN17Config *c = &groot->config;
    const QwenBackbone *backbone = &groot->backbone;

    const Picture *frames[MAX_CAMERAS];
    size_t count = gather_frames(&c->order, input, frames, runner->error);
    QwenPrompt prompt = {input->tokens, input->token_count, .picture_count = 0};
    for (size_t repeat = 0; repeat < c->order.repeats; repeat++)
        for (size_t i = 0; i < count; i++)
            prompt.pictures[prompt.picture_count++] =
                see(groot, runner, frames[i], input->is_resized);

    int32_t picture_token = backbone->config.picture_token;
    qwen_read_prompt(backbone, runner, &prompt);
    qwen_find_rows(backbone, runner, &prompt, picture_token, false, groot->head.text_rows);
    qwen_find_rows(backbone, runner, &prompt, picture_token, true, groot->head.image_rows);
    runner_fill_row(runner, groot->head.state, input->state, groot->features->state_size);

    fill_flow_slots(runner, &groot->head.flow, input);
    if (runner_run(runner, backbone->stage))
        read_chunk(runner, groot->head.flow.actions, groot->features, actions);
}

/* Decoding must come before an absolute_actions_processor, unless it adds the state by itself. */
static void decode_plain(const void *policy, float *actions)
{
    const GrootN17 *groot = policy;
    if (groot->config.decoder.relative_count == 0)
        decode_actions(&groot->config.decoder, NULL, groot->features->needed_rows, actions);
}

static void decode_relative(const void *policy, const float *state, float *actions)
{
    const GrootN17 *groot = policy;
    if (groot->config.decoder.relative_count > 0)
        decode_actions(&groot->config.decoder, state, groot->features->needed_rows, actions);
}

static void binarise_gripper(const void *policy, float *actions)
{
    const GrootN17 *groot = policy;
    convert_gripper(&groot->config.decoder, groot->features->needed_rows, actions);
}

static const char *const PRE_STEPS[] = {GROOT_N17_PACK_STEP, GROOT_N17_ENCODE_STEP, NULL};
static const char *const POST_STEPS[] = {GROOT_N17_DECODE_STEP, GROOT_N17_UNPACK_STEP, NULL};

const Architecture GROOT_N17_ARCHITECTURE = {.type = "groot",
                                             .size = sizeof(GrootN17),
                                             .default_chunk_size = 40,
                                             .reads_text = true,
                                             .has_embodiments = true,
                                             .has_base = true,
                                             .normalises_itself = true,
                                             .default_task = DEFAULT_TASK,
                                             .options = GROOT_N17_OPTIONS,
                                             .pre_steps = PRE_STEPS,
                                             .post_steps = POST_STEPS,
                                             .build = build,
                                             .limit = limit,
                                             .view = view,
                                             .predict = predict,
                                             .recognises = is_groot_n17,
                                             .gguf_name = GROOT_N17_GGUF,
                                             .import_gguf = import_groot_n17,
                                             .prepare = prepare,
                                             .normalise_state = normalise_state,
                                             .write_prompt = write_prompt,
                                             .before_unnormalising = decode_plain,
                                             .after_unnormalising = decode_relative,
                                             .binarise_gripper = binarise_gripper};
