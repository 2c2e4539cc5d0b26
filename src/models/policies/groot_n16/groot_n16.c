/* GR00T N1.6: the first layers of Eagle 3 read the scene, and a DiT denoises actions against it.
 *
 *     for each camera:  picture tokens = connector(SigLIP 2(view))       81 for a square frame
 *     features = norm(Qwen3's first 16 layers(a chat turn of the task and the pictures))
 *     x = noise;  for t = 0, 0.25 ... 0.75:  x += head(x, t, state, features) / 4
 *
 * The head is N1.7's, without its self-attention over the features. */
#include <string.h>

#include "models/backbones/eagle3_tower.h"
#include "models/policies/groot/gguf.h"
#include "models/policies/groot/head.h"
#include "models/policies/groot/task.h"
#include "models/policies/groot/versions.h"
#include "models/policies/groot_n16/config.h"

enum {
    /* A picture under upstream's least area is enlarged: unless very thin, to at most so many
     * squares of one step. */
    ENLARGED_SQUARES = 9
};

typedef struct {
    const Features *features;
    GrootN16Config config;
    Eagle eagle;
    EagleProcessor processor;
    Eagle3Tower tower;
    GrootHeadSlots head;
} GrootN16;

/* ---- Loading ---- */

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    GrootN16 *groot = policy;
    groot->features = features;
    if (source->statistics)
        error_set(source->config.error, SINEW_BAD_INPUT,
                  "--statistics is not for GR00T N1.6, whose embodiment decides its statistics");

    groot->config = read_groot_n16_config(source, features);
    if (!failed(source->config.error))
        tokenizer->name = eagle3_tokenizer_name(source, groot->config.backbone);
    tokenizer->encoding.add_special_tokens = true;
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    GrootN16 *groot = policy;
    const GrootN16Config *c = &groot->config;
    Eagle *eagle = &groot->eagle;
    Scope s = source->weights;
    eagle->takes_marks = true;
    eagle->config = find_eagle3(source, c->backbone, &groot->processor);
    check_feature_width(source, c->feature_width, c->backbone, eagle->config.text.block.width);
    if (failed(source->config.error))
        return (PolicyTraits){0};

    Scope backbone = scope(s, "backbone.model");
    declare_eagle_slots(eagle, s.graph);
    groot->head = declare_head_slots(s.graph, &c->head);
    groot->tower = build_eagle3_tower(backbone, eagle, &groot->processor.levels);
    Value features = build_eagle_decoder(eagle, scope(backbone, "language_model"),
                                         smaller(c->layers, eagle->config.text.layers));
    build_groot_head(s, &c->head, &groot->head, tap(s.graph, "backbone", features));

    /* Training put this in the place of a state that it dropped. */
    ignore_parameters(s, "action_head.mask_token");

    EagleTurn turn = groot->processor.turns[groot->features->camera_count];
    PolicyTraits traits = groot_traits(&c->head, c->steps);
    traits.adds_state = c->decoder.relative_count > 0;
    traits.prompt_bytes = strlen(turn.before) + strlen(turn.after);
    traits.typical_state = typical_pose(source, c->state.bounds, &c->decoder);
    traits.state_range = c->state_range;
    traits.action_range = c->action_range;
    return traits;
}

/* ---- Requests ---- */

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    const GrootN16 *groot = policy;
    const GrootN16Config *c = &groot->config;
    size_t cameras = groot->features->camera_count;
    Extent largest = largest_view(&c->view, groot->features, limits.frame);

    Error too_thin = {0};
    Extent fitted = eagle3_fit(largest, &too_thin);
    Extent enlarged = {(size_t)ENLARGED_SQUARES * EAGLE3_SIZE_STEP, EAGLE3_SIZE_STEP};
    size_t tokens =
        larger(eagle3_tokens_of(&groot->tower, fitted), eagle3_tokens_of(&groot->tower, enlarged));
    size_t seen = size_product(cameras, tokens);

    eagle3_tower_limit(&groot->tower, cameras, tokens, slots);
    eagle_limit(&groot->eagle, cameras, size_sum(limits.tokens, seen), slots);
    limit_head_slots(&groot->head, limits.tokens, seen, slots);

    size_t room = larger(resize_room(fitted), resize_room((Extent){fitted.height, fitted.width}));
    room = larger(room, resize_room((Extent){enlarged.width, enlarged.width}));
    slots->host_bytes = size_sum(view_room(&c->view, largest), room);
}

