/* pi0 and pi0.5: PaliGemma reads the scene, and a narrower Gemma denoises actions against it.
 *
 *     for each camera:  image tokens = projector(ViT(frame))               256 of them
 *     keys, values of each layer = Gemma([image tokens, prompt tokens])
 *     x = noise;  for t = 1, 0.9 ... 0.1:  x -= expert(x, t, keys, values) / 10
 *
 * The prefix sees all of itself. Actions see the prefix and each other, so every row of the chunk
 * is computed however few are needed. Padding and absent cameras are left out instead of masked.
 *
 * pi0 joins the time to each action, and makes the state the expert's first token. That token does
 * not see the actions, so it runs once. pi0.5 writes the state into the prompt, and the time sets
 * the expert's norms, which folds their weights into a table for each step. */
#include "models/import/vla_cpp_expert.h"
#include "models/policies/pi/inputs.h"
#include "models/shared/decoders.h"
#include "models/shared/expert.h"
#include "models/shared/flow_slots.h"

typedef struct {
    const Features *features;
    PiConfig config;
    float *frequencies;

    Stage camera_stage, embedding_stage, policy_stage;
    Slot pixels, image_tokens, tokens, embeddings, state;
    FlowSlots flow;
    Slot prefix_rotations, state_rotations, action_rotations;
} Pi;

/* ---- The graph ---- */

static void build_camera_stage(Pi *pi, Scope s)
{
    const PiConfig *c = &pi->config;
    Graph *g = s.graph;
    pi->camera_stage = stage_begin(g, "camera");

    Value x = tap(g, "pixels", slot_read(g, pi->pixels));
    x = tap(g, "tower", vit(scope(s, PI_TOWER), &c->tower, x, NO_VALUE));
    x = linear(scope(s, PI_PROJECTOR), x, c->text.width);
    slot_append(g, pi->image_tokens, x);
}

/* As a stage of its own, the table of half a billion values need not go to an NPU. */
static void build_embedding_stage(Pi *pi, Scope s)
{
    Graph *g = s.graph;
    pi->embedding_stage = stage_begin(g, "embedding");

    const char *name = embedding_table_name(s, PI_TEXT ".embed_tokens.weight",
                                            PI_BACKBONE ".lm_head.weight", true);
    Shape shape = SHAPE(parameter_shape(s, name).sides[0], pi->config.text.width);
    Value ids = tap(g, "tokens", slot_read(g, pi->tokens));
    slot_append(g, pi->embeddings, gather(g, parameter(s, name, shape), ids));
}

typedef struct {
    const PiConfig *config;
    Scope scope;
    KeyValues prefix[MAX_LAYERS];
    Positions positions;
    Value times; /* pi0.5's condition for each step */
} Expert;

static Scope expert_layer(const Expert *expert, size_t layer)
{
    return scope(expert->scope, PI_EXPERT ".model.layers.%zu", layer);
}

static Positions unmasked(Graph *g, Slot rotations)
{
    return (Positions){.rotations = slot_read(g, rotations)};
}

static void join_state(const Pi *pi, Expert *expert)
{
    const PiConfig *c = &pi->config;
    Graph *g = expert->scope.graph;
    Value x = linear(scope(expert->scope, "state_proj"), slot_read(g, pi->state), c->expert.width);
    Positions positions = unmasked(g, pi->state_rotations);
    for (size_t layer = 0; layer < c->layers; layer++)
        x = decoder_block(expert_layer(expert, layer), &c->expert, x, positions,
                          &expert->prefix[layer]);
}

static Value time_conditions(const PiConfig *c, Scope s)
{
    Graph *g = s.graph;
    size_t width = c->expert.width;
    Value x = time_embeddings(g, &c->flow, (Span){0, c->flow.steps}, width);
    x = activate(g, MAP_SILU, linear(scope(s, "time_mlp_in"), x, width));
    return activate(g, MAP_SILU, linear(scope(s, "time_mlp_out"), x, width));
}

