/* VLA-JEPA: Qwen3-VL reads the scene into a run of special tokens, and a DiT acts on those.
 *
 *     prompt = chat(frames, "Your task is ... <action tokens> ... <embodied tokens>.")
 *     context = Qwen3-VL(prompt) at the embodied tokens, before the last norm
 *     actions = head(context, state, noise)
 *
 * The decoder is causal, so the prompt ends at its last embodied token, and the last layer computes
 * only those tokens. The world model serves only to train. */
#include <math.h>
#include <string.h>

#include "models/policies/vla_jepa/config.h"
#include "models/policies/vla_jepa/gguf.h"
#include "models/shared/action_head_config.h"
#include "models/shared/flow_slots.h"

typedef struct {
    const Features *features;
    TokenizerPlan tokenizer;
    JepaConfig config;
    QwenBackbone backbone;
    Slot embodied_rows, state;
    FlowSlots flow;
} VlaJepa;

/* ---- The graph ---- */

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    VlaJepa *jepa = policy;
    jepa->tokenizer = *tokenizer = plan_jepa_tokenizer(source);

    /* The state's encoder follows the dataset, and so the statistics, whatever is declared. */
    features->pads_state = json_number(json_field(source->config, "state_dim"), 8) > 0;
}

static Value read_scene(VlaJepa *jepa, const PolicySource *source)
{
    QwenVlConfig *c = &jepa->backbone.config;
    *c = find_qwen_vl_config(source, jepa->tokenizer.name);
    c->text.vocabulary = larger(c->text.vocabulary, tokenizer_size(source->tokenizer));

    QwenProcessor processor = find_qwen_processor(source, jepa->tokenizer.name, &c->tower);
    jepa->embodied_rows = slot_declare(source->weights.graph, "rows of embodied tokens", 1);
    return build_qwen_backbone(&jepa->backbone, scope(source->weights, "model.qwen.model"),
                               &processor, &jepa->embodied_rows);
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    VlaJepa *jepa = policy;
    const JepaConfig *c = &jepa->config;
    const Features *features = jepa->features = source->features;
    read_jepa_config(&jepa->config, source, &jepa->tokenizer);

    ActionHeadConfig head = read_vla_jepa_head(source->config, features);
    SolverSteps steps =
        read_solver_steps(source, json_field(source->config, "num_inference_timesteps"), 4);
    head.steps = steps.taken;

    Graph *g = source->weights.graph;
    jepa->state = slot_declare(g, "state", features->state_size);
    jepa->flow =
        declare_flow_slots(g, head_flow(&head), features->chunk_size, features->action_size);

    ActionHeadInput input = {.features = read_scene(jepa, source)};
    input.state = features->state_size > 0 ? slot_read(g, jepa->state) : NO_VALUE;
    input.flow = read_flow_slots(g, &jepa->flow);
    Scope s = scope(source->weights, "model");
    slot_append(g, jepa->flow.actions, action_head(scope(s, "action_model"), &head, input));
    ignore_parameters(s, "video_encoder.");
    ignore_parameters(s, "video_predictor.");

    return (PolicyTraits){.noise_rows = features->chunk_size,
                          .noise_width = features->action_size,
                          .steps = steps,
                          .is_flow = true,
                          .resizes_frames = c->shrunk.width > 0,
                          .prompt_bytes = sizeof c->turn + c->text_length};
}

/* ---- Requests ---- */

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const VlaJepa *jepa = policy;
    const JepaConfig *c = &jepa->config;
    const QwenProcessor *processor = &jepa->backbone.tower.processor;

    /* A size that cannot be fitted is refused by each request. */
    Error ignored = {0};
    size_t tokens =
        c->shrunk.width > 0
            ? qwen_tokens_of(processor, qwen_fit(processor, c->shrunk, &ignored))
            : qwen_most_tokens(processor, (Extent){limits.frame.width, limits.frame.height});
    qwen_backbone_limit(&jepa->backbone, jepa->features->camera_count, tokens, limits.tokens,
                        slots);
    slots->host_bytes = size_sum(resize_room(c->shrunk), qwen_resize_room(processor, tokens));

    slots->of[jepa->embodied_rows.index] = sequence(c->embodied_count);
    slots->of[jepa->state.index] = sequence(1);
    limit_flow_slots(&jepa->flow, slots);
}

static void write_prompt(const void *policy, const char *task, const PolicyInput *input,
                         Prompt *prompt)
{
    (void)input;
    const JepaConfig *c = &((const VlaJepa *)policy)->config;
    prompt_format(prompt, "%s%s", c->turn.before, c->text);
    for (size_t at = strlen(c->text); at < c->text_length; at += 1 + strlen(c->text + at + 1))
        prompt_format(prompt, "%s%s", task, c->text + at + 1);
    prompt_format(prompt, "%s", c->turn.after);
}

