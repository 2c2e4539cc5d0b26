/* OpenVLA-OFT: Llama reads the scene in both directions at once, and an MLP reads off the actions.
 *
 *     x = [start, towers(frames), state token, task, a row of zeros for each action value, stop]
 *     actions = head(Llama(x) at the row before each of those zeros)
 *
 * Every row sees every other, so nothing can be cached or left out before the last layer. Only the
 * rotations tell where a row is, which lets the start token stay with the task's. */
#include "format/published.h"
#include "models/import/vla_cpp.h"
#include "models/languages/llama/config.h"
#include "models/policies/prismatic/files.h"
#include "models/policies/prismatic/towers.h"
#include "nn/regression_head.h"

#define QUESTION_START "In: What action should the robot take to "
#define QUESTION_END "?\nOut:"

enum {
    /* Llama 2's. The empty token is the space that began each answer in training. */
    STOP_TOKEN = 2,
    EMPTY_TOKEN = 29871,

    MAX_TOKENS = 512
};

typedef struct {
    Prismatic family;
    PrismaticTowers towers;
    int32_t empty_token;
    size_t head_size;
    const float *frequencies;

    Stage task_stage, policy_stage;
    Slot tokens, state, rotations, wanted, actions;
} Oft;

/* ---- The files ---- */

static bool import(Import *import)
{
    const char *type = prismatic_text_type(import);
    if (!type || (strcmp(type, "llama") != 0 && strcmp(type, "mistral") != 0))
        return false;

    if (strcmp(type, "llama") != 0)
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s has a language model of type %s, but sinew runs OpenVLA-OFT only on Llama",
                  import->path, type);
    import_prismatic_folder(import, true);
    return true;
}

static void import_gguf(Import *import)
{
    static const Renaming tokens[] = {
        {"stop_token_id", "tokens.stop_id"}, {"empty_token_id", "tokens.empty_id"}, {0}};

    GgufKeys keys = vla_cpp_keys(import, "openvla_oft");
    vla_cpp_copy(import_prismatic_gguf(import, keys, NULL), keys, tokens);
    vla_cpp_tokenizer(import, keys, "{\"add_bos_token\": true}");
}

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    prepare_prismatic(policy, source, features);
    tokenizer->name = OPENVLA_NAME;
    tokenizer->encoding.add_special_tokens = true;
}

static int32_t read_token(Json config, const char *key, int32_t usual, size_t vocabulary)
{
    int32_t token = (int32_t)json_integer(json_field(config, key), usual, 0, INT32_MAX);
    if ((size_t)token >= vocabulary)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: a vocabulary of %zu has no token %d; give its own as %s", config.file,
                  vocabulary, token, key);
    return token;
}

/* ---- The graph ---- */

/* Attention with a query of zeros weighs every row alike. */
static Value mean_row(Graph *g, Value x, size_t head_size)
{
    return attention(g, constant_filled(g, 1, channels_of(g, x), 0), x, x, NO_VALUE, head_size);
}

static void build_stages(Oft *oft, const PolicySource *source, const LlamaConfig *c)
{
    const Features *features = source->features;
    Scope root = source->weights;
    Graph *g = root.graph;
    size_t width = c->block.width;
    Value table =
        parameter(root, "language_model.model.embed_tokens.weight", SHAPE(c->vocabulary, width));
    size_t stop_token =
        (size_t)read_token(source->config, "stop_token_id", STOP_TOKEN, c->vocabulary);
    Value stop = slice_rows(g, table, (Span){stop_token, 1});

    if (oft->towers.has_film) {
        oft->task_stage = stage_begin(g, "task");
        Value words = concatenate(g, gather(g, table, slot_read(g, oft->tokens)), stop);
        slot_append(g, oft->towers.language, mean_row(g, words, width / c->block.heads));
    }

    oft->policy_stage = stage_begin(g, "policy");
    Value x = slot_read(g, oft->towers.tokens);
    if (features->state_size > 0) {
        oft->state = slot_declare(g, "state", features->state_size);
        Value state =
            project_state(scope(root, "proprio_projector"), slot_read(g, oft->state), width);
        x = concatenate(g, x, tap(g, "state_token", state));
    }

    Value zeros = constant_filled(g, action_values(features, features->chunk_size), width, 0);
    Value words = gather(g, table, tap(g, "tokens", slot_read(g, oft->tokens)));
    x = concatenate(g, x, concatenate(g, words, concatenate(g, zeros, stop)));
    x = read_both_ways(root, &c->block, c->layers, x, oft->rotations, oft->wanted);
    slot_append(g, oft->actions,
                regression_head(scope(root, "action_head.model"), x, features->action_size));
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    Oft *oft = policy;
    Graph *g = source->weights.graph;
    Json text = json_field(source->config, "text_config");
    LlamaConfig c = read_llama_config(g, text, &LLAMA_FAMILY);
    if (c.has_dynamic_rope)
        json_refuse(rope_settings(text), SINEW_UNSUPPORTED, "sinew lacks that for this policy");

    oft->empty_token = read_token(source->config, "empty_token_id", EMPTY_TOKEN, c.vocabulary);
    oft->head_size = c.block.head_size;
    oft->frequencies = c.frequencies;
    oft->tokens = slot_declare(g, "tokens", 1);
    oft->rotations = slot_declare(g, "rotations", oft->head_size);
    oft->wanted = slot_declare(g, "wanted rows", 1);
    oft->actions = slot_declare(g, "actions", source->features->action_size);

    Json processor = open_document(source, PRISMATIC_PROCESSOR, true);
    oft->towers = build_prismatic_towers(&oft->family, source, processor, c.block.width);
    json_close(processor);
    if (!failed(text.error))
        build_stages(oft, source, &c);

    PolicyTraits traits = prismatic_traits(&oft->family, source);
    traits.prompt_bytes = sizeof QUESTION_START + sizeof QUESTION_END + LOWER_CASE_BYTES;
    traits.max_tokens = MAX_TOKENS;
    return traits;
}

