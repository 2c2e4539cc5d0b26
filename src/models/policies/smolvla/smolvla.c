/* SmolVLA: a cut-down SmolVLM reads the scene, and a narrower expert denoises actions against it.
 *
 *     for each camera:  image tokens = connector(shuffle(ViT(frame)))     1,024 patches to 64
 *     keys, values of each layer = VLM([image tokens, task tokens, state token])
 *     x = noise;  for t = 1, 0.9 ... 0.1:  x -= expert(x, t, keys, values) / 10
 *
 * Images and text see each other but not the state, which sees everything. An expert layer sees the
 * prefix and, causally, the actions; or else only the prefix, through its own projections. Padding
 * and absent cameras are left out instead of masked. So are the actions after the needed ones,
 * which no earlier action sees. */
#include "models/import/vla_cpp_expert.h"
#include "models/policies/smolvla/aloha.h"
#include "models/policies/smolvla/config.h"
#include "models/shared/decoders.h"
#include "models/shared/expert.h"
#include "models/shared/flow_slots.h"
#include "nn/layers.h"
#include "nn/positions.h"

/* LeRobot uses this whatever the backbone's config says. */
#define ROPE_BASE 10000.0

typedef struct {
    Slot rotations, visible;
} PositionSlots;

typedef struct {
    const Features *features;
    SmolVlaConfig config;

    Stage camera_stage, empty_camera_stage, policy_stage;
    Slot pixels, image_tokens, tokens, state;
    FlowSlots flow;
    PositionSlots prefix_positions, action_positions;
} SmolVla;

/* ---- The graph ---- */

static Scope vlm_scope(Scope s)
{
    return scope(s, "vlm_with_expert.vlm.model");
}

static Value embed_tokens(const SmolVlaConfig *c, Scope s, Value ids)
{
    const char *name =
        embedding_table_name(s, "vlm_with_expert.vlm.model.text_model.embed_tokens.weight",
                             "vlm_with_expert.vlm.lm_head.weight", c->vlm.ties_embeddings);
    return gather(s.graph, parameter(s, name, SHAPE(c->vlm.vocabulary, c->vlm.text.width)), ids);
}

/* Puts the special tokens, which are not scaled, around an image's tokens or around nothing. */
static Value mark_image(const SmolVlaConfig *c, Scope s, Value tokens)
{
    if (!c->marks_images)
        return tokens;

    Graph *g = s.graph;
    Value around = embed_tokens(c, s, constant_filled(g, 1, 1, (float)c->around_image_token));
    Value global = embed_tokens(c, s, constant_filled(g, 1, 1, (float)c->global_image_token));
    return concatenate(g, concatenate(g, concatenate(g, around, global), tokens), around);
}

static void build_camera_stages(SmolVla *vla, Scope s)
{
    const SmolVlaConfig *c = &vla->config;
    Graph *g = s.graph;
    Scope vlm = vlm_scope(s);

    vla->camera_stage = stage_begin(g, "camera");
    Value x = tap(g, "pixels", slot_read(g, vla->pixels));
    x = vit(scope(vlm, "vision_model"), &c->vlm.tower, x,
            bucketed_places(g, &c->vlm.tower, c->canvas));
    x = pixel_shuffle(g, tap(g, "tower", x), c->shuffle_side, c->vlm.shuffle_factor);
    x = linear_unbiased(scope(vlm, "connector.modality_projection.proj"), x, c->vlm.text.width);
    slot_append(g, vla->image_tokens, mark_image(c, s, to_embedding_scale(g, x)));

    if (c->marks_images) {
        vla->empty_camera_stage = stage_begin(g, "empty camera");
        slot_append(g, vla->image_tokens, mark_image(c, s, NO_VALUE));
    }
}

static Positions read_positions(Graph *g, PositionSlots slots)
{
    Value rotations = slot_read(g, slots.rotations);
    return (Positions){.rotations = rotations, .visible = slot_read(g, slots.visible)};
}

typedef struct {
    const SmolVlaConfig *config;
    Scope scope;
    KeyValues prefix[MAX_LAYERS];
    Positions after_prefix;
    Value from_zero; /* rotations */
} Expert;

