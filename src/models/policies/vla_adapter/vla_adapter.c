/* VLA-Adapter: Qwen2.5 reads the scene into learned queries, and a head reads each of its layers.
 *
 *     x[0] = [the prompt's first token, towers(frames), the rest of the prompt, queries]
 *     x[i + 1] = layer(x[i]), with the last norm after the last layer
 *     read[i] = x[i + 1] at the row before each picture token, and at that before each query
 *     actions = head(task = the first 512 rows of read[i], adapter = [the rest, state token])
 *
 * The decoder is causal, so the last query and the stop token after it are left out. The last layer
 * computes only the rows that are read. */
#include "format/published.h"
#include "models/languages/llama/config.h"
#include "models/policies/prismatic/files.h"
#include "models/policies/prismatic/towers.h"
#include "models/policies/vla_adapter/gguf.h"
#include "models/shared/decoders.h"
#include "nn/bridge.h"
#include "nn/layers.h"
#include "nn/regression_head.h"

#define TURN_START "<|im_start|>"
#define TURN_END "<|im_end|>\n"
#define QUESTION_START                                                                             \
    TURN_START "system\nYou are Qwen, created by Alibaba Cloud. You are a helpful "                \
               "assistant." TURN_END TURN_START "user\nWhat action should the robot take to "
#define QUESTION_END "?" TURN_END TURN_START "assistant\n"

enum {
    /* The authors' head takes these as they are, whatever the cameras and the width. */
    TASK_ROWS = 512,
    HEADS = 8,
    ROPE_BASE = 10000,

    MAX_TOKENS = 512
};

typedef struct {
    Prismatic family;
    PrismaticTowers towers;
    LlamaConfig text;
    size_t picture_rows, query_rows;

    Stage embedding_stage, policy_stage;
    Slot tokens, words, order, rotations, visible, read, state, actions;
} VlaAdapter;

static size_t read_rows(const VlaAdapter *vla)
{
    return vla->picture_rows + vla->query_rows;
}

static size_t sequence_rows(const VlaAdapter *vla, size_t tokens)
{
    return tokens + read_rows(vla) - 1;
}

/* ---- The files ---- */

static bool import(Import *import)
{
    const char *type = prismatic_text_type(import);
    if (!type || strcmp(type, QWEN2_FAMILY.name) != 0)
        return false;

    import_prismatic_folder(import, false);
    return true;
}

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    prepare_prismatic(policy, source, features);
    if (features->state_size == 0)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s has no proprio_projector--STEP_checkpoint.pt; get that file, as "
                  "VLA-Adapter's head always reads the state",
                  source->folder);

    tokenizer->name = VLA_ADAPTER_NAME;
    tokenizer->encoding.add_special_tokens = true;
}

/* The authors' transformers ignores rope_scaling, and applies any window. */
static void check_backbone(const VlaAdapter *vla, const PolicySource *source, Json text)
{
    Json rope = json_field(text, "rope_scaling");
    if (rope.value)
        json_refuse(rope, SINEW_UNSUPPORTED, "VLA-Adapter has only plain RoPE");

    Json window = json_field(text, "sliding_window");
    if (json_size(window, SIZE_MAX) < sequence_rows(vla, MAX_TOKENS))
        json_refuse(window, SINEW_UNSUPPORTED, "sinew has only full attention");

    int32_t token;
    if (!tokenizer_find(source->tokenizer, TURN_START, &token))
        add_warning(source->warnings, text.error,
                    "%s lacks Qwen's token " TURN_START ", so it may not be this policy's",
                    source->tokenizer_path);
}

static BridgeConfig read_head(const VlaAdapter *vla, const PolicySource *source)
{
    Json config = source->config;
    Json heads = json_field(config, "action_head_heads");
    Json task_rows = json_field(config, "num_task_tokens");
    BridgeConfig c = {.width = vla->text.block.width,
                      .heads = json_size(heads, HEADS),
                      .action_size = source->features->action_size,
                      .chunk_rows = source->features->chunk_size,
                      .task_rows = smaller(json_size(task_rows, TASK_ROWS), read_rows(vla))};
    c.adapter_rows = read_rows(vla) - c.task_rows + 1;
    c.rope_base = read_positive(json_field(config, "action_head_rope_base"), ROPE_BASE);

    if (c.width % c.heads != 0)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: a width of %zu cannot have %zu heads; give the action head's own as %s",
                  config.file, c.width, c.heads, heads.key);
    if (!task_rows.value && vla->picture_rows != TASK_ROWS)
        add_warning(source->warnings, config.error,
                    "the frames make %zu tokens, but the authors' head takes %d rows for them, and "
                    "so does sinew; if yours was changed, give its count as the config's %s",
                    vla->picture_rows, TASK_ROWS, task_rows.key);
    return c;
}