/* ---- Requests ---- */

/* The pictures' and the state's. */
static size_t sense_rows(const Oft *oft)
{
    const Features *features = oft->family.features;
    return features->camera_count * oft->towers.frame_tokens + (features->state_size > 0);
}

static size_t all_rows(const Oft *oft, size_t words)
{
    const Features *features = oft->family.features;
    return sense_rows(oft) + words + action_values(features, features->chunk_size) + 1;
}

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const Oft *oft = policy;
    const Features *features = oft->family.features;
    prismatic_towers_limit(&oft->family, &oft->towers, slots);
    slots->of[oft->tokens.index] = sequence(limits.tokens + 1);
    slots->of[oft->rotations.index] = sequence(all_rows(oft, limits.tokens + 1));
    slots->of[oft->wanted.index] = sequence(action_values(features, features->needed_rows));
    slots->of[oft->actions.index] = sequence(features->needed_rows);
    if (features->state_size > 0)
        slots->of[oft->state.index] = sequence(1);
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

/* Returns their count. A caller's own tokens may already end with the empty one. */
static size_t fill_words(const Oft *oft, Runner *runner, const PolicyInput *input)
{
    size_t given = input->token_count;
    size_t count = given + (input->tokens[given - 1] != oft->empty_token);
    float *ids = runner_fill(runner, oft->tokens, sequence(count));
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = (float)(i < given ? input->tokens[i] : oft->empty_token);
    return count;
}

static void fill_places(const Oft *oft, Runner *runner, size_t words)
{
    size_t senses = sense_rows(oft);
    size_t rows = all_rows(oft, words);
    const Span runs[] = {{1, senses}, {0, 1}, {senses + 1, rows - senses - 1}};
    float *table = runner_fill(runner, oft->rotations, sequence(rows));
    for (size_t i = 0; table && i < COUNT_OF(runs); i++) {
        fill_rotations_at(runs[i], oft->head_size, oft->frequencies, table);
        table += runs[i].count * oft->head_size;
    }

    prismatic_fill_wanted(&oft->family, runner, oft->wanted, senses + words);
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const Oft *oft = policy;
    const Features *features = oft->family.features;
    size_t words = fill_words(oft, runner, input);
    if (oft->towers.has_film)
        runner_queue(runner, oft->task_stage);
    prismatic_see(&oft->family, runner, input, oft->towers.pixels, oft->towers.stage);

    fill_places(oft, runner, words);
    if (features->state_size > 0)
        runner_fill_row(runner, oft->state, input->state, features->state_size);
    if (runner_run(runner, oft->policy_stage))
        read_chunk(runner, oft->actions, features, actions);
}

const Architecture OPENVLA_OFT_ARCHITECTURE = {.type = "openvla_oft",
                                               .size = sizeof(Oft),
                                               .reads_text = true,
                                               .needs_every_camera = true,
                                               .has_embodiments = true,
                                               .normalises_itself = true,
                                               .build = build,
                                               .limit = limit,
                                               .view = prismatic_view,
                                               .predict = predict,
                                               .import = import,
                                               .gguf_name = "openvla_oft",
                                               .import_gguf = import_gguf,
                                               .prepare = prepare,
                                               .normalise_state = prismatic_normalise_state,
                                               .write_prompt = write_prompt,
                                               .before_unnormalising = prismatic_unnormalise};