static void read_prefix(const SmolVla *vla, Scope s, KeyValues *caches)
{
    const SmolVlaConfig *c = &vla->config;
    Graph *g = s.graph;
    Value ids = tap(g, "tokens", slot_read(g, vla->tokens));
    Value text = to_embedding_scale(g, embed_tokens(c, s, ids));
    Value state = linear(scope(s, "state_proj"), slot_read(g, vla->state), c->vlm.text.width);

    Value x = concatenate(g, concatenate(g, slot_read(g, vla->image_tokens), text), state);
    Positions positions = read_positions(g, vla->prefix_positions);
    cache_prefix(scope(vlm_scope(s), "text_model"), &c->vlm.text, c->vlm.text_layers, x, positions,
                 caches);
}

static Value expert_velocity(const void *context, Value actions, FlowStep step)
{
    const Expert *expert = context;
    const SmolVlaConfig *c = expert->config;
    Scope own = scope(expert->scope, "vlm_with_expert.lm_expert");

    Value x = embed_actions(expert->scope, &c->flow, actions, step, c->expert.width);
    for (size_t layer = 0; layer < c->vlm.text_layers; layer += c->expert_spacing) {
        Scope block = scope(own, "layers.%zu", layer / c->expert_spacing);
        KeyValues prefix = expert->prefix[layer];
        if (attends_to_itself(c, layer))
            x = decoder_block(block, &c->expert, x, expert->after_prefix, &prefix);
        else
            x = cross_decoder_block(block, &c->expert, x, expert->from_zero, prefix);
    }

    x = rms_norm(scope(own, "norm"), x, c->expert.epsilon);
    return linear(scope(expert->scope, "action_out_proj"), x, c->action_width);
}

static void build_policy_stage(SmolVla *vla, Scope s)
{
    const SmolVlaConfig *c = &vla->config;
    Graph *g = s.graph;
    vla->policy_stage = stage_begin(g, "policy");

    Expert expert = {.config = c, .scope = s};
    read_prefix(vla, s, expert.prefix);
    expert.after_prefix = read_positions(g, vla->action_positions);

    size_t rows = vla->features->needed_rows;
    float *rotations = graph_floats(g, rows, c->expert.head_size);
    if (rotations)
        fill_rotations((Span){0, rows}, c->expert.head_size, ROPE_BASE, rotations);
    expert.from_zero = constant_floats(g, rotations, rows, c->expert.head_size);

    FlowInput input = read_flow_slots(g, &vla->flow);
    slot_append(g, vla->flow.actions, flow_integrate(g, &c->flow, input, expert_velocity, &expert));
}

static PositionSlots declare_positions(Graph *g, size_t head_size)
{
    Slot rotations = slot_declare(g, "rotations", head_size);
    return (PositionSlots){rotations, slot_declare(g, "visible keys", 2)};
}

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    (void)policy;
    vla_cpp_settle_cameras(source, features);
    if (!source->old_statistics)
        return;

    require_flag(json_field(source->config, "adapt_to_pi_aloha"), false,
                 "sinew has only LeRobot 0.4's form of that, which acts on normalised values");

    /* Before LeRobot 0.4 the policy did its own tokenizing, and cut nothing. */
    *tokenizer =
        (TokenizerPlan){.name = json_text(json_required(source->config, "vlm_model_name"), ""),
                        .encoding.add_special_tokens = true,
                        .ends_with_newline = true};
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    SmolVla *vla = policy;
    vla->features = source->features;
    vla->config = read_smolvla_config(source);

    const SmolVlaConfig *c = &vla->config;
    Scope s = scope(source->weights, "model");
    Graph *g = s.graph;
    vla->pixels = slot_declare(g, "frame", COLOURS);
    vla->image_tokens = slot_declare(g, "image tokens", c->vlm.text.width);
    vla->tokens = slot_declare(g, "tokens", 1);
    vla->state = slot_declare(g, "state", c->state_width);
    vla->flow = declare_flow_slots(g, c->flow, vla->features->needed_rows, c->action_width);
    vla->prefix_positions = declare_positions(g, c->vlm.text.head_size);
    vla->action_positions = declare_positions(g, c->expert.head_size);

    build_camera_stages(vla, s);
    build_policy_stage(vla, s);
    return (PolicyTraits){.noise_rows = vla->features->needed_rows,
                          .noise_width = c->action_width,
                          .steps = c->steps,
                          .is_flow = true,
                          .adapts_actions = c->adapts_aloha,
                          .resizes_frames = true};
}

/* ---- Requests ---- */

