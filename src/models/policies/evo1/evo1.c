/* Evo-1: the first layers of InternVL read the scene, and a head denoises actions against them.
 *
 *     context = [InternVL(pictures, task), state token]
 *     x = uniform noise;  for t = 0, 1/32 ... 31/32:  x += head(x, t, context) / 32
 *     head = MLP(pool(blocks(a token for each action)))
 *
 * The blocks attend only to the context, whose keys and values are computed once. Actions meet
 * only in the pool, which reads all of their tokens as one row, so none can be left out. */
#include "models/policies/evo1/evo1.h"

#include <string.h>

#include "nn/flow.h"
#include "nn/transformer.h"
#include "text/text.h"

#define NORM_EPSILON 1e-5f

enum {
    BLOCK_EXPANSION = 4,
    VIEW_TEXT_BYTES = 32 /* the most that the prompt has around a view's tokens */
};

/* ---- The graph ---- */

typedef struct {
    const Evo1Config *config;
    size_t rows;
    Scope scope;
    Value context, mask;
} Head;

static Value own_linear(const Head *head, const char *name, Value x, size_t outputs)
{
    const Evo1Config *c = head->config;
    Scope s = scope(head->scope, "%s", name);
    if (c->categories == 1)
        return linear(scope(s, "linear"), x, outputs);

    Shape shape = SHAPE(c->categories, channels_of(s.graph, x), outputs);
    return affine(s.graph, chosen_parameters(s, "weight", "bias", shape, c->category), x);
}

static Value own_rectified(const Head *head, const char *name, Value x, size_t outputs)
{
    return activate(head->scope.graph, MAP_RELU, own_linear(head, name, x, outputs));
}

/* A checkpoint has its tables of sinusoids, and what upstream loads is what it uses. */
static Value saved_table(const Head *head, const char *name, size_t rows)
{
    return parameter_layer(head->scope, name, SHAPE(1, rows, head->config->width), 0);
}

static Value action_tokens(const Head *head, Value actions)
{
    size_t width = head->config->width;
    if (head->rows == 1)
        return linear(scope(head->scope, "single_action_proj"), actions, width);

    Value x = own_rectified(head, "action_encoder.W1", actions, width);
    x = add(head->scope.graph, x, saved_table(head, "action_encoder.pos_encoding.pe", head->rows));
    x = own_rectified(head, "action_encoder.W2", x, width);
    return own_linear(head, "action_encoder.W3", x, width);
}

static Value block(const Head *head, Scope s, Value x, Value time)
{
    Graph *g = s.graph;
    const Evo1Config *c = head->config;
    Value h = layer_norm(scope(s, "norm1"), x, NORM_EPSILON);
    x = add(g, x, multihead_attention(scope(s, "attn"), c->heads, h, head->context, head->context));

    /* The time is added to the norm's result, so it can join its bias at load. */
    Value gain = parameter(s, "norm2.weight", SHAPE(c->width));
    Value shift = add(g, parameter(s, "norm2.bias", SHAPE(c->width)), time);
    h = normalise(g, x, gain, shift, NORM_EPSILON, true);
    h = activate(g, MAP_GELU, linear(scope(s, "ff.0"), h, BLOCK_EXPANSION * c->width));
    return add(g, x, linear(scope(s, "ff.2"), h, c->width));
}

static Value velocity(const void *context, Value actions, FlowStep step)
{
    const Head *head = context;
    const Evo1Config *c = head->config;
    Scope s = head->scope;
    Graph *g = s.graph;
    Span now = {(size_t)(step.time * (double)c->last_time), 1};
    Value time = slice_rows(g, saved_table(head, "time_pos_enc.pe", EVO1_TIME_ROWS), now);

    Value x = action_tokens(head, actions);
    for (size_t layer = 0; layer < c->layers; layer++)
        x = block(head, scope(s, "transformer_blocks.%zu", layer), x, time);
    x = layer_norm(scope(s, "norm_out"), x, NORM_EPSILON);

    if (head->rows > 1)
        x = linear(scope(s, "seq_pool_proj"), reshape(g, x, head->rows * c->width), c->width);
    else
        ignore_parameters(s, "seq_pool_proj.");

    x = own_rectified(head, "mlp_head.fc1", x, c->hidden);
    x = own_linear(head, "mlp_head.fc2", x, head->rows * c->action_width);
    return multiply(g, reshape(g, x, c->action_width), head->mask);
}

static Value column_mask(Graph *g, const Evo1Config *c)
{
    float *mask = graph_floats(g, 1, c->action_width);
    for (size_t column = 0; mask && column < c->moving_columns; column++)
        mask[column] = 1;
    return constant_floats(g, mask, 1, c->action_width);
}