/* ---- The graph ---- */

static void read_layer(Bridge *head, size_t layer, Value read, Value state)
{
    Graph *g = head->scope.graph;
    const BridgeConfig *c = &head->config;
    Span rest = {c->task_rows, c->adapter_rows - 1};
    Value adapter = concatenate(g, rest.count > 0 ? take_rows(g, read, rest) : NO_VALUE, state);
    bridge_block(head, layer, adapter, take_rows(g, read, (Span){0, c->task_rows}));
}

/* A layer without a block to read it is never run. */
static void read_scene(const VlaAdapter *vla, Scope s, Value x, Value state, Bridge *head)
{
    Graph *g = s.graph;
    const LlamaConfig *c = &vla->text;
    Value wanted = slot_read(g, vla->read);
    Positions positions = {.rotations = slot_read(g, vla->rotations)};
    positions.visible = slot_read(g, vla->visible);

    size_t last = head->blocks - 1;
    for (size_t layer = 0; layer < last; layer++) {
        x = decoder_block(scope(s, "layers.%zu", layer), &c->block, x, positions, &(KeyValues){0});
        read_layer(head, layer, gather(g, x, wanted), state);
    }

    x = narrowing_decoder_block(scope(s, "layers.%zu", last), &c->block, x, positions, wanted,
                                &(KeyValues){0});
    if (head->blocks == c->layers)
        x = decoder_norm(scope(s, "norm"), &c->block, x);
    read_layer(head, last, tap(g, "backbone", x), state);

    ignore_layers(scope(s, "layers"), head->blocks, c->layers);
    ignore_parameters(s, "norm.");
}

static void build_stages(VlaAdapter *vla, const PolicySource *source, BridgeConfig config)
{
    Scope root = source->weights;
    Scope language = scope(root, "language_model");
    Graph *g = root.graph;
    const char *name = embedding_table_name(language, "model.embed_tokens.weight", "lm_head.weight",
                                            vla->text.may_tie_head);
    Value table = parameter(language, name, SHAPE(vla->text.vocabulary, config.width));
    vla->embedding_stage = stage_begin(g, "embedding");
    slot_append(g, vla->words, gather(g, table, tap(g, "tokens", slot_read(g, vla->tokens))));

    vla->policy_stage = stage_begin(g, "policy");
    Bridge head = bridge_begin(scope(root, "action_head.model"), config);
    if (head.blocks == 0 || head.blocks > vla->text.layers) {
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s: the action head has %zu blocks of bridge attention, but needs from 1 to the "
                  "backbone's num_hidden_layers, which is %zu",
                  source->import->path, head.blocks, vla->text.layers);
        return;
    }

    Value queries = parameter(root, "action_queries.weight", SHAPE(vla->query_rows, config.width));
    Value x = concatenate(g, slot_read(g, vla->towers.tokens), slot_read(g, vla->words));
    x = gather(g, concatenate(g, x, queries), slot_read(g, vla->order));

    Value state = slot_read(g, vla->state);
    state = project_state(scope(root, "proprio_projector"), state, config.width);
    read_scene(vla, scope(language, "model"), x, tap(g, "state_token", state), &head);
    slot_append(g, vla->actions, bridge_actions(&head));
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    VlaAdapter *vla = policy;
    const Features *features = source->features;
    Graph *g = source->weights.graph;
    Json text = json_field(source->config, "text_config");
    vla->text = read_llama_config(g, text, &QWEN2_FAMILY);
    vla->tokens = slot_declare(g, "tokens", 1);
    vla->words = slot_declare(g, "text embeddings", vla->text.block.width);
    vla->order = slot_declare(g, "rows of the prompt", 1);
    vla->rotations = slot_declare(g, "rotations", vla->text.block.head_size);
    vla->visible = slot_declare(g, "visible keys", 2);
    vla->read = slot_declare(g, "rows that the head reads", 1);
    vla->state = slot_declare(g, "state", features->state_size);
    vla->actions = slot_declare(g, "actions", features->action_size);

    Json processor = open_document(source, PRISMATIC_PROCESSOR, true);
    vla->towers = build_prismatic_towers(&vla->family, source, processor, vla->text.block.width);
    json_close(processor);
    vla->picture_rows = features->camera_count * vla->towers.frame_tokens;
    vla->query_rows = parameter_shape(source->weights, "action_queries.weight").sides[0];
    if (failed(text.error))
        return (PolicyTraits){0};

    check_backbone(vla, source, text);
    BridgeConfig head = read_head(vla, source);
    if (!failed(text.error))
        build_stages(vla, source, head);

    PolicyTraits traits = prismatic_traits(&vla->family, source);
    traits.prompt_bytes = sizeof QUESTION_START + sizeof QUESTION_END + LOWER_CASE_BYTES;
    traits.max_tokens = MAX_TOKENS;
    return traits;
}