/* The frames stay floats throughout. */
static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const VlaJepa *jepa = policy;
    const QwenProcessor *processor = &jepa->backbone.tower.processor;
    Picture picture = input->pictures[camera];
    Extent shrunk = jepa->config.shrunk;
    if (shrunk.width > 0 && !input->is_resized)
        picture = picture_resize(easel, &picture, (Resize){RESIZE_TORCH_AREA, .target = shrunk});

    Resize resize = {RESIZE_TORCH_FLOATS, .filter = processor->filter};
    resize.target = qwen_fit(processor, (Extent){picture.width, picture.height}, easel->error);
    if (shrunk.width > 0 && input->is_resized &&
        qwen_tokens_of(processor, resize.target) >
            qwen_tokens_of(processor, qwen_fit(processor, shrunk, easel->error)))
        qwen_refuse_resized_frame(&picture, easel->error);
    return whole_view_of(picture_resize(easel, &picture, resize));
}

static size_t needed_tokens(const VlaJepa *jepa, const PolicyInput *input, Error *error)
{
    size_t needed = 0;
    size_t embodied = 0;
    for (size_t i = 0; i < input->token_count; i++) {
        bool is_embodied = input->tokens[i] == jepa->config.embodied_token;
        embodied += is_embodied;
        if (is_embodied || input->tokens[i] == jepa->backbone.config.picture_token)
            needed = i + 1;
    }

    if (embodied != jepa->config.embodied_count)
        error_set(error, SINEW_BAD_INPUT,
                  "the prompt has %zu embodied tokens, but its template has %zu; a task may not "
                  "hold any",
                  embodied, jepa->config.embodied_count);
    return needed;
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const VlaJepa *jepa = policy;
    const Features *features = jepa->features;
    QwenPrompt prompt = {input->tokens, needed_tokens(jepa, input, runner->error),
                         .picture_count = features->camera_count};
    for (size_t camera = 0; camera < features->camera_count; camera++) {
        Easel easel = runner_easel(runner);
        CameraView seen = view(jepa, &easel, input, camera);
        prompt.pictures[camera] = qwen_see(&jepa->backbone.tower, runner, &seen.picture);
    }

    qwen_read_prompt(&jepa->backbone, runner, &prompt);
    qwen_find_rows(&jepa->backbone, runner, &prompt, jepa->config.embodied_token, true,
                   jepa->embodied_rows);
    runner_fill_row(runner, jepa->state, input->state, features->state_size);

    fill_flow_slots(runner, &jepa->flow, input);
    if (runner_run(runner, jepa->backbone.stage))
        read_chunk(runner, jepa->flow.actions, features, actions);
}

static void clip_and_snap(const void *policy, float *actions)
{
    const VlaJepa *jepa = policy;
    const JepaConfig *c = &jepa->config;
    size_t width = jepa->features->action_size;
    for (size_t row = 0; row < jepa->features->needed_rows; row++, actions += width) {
        for (size_t joint = 0; c->clips && joint < width; joint++)
            actions[joint] = fminf(fmaxf(actions[joint], -1), 1);
        if (c->snap.is_on)
            actions[c->snap.column] = actions[c->snap.column] >= c->snap.threshold ? 1 : 0;
    }
}

static void binarise(const void *policy, const float *state, float *actions)
{
    (void)state;
    const VlaJepa *jepa = policy;
    GripperStep step = jepa->config.binarise;
    for (size_t row = 0; step.is_on && row < jepa->features->needed_rows; row++) {
        float *gripper = actions + row * jepa->features->action_size + step.column;
        *gripper = *gripper > step.threshold ? -1 : 1;
    }
}

static const char *const POST_STEPS[] = {JEPA_CLIP_STEP, JEPA_SNAP_STEP, JEPA_BINARISE_STEP, NULL};

const Architecture VLA_JEPA_ARCHITECTURE = {.type = "vla_jepa",
                                            .size = sizeof(VlaJepa),
                                            .default_chunk_size = 7,
                                            .reads_text = true,
                                            .needs_every_camera = true,
                                            .default_task = "Execute the robot action.",
                                            .keeps_blank_task = true,
                                            .options = VLA_JEPA_OPTIONS,
                                            .post_steps = POST_STEPS,
                                            .build = build,
                                            .limit = limit,
                                            .view = view,
                                            .predict = predict,
                                            .gguf_name = "vla_jepa",
                                            .import_gguf = import_vla_jepa_gguf,
                                            .prepare = prepare,
                                            .write_prompt = write_prompt,
                                            .before_unnormalising = clip_and_snap,
                                            .after_unnormalising = binarise};
