/* Octo.
 *
 *     for each task:    task     = linear(T5(tokens, padded))
 *     for each frame:   tokens   = linear(stem(crop(resize(frame))))
 *     for each state:   tokens   = linear(each value, or its bin)
 *                       readouts = transformer(task, the last few ticks' tokens, readouts)
 *                       summary  = the mean of the last tick's readouts, or attention over them
 *                       actions  = diffusion(summary), or limit tanh(linear(summary) / limit)
 *
 * A tick's positions change as it ages, so only its tokens can be kept for the next prediction. */
#include <string.h>

#include "format/published.h"
#include "image/tensorflow.h"
#include "models/policies/octo/gguf.h"
#include "models/policies/octo/sequence.h"
#include "models/policies/octo/statistics.h"
#include "nn/layers.h"

typedef struct {
    const Features *features;
    OctoConfig config;
    OctoStatistics statistics;

    Stage task_stage, input_stages[MAX_OCTO_INPUTS], transformer_stage, head_stage;
    Slot ids, visible_ids, task, inputs[MAX_OCTO_INPUTS], new_tokens, tokens, readouts, noise,
        actions;
    OctoSequence sequence;
} Octo;

/* An observation in the session's history. Its inputs wait until a prediction needs their tokens,
 * as most ticks make none. */
typedef struct {
    uint32_t present; /* a bit for each input */
    bool has_tokens;
    float values[]; /* room for each input, and then the tokens of those that are present */
} Moment;

static size_t input_start(const Octo *o, size_t index)
{
    const OctoInput *inputs = o->config.inputs.items;
    size_t start = 0;
    for (size_t i = 0; i < index; i++)
        start += grid_rows(inputs[i].grid) * inputs[i].channels;
    return start;
}

static float *tokens_of(const Octo *o, Moment *moment)
{
    return moment->values + input_start(o, o->config.inputs.count);
}

/* ---- Loading ---- */

static bool recognises(const char *folder, Json config)
{
    (void)folder;
    return authors_layout(config) == LAYOUT_OCTO;
}

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    Octo *o = policy;
    DiffusionHeadConfig *chunk = &o->config.head.chunk;
    o->features = features;
    o->config = read_octo_config(source, features, tokenizer);
    if (failed(source->config.error))
        return;

    o->statistics = read_octo_statistics(source);
    features->action_size = chunk->real_width = o->statistics.action.size;
    if (chunk->real_width > chunk->width)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s: action_dim is %zu, but the dataset's actions have %zu values",
                  source->config.file, chunk->width, chunk->real_width);
}

static void declare_slots(Octo *o, Graph *g)
{
    const OctoConfig *c = &o->config;
    o->ids = slot_declare(g, "task", 1);
    o->visible_ids = slot_declare(g, "task's visible keys", 2);
    o->task = slot_declare(g, "task's tokens", c->width);
    for (size_t i = 0; i < c->inputs.count; i++)
        o->inputs[i] = slot_declare(g, c->inputs.items[i].name, c->inputs.items[i].channels);
    o->new_tokens = slot_declare(g, "new tokens", c->width);
    o->tokens = slot_declare(g, "all tokens", c->width);
    o->sequence = declare_octo_sequence(g);
    o->readouts = slot_declare(g, "readouts", c->width);
    o->noise = slot_declare(g, "noise", c->head.chunk.rows * c->head.chunk.width);
    o->actions = slot_declare(g, "actions", c->head.chunk.width);
}

static void build_task_stage(Octo *o, Scope s)
{
    Graph *g = s.graph;
    const OctoTask *task = &o->config.task;
    o->task_stage = stage_begin(g, "text encoder");
    Value ids = tap(g, "tokens", slot_read(g, o->ids));
    Value x = t5_encoder(scope(s, "task_tokenizers_%s.hf_model", task->name), &task->encoder, ids,
                         slot_read(g, o->visible_ids), task->length);
    x = tap(g, "text_encoder", x);
    slot_append(g, o->task, linear(scope(s, "task_%s_projection", task->name), x, o->config.width));
}

