/* BitVLA: OpenVLA-OFT's recipe on BitNet, whose weights are ternary, as are those of its tower.
 *
 *     x = [a chat turn of (MLP(SigLIP(frames)), state token, task), zeros for each action, stop]
 *     actions = head(BitNet(x) at the row before each of those zeros)
 *
 * Every row sees every other, so nothing can be cached or left out before the last layer. */
#include "format/published.h"
#include "models/policies/bitvla/config.h"
#include "models/policies/prismatic/files.h"
#include "models/shared/decoders.h"
#include "nn/layers.h"
#include "nn/regression_head.h"

#define QUESTION "What action should the robot take to "

enum {
    MAX_WORDS = 512 /* tokens that stand for no picture */
};

typedef struct {
    Prismatic family;
    BitVlaTokens marks;
    ChatTurn turn;
    size_t picture_rows; /* of all the cameras */
    const float *frequencies;

    Stage camera_stage, policy_stage, head_stage;
    Slot pixels, pictures, state, words, order, rotations, wanted, read, actions;
} BitVla;

static bool takes_state(const BitVla *vla)
{
    return vla->family.features->state_size > 0;
}

/* ---- The files ---- */

/* The published configs call it "openvla", and the authors' class "bitvla". */
static bool import(Import *import)
{
    if (import->file)
        return false;

    Error ignored = {0};
    Path path = path_format("%s/config.json", prismatic_backbone_folder(import).text);
    Json config = json_open_if_present(path.text, &ignored);
    Json type = json_field(json_field(config, "text_config"), "model_type");
    bool is_bitvla = reads_as(type, "BitNet");
    if (is_bitvla) {
        import_parsed(import, "config.json", config);
        import_prismatic_folder(import, false);
    }
    json_close(config);
    return is_bitvla;
}

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    prepare_prismatic(policy, source, features);
    tokenizer->name = BITVLA_NAME;
    tokenizer->encoding.add_special_tokens = true;
}

/* ---- The graph ---- */

static Value see(Scope root, const BitVlaConfig *c, Value pixels)
{
    Graph *g = root.graph;
    Scope tower = scope(root, "vision_tower.vision_model");
    Value x = siglip_embed(tower, &c->tower, tap(g, "pixels", pixels), NO_VALUE);
    x = tap(g, "tower", siglip_layers(tower, &c->tower, (Span){0, c->tower_layers}, x));

    ignore_layers(scope(tower, "encoder.layers"), c->tower_layers, c->tower.layers);
    ignore_parameters(tower, "post_layernorm.");
    ignore_parameters(tower, "head.");

    Value (*layer)(Scope, Value, size_t) = c->has_projector_bias ? linear : linear_unbiased;
    x = layer(scope(root, "multi_modal_projector.linear_1"), x, c->block.width);
    x = activate(g, c->projector_activation, x);
    x = layer(scope(root, "multi_modal_projector.linear_2"), x, c->block.width);
    return tap(g, "image_tokens", x);
}

/* `order` chooses from the pictures' rows, a row of zeros, any state token, and the words. */
static Value embed(BitVla *vla, Scope root, const BitVlaConfig *c)
{
    Graph *g = root.graph;
    size_t width = c->block.width;
    Value rest = constant_filled(g, 1, width, 0);
    if (takes_state(vla)) {
        vla->state = slot_declare(g, "state", vla->family.features->state_size);
        Scope projector = scope(root, "proprio_projector");
        rest = concatenate(g, rest, project_state(projector, slot_read(g, vla->state), width));
    }

    Value table =
        parameter(root, "language_model.model.embed_tokens.weight", SHAPE(c->vocabulary, width));
    rest = concatenate(g, rest, gather(g, table, slot_read(g, vla->words)));
    Value rows = concatenate(g, slot_read(g, vla->pictures), rest);
    return tap(g, "prefix", gather(g, rows, slot_read(g, vla->order)));
}