/* ---- Requests ---- */

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const VlaAdapter *vla = policy;
    Grid rows = sequence(sequence_rows(vla, limits.tokens));
    prismatic_towers_limit(&vla->family, &vla->towers, slots);
    slots->of[vla->tokens.index] = sequence(limits.tokens);
    slots->of[vla->words.index] = sequence(limits.tokens);
    slots->of[vla->order.index] = rows;
    slots->of[vla->rotations.index] = rows;
    slots->of[vla->visible.index] = rows;
    slots->of[vla->read.index] = sequence(read_rows(vla));
    slots->of[vla->state.index] = sequence(1);
    slots->of[vla->actions.index] = sequence(vla->family.features->chunk_size);
}

static void write_prompt(const void *policy, const char *task, const PolicyInput *input,
                         Prompt *prompt)
{
    (void)policy;
    (void)input;
    prompt_format(prompt, QUESTION_START);
    append_lower_case(prompt, task);
    prompt_format(prompt, QUESTION_END);
}

static void fill_places(const VlaAdapter *vla, Runner *runner, size_t tokens)
{
    size_t pictures = vla->picture_rows;
    Span all = {0, sequence_rows(vla, tokens)};
    fill_causal_ranges(runner, vla->visible, all, 0);
    fill_rope_table(runner, vla->rotations, all, vla->text.frequencies);

    float *order = runner_fill(runner, vla->order, sequence(all.count));
    float *read = runner_fill(runner, vla->read, sequence(read_rows(vla)));
    if (!order || !read)
        return;

    /* The graph joins the pictures, the words and the queries, so only the first word moves. */
    order[0] = (float)pictures;
    for (size_t row = 1; row < all.count; row++)
        order[row] = (float)(row <= pictures ? row - 1 : row);
    for (size_t row = 0; row < read_rows(vla); row++)
        read[row] = (float)(row < pictures ? row : row + tokens - 1);
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const VlaAdapter *vla = policy;
    const Features *features = vla->family.features;
    prismatic_see(&vla->family, runner, input, vla->towers.pixels, vla->towers.stage);
    fill_tokens(runner, vla->tokens, input->tokens, input->token_count);
    runner_queue(runner, vla->embedding_stage);

    fill_places(vla, runner, input->token_count);
    runner_fill_row(runner, vla->state, input->state, features->state_size);
    if (runner_run(runner, vla->policy_stage))
        read_chunk(runner, vla->actions, features, actions);
}

const Architecture VLA_ADAPTER_ARCHITECTURE = {.type = "vla_adapter",
                                               .size = sizeof(VlaAdapter),
                                               .reads_text = true,
                                               .needs_every_camera = true,
                                               .has_embodiments = true,
                                               .normalises_itself = true,
                                               .build = build,
                                               .limit = limit,
                                               .view = prismatic_view,
                                               .predict = predict,
                                               .import = import,
                                               .gguf_name = VLA_ADAPTER_GGUF_NAME,
                                               .import_gguf = import_vla_adapter_gguf,
                                               .prepare = prepare,
                                               .normalise_state = prismatic_normalise_state,
                                               .write_prompt = write_prompt,
                                               .before_unnormalising = prismatic_unnormalise};