static void normalise_state(const void *policy, float *state)
{
    scale_state(&((const GrootN16 *)policy)->config.state, state);
}

static void write_prompt(const void *policy, const char *task, const PolicyInput *input,
                         Prompt *prompt)
{
    (void)input;
    const GrootN16 *groot = policy;
    EagleTurn turn = groot->processor.turns[groot->features->camera_count];
    TaskStyle style = {.is_formal = groot->config.formalises_task, .keeps_underscores = true};
    prompt_format(prompt, "%s", turn.before);
    append_styled_task(prompt, task, style);
    prompt_format(prompt, "%s", turn.after);
}

static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const GrootN16 *groot = policy;
    const Picture *frame = &input->pictures[camera];
    Picture picture = input->is_resized ? *frame : make_view(&groot->config.view, easel, frame);
    Extent fitted = eagle3_fit((Extent){picture.width, picture.height}, easel->error);
    return whole_view_of(
        picture_resize(easel, &picture, (Resize){RESIZE_PILLOW, FILTER_BICUBIC, fitted, false}));
}

static size_t see(const GrootN16 *groot, Runner *runner, const PolicyInput *input, size_t camera)
{
    Easel easel = runner_easel(runner);
    Picture fitted = view(groot, &easel, input, camera).picture;
    size_t tokens = eagle3_tokens_of(&groot->tower, (Extent){fitted.width, fitted.height});
    if (tokens > grid_rows(runner->limits.of[groot->tower.squares.index]))
        refuse_large_view(&input->pictures[camera], input->is_resized, runner->error);
    return eagle3_see(&groot->tower, runner, &fitted);
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const GrootN16 *groot = policy;
    const GrootN16Config *c = &groot->config;
    EagleReading reading = eagle_begin(&groot->eagle, runner, input);
    for (size_t camera = 0; camera < groot->features->camera_count; camera++)
        eagle_pass_picture(&reading, see(groot, runner, input, camera));
    eagle_end(&reading);
    eagle_find_rows(&reading, groot->head.text_rows, groot->head.image_rows);

    float *state = runner_fill_row(runner, groot->head.state, input->state, 0);
    if (state)
        encode_state(&c->state, input->state, state);

    fill_flow_slots(runner, &groot->head.flow, input);
    if (runner_run(runner, groot->eagle.stage))
        read_chunk(runner, groot->head.flow.actions, groot->features, actions);
}

static void decode(const void *policy, const float *state, float *actions)
{
    const GrootN16 *groot = policy;
    decode_actions(&groot->config.decoder, state, groot->features->needed_rows, actions);
}

const Architecture GROOT_N16_ARCHITECTURE = {.type = "groot",
                                             .size = sizeof(GrootN16),
                                             .reads_text = true,
                                             .needs_every_camera = true,
                                             .has_embodiments = true,
                                             .normalises_itself = true,
                                             .keeps_blank_task = true,
                                             .build = build,
                                             .limit = limit,
                                             .view = view,
                                             .predict = predict,
                                             .recognises = is_groot_n16,
                                             .gguf_name = GROOT_N16_GGUF,
                                             .import_gguf = import_groot_n16,
                                             .prepare = prepare,
                                             .normalise_state = normalise_state,
                                             .write_prompt = write_prompt,
                                             .after_unnormalising = decode};