static Value expert_velocity(const void *context, Value actions, FlowStep step)
{
    const Expert *expert = context;
    const PiConfig *c = expert->config;
    Scope s = expert->scope;

    DecoderConfig gemma = c->expert;
    gemma.conditions = expert->times;
    gemma.condition_row = step.index;

    Value x = c->is_pi05 ? linear(scope(s, "action_in_proj"), actions, gemma.width)
                         : embed_actions(s, &c->flow, actions, step, gemma.width);
    for (size_t layer = 0; layer < c->layers; layer++) {
        KeyValues prefix = expert->prefix[layer];
        x = decoder_block(expert_layer(expert, layer), &gemma, x, expert->positions, &prefix);
    }

    x = decoder_norm(scope(s, PI_EXPERT ".model.norm"), &gemma, x);
    return linear(scope(s, "action_out_proj"), x, c->action_width);
}

/* The head never runs. The rest is pi0's, which a conversion of pi0.5 from openpi may still hold.
 */
static void ignore_leftovers(const Expert *expert)
{
    const PiConfig *c = expert->config;
    ignore_parameters(expert->scope, PI_EXPERT ".lm_head.");
    if (!c->is_pi05)
        return;

    ignore_parameters(expert->scope, "state_proj.");
    ignore_parameters(expert->scope, PI_EXPERT ".model.norm.weight");
    for (size_t layer = 0; layer < c->layers; layer++) {
        ignore_parameters(expert_layer(expert, layer), "input_layernorm.weight");
        ignore_parameters(expert_layer(expert, layer), "post_attention_layernorm.weight");
    }
}

static void build_policy_stage(Pi *pi, Scope s)
{
    const PiConfig *c = &pi->config;
    Graph *g = s.graph;
    pi->policy_stage = stage_begin(g, "policy");

    Expert expert = {.config = c, .scope = s};
    Value text = to_embedding_scale(g, slot_read(g, pi->embeddings));
    Value prefix = concatenate(g, slot_read(g, pi->image_tokens), text);
    cache_prefix(scope(s, PI_TEXT), &c->text, c->layers, prefix, unmasked(g, pi->prefix_rotations),
                 expert.prefix);
    if (c->is_pi05)
        expert.times = time_conditions(c, s);
    else
        join_state(pi, &expert);

    expert.positions = unmasked(g, pi->action_rotations);
    FlowInput input = read_flow_slots(g, &pi->flow);
    slot_append(g, pi->flow.actions, flow_integrate(g, &c->flow, input, expert_velocity, &expert));
    ignore_leftovers(&expert);
}

static void declare_slots(Pi *pi, Graph *g)
{
    const PiConfig *c = &pi->config;
    pi->pixels = slot_declare(g, "frame", COLOURS);
    pi->image_tokens = slot_declare(g, "image tokens", c->text.width);
    pi->tokens = slot_declare(g, "tokens", 1);
    pi->embeddings = slot_declare(g, "embeddings", c->text.width);
    pi->flow = declare_flow_slots(g, c->flow, pi->features->chunk_size, c->action_width);
    pi->prefix_rotations = slot_declare(g, "rotations", c->text.head_size);
    pi->action_rotations = slot_declare(g, "rotations", c->text.head_size);
    if (!c->is_pi05) {
        pi->state = slot_declare(g, "state", c->state_width);
        pi->state_rotations = slot_declare(g, "rotations", c->text.head_size);
    }
}

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    (void)policy;
    (void)tokenizer;
    vla_cpp_settle_cameras(source, features);
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    Pi *pi = policy;
    const PiConfig *c = &pi->config;
    Scope s = read_pi_config(&pi->config, source);
    pi->features = source->features;
    pi->frequencies = rope_frequencies(s.graph, c->text.head_size, PI_ROPE_BASE);
    if (!pi->frequencies)
        return (PolicyTraits){0};

    declare_slots(pi, s.graph);
    build_camera_stage(pi, s);
    build_embedding_stage(pi, s);
    build_policy_stage(pi, s);
    return (PolicyTraits){.noise_rows = pi->features->chunk_size,
                          .noise_width = c->action_width,
                          .steps = c->steps,
                          .is_flow = true,
                          .resizes_frames = true,
                          .prompt_bytes = c->is_pi05 ? pi05_prompt_bytes(c) : 0};
}