static void build_stages(BitVla *vla, Scope root, const BitVlaConfig *c, PixelScaling scaling)
{
    Graph *g = root.graph;
    size_t action_size = vla->family.features->action_size;
    vla->pixels = slot_declare(g, "pixels", COLOURS);
    vla->pictures = slot_declare(g, "picture tokens", c->block.width);
    vla->words = slot_declare(g, "tokens", 1);
    vla->order = slot_declare(g, "order of rows", 1);
    vla->rotations = slot_declare(g, "rotations", c->block.head_size);
    vla->wanted = slot_declare(g, "wanted rows", 1);
    vla->read = slot_declare(g, "rows that the head reads", c->block.width);
    vla->actions = slot_declare(g, "actions", action_size);

    vla->camera_stage = stage_begin(g, "camera");
    Value pixels = standardise_pixels(g, slot_read(g, vla->pixels), &scaling);
    slot_append(g, vla->pictures, see(root, c, pixels));

    vla->policy_stage = stage_begin(g, "policy");
    Value prompt = embed(vla, root, c);
    slot_append(g, vla->read,
                read_both_ways(root, &c->block, c->layers, prompt, vla->rotations, vla->wanted));

    /* The least error before a rounding can move a value by a whole level. None follows these. */
    mark_delicate(g, vla->camera_stage);
    mark_delicate(g, vla->policy_stage);

    vla->head_stage = stage_begin(g, "head");
    Value x = slot_read(g, vla->read);
    slot_append(g, vla->actions, regression_head(scope(root, "action_head.model"), x, action_size));
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    BitVla *vla = policy;
    BitVlaConfig c = read_bitvla_config(source->config);
    PixelScaling scaling = read_bitvla_processor(source, &c.tower, &vla->family);
    vla->marks = find_bitvla_tokens(source, c.vocabulary);
    vla->turn = find_bitvla_turn(source);
    if (failed(source->config.error))
        return (PolicyTraits){0};

    vla->picture_rows = source->features->camera_count * c.tower.side * c.tower.side;
    vla->frequencies = rope_frequencies(source->weights.graph, c.block.head_size, c.rope_base);
    build_stages(vla, source->weights, &c, scaling);

    PolicyTraits traits = prismatic_traits(&vla->family, source);
    traits.prompt_bytes = sizeof vla->turn + vla->picture_rows * strlen(BITVLA_PICTURE_MARK) +
                          sizeof BITVLA_STATE_MARK QUESTION "?" + LOWER_CASE_BYTES;
    traits.max_tokens = vla->picture_rows + MAX_WORDS;
    return traits;
}

/* ---- Requests ---- */

static size_t all_rows(const BitVla *vla, size_t tokens)
{
    return tokens + action_values(vla->family.features, vla->family.features->chunk_size) + 1;
}

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const BitVla *vla = policy;
    size_t needed_rows = vla->family.features->needed_rows;
    size_t tokens = larger(limits.tokens, vla->picture_rows);
    prismatic_limit(&vla->family, vla->pixels, vla->camera_stage, slots);
    slots->of[vla->pictures.index] = sequence(vla->picture_rows);
    slots->of[vla->words.index] = sequence(tokens - vla->picture_rows + 1);
    slots->of[vla->order.index] = sequence(all_rows(vla, tokens));
    slots->of[vla->rotations.index] = sequence(all_rows(vla, tokens));
    slots->of[vla->wanted.index] = sequence(action_values(vla->family.features, needed_rows));
    slots->of[vla->read.index] = sequence(action_values(vla->family.features, needed_rows));
    slots->of[vla->actions.index] = sequence(needed_rows);
    if (takes_state(vla))
        slots->of[vla->state.index] = sequence(1);
}

/* Without a state, its mark stays as a word. */
static void write_prompt(const void *policy, const char *task, const PolicyInput *input,
                         Prompt *prompt)
{
    (void)input;
    const BitVla *vla = policy;
    prompt_format(prompt, "%s", vla->turn.before);
    for (size_t row = 0; row < vla->picture_rows; row++)
        prompt_format(prompt, BITVLA_PICTURE_MARK);
    prompt_format(prompt, BITVLA_STATE_MARK QUESTION);
    append_lower_case(prompt, task);
    prompt_format(prompt, "?%s", vla->turn.after);
}