static void build_head_stage(Octo *o, Scope s)
{
    Graph *g = s.graph;
    const OctoHead *head = &o->config.head;
    const DiffusionHeadConfig *chunk = &head->chunk;
    size_t width = o->config.width;
    o->head_stage = stage_begin(g, "action head");

    Value x = slot_read(g, o->readouts);
    x = head->pools_by_attention ? attention_pool(scope(s, "map_head"), x, OCTO_POOL_HEADS)
                                 : mean_of_parts(g, reshape(g, x, head->readouts * width), width);
    if (head->diffuses) {
        x = diffusion_head(scope(s, "diffusion_model"), chunk, x, slot_read(g, o->noise));
    } else {
        x = linear(scope(s, "mean_proj"), x, chunk->rows * chunk->width);
        x = scale(g, activate(g, MAP_TANH, scale(g, x, 1 / chunk->limit)), chunk->limit);
    }
    slot_append(g, o->actions, reshape(g, x, chunk->width));
}

static void ignore_other_heads(const PolicySource *source)
{
    Json heads = json_field(json_field(source->config, "model"), "heads");
    for (JsonCursor cursor = json_fields(heads); json_next(&cursor);)
        if (strcmp(cursor.field.key, "action") != 0)
            ignore_parameters(scope(source->weights, "heads_%s", cursor.field.key), "");
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    Octo *o = policy;
    const OctoConfig *c = &o->config;
    Scope s = scope(source->weights, "octo_transformer");
    Graph *g = s.graph;
    require_text(json_field(source->tokenizer_settings, "padding_side"), "right",
                 "sinew pads Octo's task on the right");

    declare_slots(o, g);
    build_task_stage(o, s);
    for (size_t i = 0; i < c->inputs.count; i++) {
        o->input_stages[i] = stage_begin(g, c->inputs.items[i].name);
        Value x = octo_tokens(s, &c->inputs, i, slot_read(g, o->inputs[i]), c->width);
        slot_append(g, o->new_tokens, x);
        slot_append(g, o->tokens, x);
    }

    o->transformer_stage = stage_begin(g, "transformer");
    size_t ticks = o->features->observation_steps;
    Value readouts = octo_readouts(s, c, ticks, o->sequence, slot_read(g, o->tokens));
    slot_append(g, o->readouts, tap(g, "readouts", readouts));
    build_head_stage(o, scope(source->weights, "heads_action"));
    ignore_other_heads(source);

    const DiffusionHeadConfig *chunk = &c->head.chunk;
    size_t moment_floats =
        input_start(o, c->inputs.count) + count_octo_tokens(&c->inputs, UINT32_MAX) * c->width;
    return (PolicyTraits){.noise_rows = c->head.diffuses ? chunk->rows : 0,
                          .noise_width = c->head.diffuses ? chunk->width : 0,
                          .steps = {chunk->steps, chunk->steps},
                          .resizes_frames = true,
                          .has_step_noise = c->head.diffuses,
                          .moment_bytes = sizeof(Moment) + moment_floats * sizeof(float),
                          .task_bytes = c->task.length * c->width * sizeof(float),
                          .max_tokens = c->task.length,
                          .typical_state = o->statistics.state.centres,
                          .state_range = o->statistics.state.seen,
                          .action_range = o->statistics.action.seen};
}

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    (void)limits;
    const Octo *o = policy;
    const OctoConfig *c = &o->config;
    size_t ticks = o->features->observation_steps;
    size_t tokens = ticks * count_octo_tokens(&c->inputs, UINT32_MAX);

    slots->of[o->ids.index] = slots->of[o->visible_ids.index] = sequence(c->task.length);
    slots->of[o->task.index] = sequence(c->task.length);
    slots->of[o->new_tokens.index] = sequence(tokens);
    slots->of[o->tokens.index] = sequence(c->task.length + tokens);
    limit_octo_sequence(c, ticks, o->sequence, slots);
    slots->of[o->readouts.index] = sequence(c->head.readouts);
    slots->of[o->noise.index] = sequence(c->head.chunk.steps);
    slots->of[o->actions.index] = sequence(c->head.chunk.rows);

    for (size_t i = 0; i < c->inputs.count; i++) {
        Grid grid = c->inputs.items[i].grid;
        slots->of[o->inputs[i].index] = grid;
        slots->queued[o->input_stages[i].index] = ticks;
        if (i < c->inputs.camera_count)
            slots->host_bytes =
                larger(slots->host_bytes, tensorflow_room((Extent){grid.width, grid.height}));
    }
}

/* ---- Requests ---- */

static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const Octo *o = policy;
    return view_for_octo(&o->config.inputs, easel, input, camera);
}