static void limit_positions(SlotLimits *slots, PositionSlots positions, size_t rows)
{
    slots->of[positions.rotations.index] = sequence(rows);
    slots->of[positions.visible.index] = sequence(rows);
}

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const SmolVla *vla = policy;
    const SmolVlaConfig *c = &vla->config;
    const Features *features = vla->features;

    size_t across = c->shuffle_side / c->vlm.shuffle_factor;
    size_t marks = c->marks_images ? 3 * (features->camera_count + features->empty_cameras) : 0;
    size_t image_tokens = across * across * features->camera_count + marks;

    slots->of[vla->pixels.index] = c->canvas;
    slots->of[vla->image_tokens.index] = sequence(image_tokens);
    slots->of[vla->tokens.index] = sequence(limits.tokens);
    slots->of[vla->state.index] = sequence(1);
    limit_flow_slots(&vla->flow, slots);
    limit_positions(slots, vla->prefix_positions, image_tokens + limits.tokens + 1);
    limit_positions(slots, vla->action_positions, features->needed_rows);
    slots->queued[vla->camera_stage.index] = features->camera_count;
    if (c->marks_images)
        slots->queued[vla->empty_camera_stage.index] = features->empty_cameras;
}

static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const SmolVla *vla = policy;
    const Picture *frame = &input->pictures[camera];
    const char *name = vla->features->cameras[camera].name;
    return (CameraView){*frame, fit_frame(frame, vla->config.canvas, name, easel->error)};
}

static void see(const SmolVla *vla, Runner *runner, const PolicyInput *input, size_t camera)
{
    Easel easel = runner_easel(runner);
    CameraView seen = view(vla, &easel, input, camera);
    fill_picture(runner, vla->pixels, &seen.picture, seen.layout);
    runner_queue(runner, vla->camera_stage);
}

static void see_cameras(const SmolVla *vla, Runner *runner, const PolicyInput *input)
{
    const Features *features = vla->features;
    size_t absent = features->unused_placeholders;
    for (size_t camera = 0; camera < features->camera_count; camera++) {
        if (input->pictures[camera].width > 0)
            see(vla, runner, input, camera);
        else
            absent++;
    }

    size_t empties = vla->config.marks_images ? smaller(absent, features->empty_cameras) : 0;
    for (size_t empty = 0; empty < empties; empty++)
        runner_queue(runner, vla->empty_camera_stage);
}

static void fill_positions(const SmolVla *vla, Runner *runner, PositionSlots slots, Span positions,
                           size_t open)
{
    float *rotations = runner_fill(runner, slots.rotations, sequence(positions.count));
    if (rotations)
        fill_rotations(positions, vla->config.expert.head_size, ROPE_BASE, rotations);
    fill_causal_ranges(runner, slots.visible, positions, open);
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const SmolVla *vla = policy;
    const SmolVlaConfig *c = &vla->config;
    const Features *features = vla->features;

    see_cameras(vla, runner, input);
    fill_tokens(runner, vla->tokens, input->tokens, input->token_count);

    float *state = runner_fill_row(runner, vla->state, input->state, features->state_size);
    if (state && c->adapts_aloha)
        aloha_adapt_state(state);

    fill_flow_slots(runner, &vla->flow, input);

    size_t prefix = grid_rows(runner_slot(runner, vla->image_tokens).grid) + input->token_count + 1;
    fill_positions(vla, runner, vla->prefix_positions, (Span){0, prefix}, prefix - 1);
    fill_positions(vla, runner, vla->action_positions, (Span){prefix, features->needed_rows}, 0);
    if (!runner_run(runner, vla->policy_stage))
        return;

    read_chunk(runner, vla->flow.actions, features, actions);
    for (size_t row = 0; c->adapts_aloha && row < features->needed_rows; row++)
        aloha_adapt_action(actions + row * features->action_size);
}

const Architecture SMOLVLA_ARCHITECTURE = {.type = "smolvla",
                                           .size = sizeof(SmolVla),
                                           .default_chunk_size = 50,
                                           .reads_text = true,
                                           .pads_state = true,
                                           .options = SMOLVLA_OPTIONS,
                                           .build = build,
                                           .limit = limit,
                                           .view = view,
                                           .predict = predict,
                                           .gguf_name = "smolvla",
                                           .import_gguf = import_smolvla_gguf,
                                           .prepare = prepare};