static bool check_marks(const BitVla *vla, const PolicyInput *input, Error *error)
{
    size_t pictures = 0;
    size_t states = 0;
    for (size_t i = 0; i < input->token_count; i++) {
        pictures += input->tokens[i] == vla->marks.picture;
        states += input->tokens[i] == vla->marks.state;
    }

    return (pictures == vla->picture_rows && (states == 1 || !takes_state(vla))) ||
           fail(error, SINEW_BAD_INPUT,
                "the prompt has %zu of " BITVLA_PICTURE_MARK " and %zu of " BITVLA_STATE_MARK
                ", but the policy takes %zu and 1; a task may hold neither",
                pictures, states, vla->picture_rows);
}

static void fill_rows(const BitVla *vla, Runner *runner, const PolicyInput *input)
{
    size_t count = input->token_count;
    size_t rows = all_rows(vla, count);
    size_t zeros = vla->picture_rows;
    size_t first_word = zeros + 1 + takes_state(vla);
    float *words = runner_fill(runner, vla->words, sequence(count - zeros - takes_state(vla) + 1));
    float *order = runner_fill(runner, vla->order, sequence(rows));

    for (size_t row = 0, picture = 0, word = 0; words && order && row < rows; row++) {
        int32_t token = row < count ? input->tokens[row] : vla->marks.stop;
        if (row >= count && row + 1 < rows) {
            order[row] = (float)zeros;
        } else if (token == vla->marks.picture) {
            order[row] = (float)picture++;
        } else if (token == vla->marks.state && takes_state(vla)) {
            order[row] = (float)(zeros + 1);
        } else {
            order[row] = (float)(first_word + word);
            words[word++] = (float)token;
        }
    }
}

static void fill_places(const BitVla *vla, Runner *runner, size_t tokens)
{
    Span positions = {0, all_rows(vla, tokens)};
    fill_rope_table(runner, vla->rotations, positions, vla->frequencies);
    prismatic_fill_wanted(&vla->family, runner, vla->wanted, tokens);
}

/* The slot of the order is yet to be filled, and lends its room. */
static void tap_tokens(const BitVla *vla, Runner *runner, const PolicyInput *input)
{
    fill_tokens(runner, vla->order, input->tokens, input->token_count);
    if (!failed(runner->error))
        runner_tap(runner, "tokens", runner_slot(runner, vla->order).values, input->token_count, 1);
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const BitVla *vla = policy;
    const Features *features = vla->family.features;
    if (!check_marks(vla, input, runner->error))
        return;

    tap_tokens(vla, runner, input);
    prismatic_see(&vla->family, runner, input, vla->pixels, vla->camera_stage);
    fill_rows(vla, runner, input);
    fill_places(vla, runner, input->token_count);
    if (takes_state(vla))
        runner_fill_row(runner, vla->state, input->state, features->state_size);
    runner_queue(runner, vla->policy_stage);
    if (runner_run(runner, vla->head_stage))
        read_chunk(runner, vla->actions, features, actions);
}

const Architecture BITVLA_ARCHITECTURE = {.type = "bitvla",
                                          .size = sizeof(BitVla),
                                          .reads_text = true,
                                          .needs_every_camera = true,
                                          .has_embodiments = true,
                                          .normalises_itself = true,
                                          .build = build,
                                          .limit = limit,
                                          .view = prismatic_view,
                                          .predict = predict,
                                          .import = import,
                                          .gguf_name = "bitvla",
                                          .import_gguf = import_bitvla_gguf,
                                          .prepare = prepare,
                                          .normalise_state = prismatic_normalise_state,
                                          .write_prompt = write_prompt,
                                          .before_unnormalising = prismatic_unnormalise};