static void remember(const void *policy, Runner *runner, const PolicyInput *input, void *memory)
{
    const Octo *o = policy;
    Moment *moment = memory;
    moment->present = 0;
    moment->has_tokens = false;
    for (size_t i = 0; i < o->config.inputs.count; i++)
        if (write_octo_input(&o->config.inputs, i, runner_easel(runner), input,
                             moment->values + input_start(o, i)))
            moment->present |= 1U << i;
}

/* T5 hides the padding from its queries, but the transformer sees what T5 makes of it. A caller's
 * own tokens may be padded already. */
static void encode_task(const void *policy, Runner *runner, const PolicyInput *input, void *encoded)
{
    const Octo *o = policy;
    const OctoTask *task = &o->config.task;
    size_t count = input->token_count;
    while (count > 1 && input->tokens[count - 1] == task->padding_id)
        count--;

    float *ids = runner_fill(runner, o->ids, sequence(task->length));
    float *visible = runner_fill(runner, o->visible_ids, sequence(task->length));
    for (size_t i = 0; ids && visible && i < task->length; i++) {
        ids[i] = (float)(i < count ? input->tokens[i] : task->padding_id);
        visible[2 * i] = 0;
        visible[2 * i + 1] = (float)count;
    }
    if (runner_run(runner, o->task_stage))
        memcpy(encoded, runner_slot(runner, o->task).values,
               task->length * o->config.width * sizeof(float));
}

static void queue_tokens(const Octo *o, Runner *runner, Moment *moment)
{
    const OctoInputs *inputs = &o->config.inputs;
    if (moment->has_tokens) {
        runner_append(runner, o->tokens, tokens_of(o, moment),
                      count_octo_tokens(inputs, moment->present));
        return;
    }

    for (size_t i = 0; i < inputs->count; i++) {
        if (!(moment->present >> i & 1))
            continue;
        size_t start = input_start(o, i);
        float *rows = runner_fill(runner, o->inputs[i], inputs->items[i].grid);
        if (rows)
            memcpy(rows, moment->values + start, (input_start(o, i + 1) - start) * sizeof(float));
        runner_queue(runner, o->input_stages[i]);
    }
}

static void keep_tokens(const Octo *o, const Runner *runner, void *const *history)
{
    const float *found = runner_slot(runner, o->new_tokens).values;
    for (size_t tick = 0; tick < o->features->observation_steps; tick++) {
        Moment *moment = history[tick];
        if (moment->has_tokens)
            continue;

        size_t count = count_octo_tokens(&o->config.inputs, moment->present) * o->config.width;
        memcpy(tokens_of(o, moment), found, count * sizeof(float));
        moment->has_tokens = true;
        found += count;
    }
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const Octo *o = policy;
    const OctoConfig *c = &o->config;
    size_t ticks = o->features->observation_steps;
    runner_append(runner, o->tokens, input->encoded_task, c->task.length);

    /* Upstream hides the copies that stand for the time before an episode. */
    uint32_t present[MAX_TICKS] = {0};
    for (size_t tick = 0; tick < ticks; tick++) {
        Moment *moment = input->history[tick];
        if (tick + 1 == ticks || moment != input->history[tick + 1]) {
            present[tick] = moment->present;
            queue_tokens(o, runner, moment);
        }
    }

    fill_octo_sequence(c, present, ticks, o->sequence, runner);
    runner_queue(runner, o->transformer_stage);
    if (c->head.diffuses)
        runner_append(runner, o->noise, input->noise, c->head.chunk.steps);
    if (!runner_run(runner, o->head_stage))
        return;

    keep_tokens(o, runner, input->history);
    read_chunk(runner, o->actions, o->features, actions);
}

static void normalise_state(const void *policy, float *state)
{
    const Octo *o = policy;
    normalise_octo_state(&o->statistics, state);
}

static void unnormalise(const void *policy, float *actions)
{
    const Octo *o = policy;
    for (size_t row = 0; row < o->features->needed_rows; row++)
        unnormalise_octo_action(&o->statistics, actions + row * o->features->action_size);
}

const Architecture OCTO_ARCHITECTURE = {.type = "octo",
                                        .size = sizeof(Octo),
                                        .reads_text = true,
                                        .normalises_itself = true,
                                        .recognises = recognises,
                                        .gguf_name = "octo",
                                        .import_gguf = import_octo_gguf,
                                        .prepare = prepare,
                                        .build = build,
                                        .limit = limit,
                                        .view = view,
                                        .remember = remember,
                                        .encode_task = encode_task,
                                        .predict = predict,
                                        .normalise_state = normalise_state,
                                        .before_unnormalising = unnormalise};