PolicyTraits build_evo1(Evo1 *evo, Scope weights)
{
    const Evo1Config *c = &evo->config;
    Scope s = scope(weights, "model");
    Graph *g = s.graph;
    evo->state = slot_declare(g, "state", c->state_width);
    FlowConfig flow = {.steps = c->steps.taken, .time_rises = true};
    evo->flow = declare_flow_slots(g, flow, evo->features->chunk_size, c->action_width);
    Value scene = build_internvl(&evo->vlm, scope(s, "embedder.model"));

    Head head = {c, evo->features->chunk_size, scope(s, "action_head"), .mask = column_mask(g, c)};
    Value state =
        own_rectified(&head, "state_encoder.fc1", slot_read(g, evo->state), c->state_hidden);
    state = own_linear(&head, "state_encoder.fc2", state, c->width);
    head.context = concatenate(g, scene, tap(g, "state_token", state));

    FlowInput input = read_flow_slots(g, &evo->flow);
    input.noise = multiply(g, input.noise, head.mask);
    slot_append(g, evo->flow.actions, flow_integrate(g, &flow, input, velocity, &head));

    size_t view_bytes = evo->vlm.config.view_tokens * strlen(INTERNVL_PICTURE_TOKEN);
    return (PolicyTraits){.noise_rows = head.rows,
                          .noise_width = c->action_width,
                          .steps = c->steps,
                          .is_flow = true,
                          .adapts_actions = evo->features->action_size < c->moving_columns,
                          .resizes_frames = true,
                          .has_uniform_noise = true,
                          .prompt_bytes = evo->vlm.views * (view_bytes + VIEW_TEXT_BYTES)};
}

/* ---- Requests ---- */

void evo1_limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const Evo1 *evo = policy;
    internvl_limit(&evo->vlm, evo->features->camera_count, limits.tokens, slots);
    slots->of[evo->state.index] = sequence(1);
    limit_flow_slots(&evo->flow, slots);
}

void evo1_write_prompt(const void *policy, const char *task, const PolicyInput *input,
                       Prompt *prompt)
{
    (void)input;
    const InternVl *vlm = &((const Evo1 *)policy)->vlm;
    for (size_t view = 1; view <= vlm->views; view++) {
        prompt_format(prompt, "Image-%zu: <img>", view);
        for (size_t i = 0; i < vlm->config.view_tokens; i++)
            prompt_format(prompt, INTERNVL_PICTURE_TOKEN);
        prompt_format(prompt, "</img>\n");
    }

    Text stripped = text_stripped((Text){task, strlen(task)});
    prompt_append(prompt, stripped.bytes, stripped.length);
}

CameraView evo1_view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    return whole_view_of(
        internvl_view(&((const Evo1 *)policy)->vlm, easel, &input->pictures[camera]));
}

void evo1_predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const Evo1 *evo = policy;
    const Features *features = evo->features;
    bool is_filled[MAX_CAMERAS] = {0};
    for (size_t camera = 0; camera < features->camera_count; camera++) {
        is_filled[camera] = input->pictures[camera].width > 0;
        if (is_filled[camera])
            internvl_see(&evo->vlm, runner, &input->pictures[camera]);
    }

    /* LeRobot moves the views that it has to the front. */
    size_t filled = grid_rows(runner_slot(runner, evo->vlm.pictures).grid);
    for (size_t i = 0; evo->vlm.masked == MASKED_DROPPED && i < features->camera_count; i++)
        is_filled[i] = i * evo->vlm.config.view_tokens < filled;
    internvl_read_prompt(
        &evo->vlm, runner,
        (InternVlPrompt){input->tokens, input->token_count, is_filled, input->encoded_task});

    float *state = runner_fill_row(runner, evo->state, input->state, features->state_size);
    for (size_t i = features->state_size; state && i < evo->config.state_width; i++)
        state[i] = evo->config.state_padding;
    fill_flow_slots(runner, &evo->flow, input);

    if (runner_run(runner, evo->vlm.stage))
        read_chunk(runner, evo->flow.actions, features, actions);
}

/* ---- LeRobot's port ---- */

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    Evo1 *evo = policy;
    evo->features = features;
    evo->config = read_evo1_config(source, features, tokenizer);
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    Evo1 *evo = policy;
    read_evo1_backbone(source, &evo->config, &evo->vlm);
    return failed(source->config.error) ? (PolicyTraits){0} : build_evo1(evo, source->weights);
}

static void binarise_gripper(const void *policy, float *actions)
{
    const Evo1 *evo = policy;
    const Evo1Gripper *gripper = &evo->config.gripper;
    for (size_t row = 0; gripper->is_binary && row < evo->features->needed_rows; row++) {
        float *value = &actions[row * evo->features->action_size + gripper->column];
        *value = *value > gripper->threshold ? gripper->above : gripper->below;
    }
}

const Architecture EVO1_ARCHITECTURE = {.type = "evo1",
                                        .size = sizeof(Evo1),
                                        .default_chunk_size = 50,
                                        .reads_text = true,
                                        .needs_every_camera = true,
                                        .has_embodiments = true,
                                        .pads_statistics = true,
                                        .options = EVO1_OPTIONS,
                                        .pre_steps = EVO1_PRE_STEPS,
                                        .post_steps = EVO1_POST_STEPS,
                                        .build = build,
                                        .limit = evo1_limit,
                                        .view = evo1_view,
                                        .predict = evo1_predict,
                                        .prepare = prepare,
                                        .write_prompt = evo1_write_prompt,
                                        .binarise_gripper = binarise_gripper};