/* ---- Requests ---- */

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const Pi *pi = policy;
    const PiConfig *c = &pi->config;
    size_t image_tokens = c->tower.side * c->tower.side * pi->features->camera_count;

    slots->of[pi->pixels.index] = c->canvas;
    slots->of[pi->image_tokens.index] = sequence(image_tokens);
    slots->of[pi->tokens.index] = slots->of[pi->embeddings.index] = sequence(limits.tokens);
    limit_flow_slots(&pi->flow, slots);
    slots->of[pi->prefix_rotations.index] = sequence(image_tokens + limits.tokens);
    slots->of[pi->action_rotations.index] = sequence(pi->features->chunk_size);
    if (!c->is_pi05)
        slots->of[pi->state.index] = slots->of[pi->state_rotations.index] = sequence(1);

    slots->queued[pi->camera_stage.index] = pi->features->camera_count;
    slots->queued[pi->embedding_stage.index] = 1;
}

/* Returns the next position. */
static size_t place_rows(const Pi *pi, Runner *runner, Slot rotations, Span positions)
{
    fill_rope_table(runner, rotations, positions, pi->frequencies);
    return positions.first + positions.count;
}

static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const Pi *pi = policy;
    const Picture *frame = &input->pictures[camera];
    const char *name = pi->features->cameras[camera].name;
    return (CameraView){*frame, pi_fit_frame(&pi->config, frame, name, easel->error)};
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const Pi *pi = policy;
    const PiConfig *c = &pi->config;
    const Features *features = pi->features;

    fill_tokens(runner, pi->tokens, input->tokens, input->token_count);
    runner_queue(runner, pi->embedding_stage);
    for (size_t camera = 0; camera < features->camera_count; camera++) {
        if (input->pictures[camera].width == 0)
            continue;

        Easel easel = runner_easel(runner);
        CameraView seen = view(pi, &easel, input, camera);
        fill_picture(runner, pi->pixels, &seen.picture, seen.layout);
        runner_queue(runner, pi->camera_stage);
    }

    size_t prefix = grid_rows(runner_slot(runner, pi->image_tokens).grid) + input->token_count;
    size_t next = place_rows(pi, runner, pi->prefix_rotations, (Span){0, prefix});
    if (!c->is_pi05) {
        runner_fill_row(runner, pi->state, input->state, features->state_size);
        next = place_rows(pi, runner, pi->state_rotations, (Span){next, 1});
    }
    place_rows(pi, runner, pi->action_rotations, (Span){next, features->chunk_size});

    fill_flow_slots(runner, &pi->flow, input);
    if (runner_run(runner, pi->policy_stage))
        read_chunk(runner, pi->flow.actions, features, actions);
}

static void write_prompt(const void *policy, const char *task, const PolicyInput *input,
                         Prompt *prompt)
{
    const Pi *pi = policy;
    pi05_write_prompt(&pi->config, task, input->state, pi->features->state_size, prompt);
}

const Architecture PI0_ARCHITECTURE = {.type = "pi0",
                                       .size = sizeof(Pi),
                                       .default_chunk_size = 50,
                                       .reads_text = true,
                                       .pads_state = true,
                                       .options = PI_OPTIONS,
                                       .build = build,
                                       .limit = limit,
                                       .view = view,
                                       .predict = predict,
                                       .gguf_name = "pi0",
                                       .import_gguf = import_pi0_gguf,
                                       .prepare = prepare};

const Architecture OLD_PI0_ARCHITECTURE = {.type = "pi0",
                                           .size = sizeof(Pi),
                                           .default_chunk_size = 50,
                                           .reads_text = true,
                                           .pads_state = true,
                                           .options = OLD_PI0_OPTIONS,
                                           .build = build,
                                           .limit = limit,
                                           .view = view,
                                           .predict = predict,
                                           .recognises = is_old_pi0,
                                           .prepare = prepare_old_pi0};

const Architecture PI05_ARCHITECTURE = {.type = "pi05",
                                        .size = sizeof(Pi),
                                        .default_chunk_size = 50,
                                        .reads_text = true,
                                        .pads_state = true,
                                        .options = PI_OPTIONS,
                                        .pre_steps = (const char *const[]){PI_STATE_STEP, NULL},
                                        .build = build,
                                        .limit = limit,
                                        .view = view,
                                        .predict = predict,
                                        .gguf_name = "pi05",
                                        .import_gguf = import_pi05_gguf,
                                        .prepare = prepare,
                                        .write_prompt = write_prompt};
