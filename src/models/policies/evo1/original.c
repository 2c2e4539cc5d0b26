/* Evo-1 as its authors' server runs it. The network is that of LeRobot's port, but here
 *
 *     the prompt is padded to 1,024 tokens, and an absent camera's view is a black picture
 *     the head has no mask, so its context has a row for each of those tokens too
 *     frames are stretched as OpenCV does, and the state is clipped to its range
 *
 * The authors have two branches. evo1-flash is their default, and runs the checkpoints of both. */
#include "format/published.h"
#include "models/backbones/files.h"
#include "models/import/vla_cpp.h"
#include "models/policies/evo1/evo1.h"
#include "models/policies/evo1/files.h"
#include "models/policies/evo1/statistics.h"
#include "models/shared/embodiment_words.h"

enum {
    VIEWS = 3,
    KEPT_LAYERS = 14,
    PADDED_LENGTH = 1024,
    USUAL_SIDE = 448,
    MAIN_STEPS = 32,
    FLASH_STEPS = 50
};

typedef struct {
    Evo1 evo;
    Evo1Statistics statistics;
} Evo1Original;

/* ---- Settings ---- */

/* What --embodiment says of all that a checkpoint does not record. */
typedef struct {
    size_t cameras; /* 0 if it does not say */
    bool follows_main, follows_flash, attends_eagerly;
} Choice;

static Choice read_embodiment(const PolicySource *source)
{
    static const char *const branches[] = {"main", "flash", NULL};
    static const char *const attentions[] = {"eager", "flash", NULL};
    size_t cameras = 0, branch = 0, attention = 0;
    const EmbodimentWord words[] = {{"cameras=", NULL, VIEWS, &cameras},
                                    {"branch=", branches, 0, &branch},
                                    {"attention=", attentions, 0, &attention}};

    read_embodiment_words(source, words, COUNT_OF(words),
                          "cameras=1, 2 or 3, branch=main or flash, and attention=flash or eager");
    return (Choice){cameras, .follows_main = branch == 1, .follows_flash = branch == 2,
                    .attends_eagerly = attention == 1};
}

static const char *backbone_name(Json config)
{
    return json_text(json_field(config, "vlm_name"), EVO1_BACKBONE);
}

static void name_cameras(const PolicySource *source, Choice choice, InternVl *vlm,
                         Features *features)
{
    static const char *const names[VIEWS] = {
        "observation.images.image_1", "observation.images.image_2", "observation.images.image_3"};
    vlm->views = (size_t)json_integer(json_field(source->config, "max_views"), VIEWS, VIEWS, VIEWS);
    vlm->has_empty_views = choice.cameras != VIEWS;

    features->camera_count = choice.cameras ? choice.cameras : VIEWS;
    for (size_t i = 0; i < features->camera_count; i++)
        features->cameras[i] =
            (Camera){names[i], {USUAL_SIDE, USUAL_SIDE}, .is_optional = i > 0 && !choice.cameras};
    if (!choice.cameras)
        add_warning(source->warnings, source->config.error,
                    "the checkpoint does not record its cameras, so give all those of training, "
                    "from image_1 on; with `--embodiment cameras=N`, a missing one is refused");
}

/* Only checkpoints of main can be converted, and vla.cpp runs them as they were trained: with
 * main's times, but without the -1 that its server pads a state with. */
static void follow_branch(const PolicySource *source, Choice choice, Evo1Config *c)
{
    Json count = json_field(source->config, "num_inference_timesteps");
    bool is_gguf = imports_gguf(source->import);
    if (!count.value && !choice.follows_main && !choice.follows_flash)
        add_warning(source->warnings, count.error,
                    "the checkpoint is from the authors' branch main, and runs as their newer "
                    "evo1-flash serves it; `--embodiment branch=main` follows the older server");

    if (choice.follows_main || (is_gguf && !choice.follows_flash))
        c->last_time = EVO1_TIME_ROWS;
    if (choice.follows_main)
        c->state_padding = -1;

    /* Each server sets the steps itself. */
    if (choice.follows_main || choice.follows_flash)
        count.value = NULL;
    c->steps = read_solver_steps(source, count, choice.follows_main ? MAIN_STEPS : FLASH_STEPS);
}

static void read_sizes(Json config, const Evo1Statistics *statistics, Evo1Config *c,
                       Features *features)
{
    Json rows = json_field(config, "action_horizon");
    rows = rows.value ? rows : json_field(config, "horizon");
    features->chunk_size = read_count(rows, 16, MAX_CHUNK_SIZE);
    features->action_steps = features->chunk_size;
    features->state_size = statistics->state.size;
    features->action_size = c->moving_columns = statistics->action.size;

    c->state_width = read_padded_width(json_field(config, "state_dim"), 7, features->state_size);
    c->action_width = read_padded_width(json_field(config, "per_action_dim"), 7, c->moving_columns);
    c->max_tokens = read_count(json_field(config, "max_text_length"), PADDED_LENGTH, 1 << 16);

    require_flag(json_field(config, "return_cls_only"), false,
                 "the authors' own head cannot run with that");
    require_flag(json_field(config, "vision_masked"), false,
                 "sinew never masks a camera's picture");
}

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    Evo1Original *original = policy;
    Evo1 *evo = &original->evo;
    Json config = source->config;
    Choice choice = read_embodiment(source);

    original->statistics = read_evo1_statistics(source);
    evo->features = features;
    evo->config = read_evo1_head(config);
    read_sizes(config, &original->statistics, &evo->config, features);
    follow_branch(source, choice, &evo->config);
    name_cameras(source, choice, &evo->vlm, features);

    evo->vlm.resizes_linearly = true;
    evo->vlm.masked = choice.attends_eagerly ? MASKED_ATTEND : MASKED_SKIP_ATTENTION;
    evo->vlm.padded_length = evo->config.max_tokens;
    tokenizer->name = keep_text(source, backbone_name(config));
    tokenizer->encoding =
        (EncodeOptions){.add_special_tokens = true, .max_tokens = evo->config.max_tokens};
}

/* ---- The backbone ---- */

static int32_t find_token(const PolicySource *source, const InternVl *vlm, const char *spelling)
{
    int32_t token = 0;
    if (!tokenizer_find(source->tokenizer, spelling, &token) ||
        (size_t)token >= vlm->config.text.vocabulary)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s is not the backbone's tokenizer, as it gives %.100s no row of the embeddings",
                  source->tokenizer_path, spelling);
    return token;
}

static void read_tokens(const PolicySource *source, Json backbone, InternVl *vlm)
{
    Json settings = source->tokenizer_settings;
    require_text(json_field(settings, "padding_side"), "right",
                 "sinew pads Evo-1's prompt only on the right");

    vlm->pad_token =
        find_token(source, vlm, special_token_of(settings, "pad_token", "<|endoftext|>"));
    vlm->config.picture_token = find_token(source, vlm, INTERNVL_PICTURE_TOKEN);

    /* vla.cpp's converter writes InternVL3's id, even where the embeddings end before it. */
    Json recorded = json_field(backbone, "image_token_id");
    size_t token = (size_t)json_integer(recorded, vlm->config.picture_token, 0, INT32_MAX);
    if (token < vlm->config.text.vocabulary && token != (size_t)vlm->config.picture_token)
        error_set(recorded.error, SINEW_BAD_FILE,
                  "%s must give " INTERNVL_PICTURE_TOKEN " the id %zu", source->tokenizer_path,
                  token);
}

static void read_backbone(const PolicySource *source, Evo1 *evo)
{
    Json config = source->config;
    Json file = imported_document(source->import, BACKBONE_DOCUMENT, config.error);
    Path path;
    if (!file.value && find_backbone_config(source, backbone_name(config), false, &path))
        file = json_open(path.text, config.error);

    Graph *g = source->weights.graph;
    InternVlConfig *c = &evo->vlm.config;
    *c =
        is_internvl_chat(file) ? read_internvl_chat_config(g, file) : read_internvl_config(g, file);
    c->text.layers = smaller(c->text.layers, KEPT_LAYERS);
    if (c->text.block.output_bias)
        error_set(config.error, SINEW_UNSUPPORTED,
                  "%s: Evo-1's text model may not have attention_bias", file.file);

    Json side = json_field(config, "image_size");
    if (json_size(side, c->view_side) != c->view_side)
        json_refuse(side, SINEW_UNSUPPORTED,
                    "sinew shows the backbone only frames of its own size");

    read_tokens(source, file, &evo->vlm);
    check_evo1_backbone(config, &evo->config, &evo->vlm);
    json_close(file);
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    Evo1Original *original = policy;
    const Evo1Statistics *statistics = &original->statistics;
    read_backbone(source, &original->evo);
    float *typical = region_allocate(source->region, statistics->state.size, sizeof(float),
                                     source->config.error);
    if (failed(source->config.error))
        return (PolicyTraits){0};

    evo1_unnormalise(&statistics->state, typical);
    PolicyTraits traits = build_evo1(&original->evo, source->weights);
    traits.task_bytes = internvl_filler_bytes(&original->evo.vlm);
    traits.typical_state = typical;
    traits.state_range = statistics->state.range.seen;
    traits.action_range = statistics->action.range.seen;
    return traits;
}

/* ---- Requests ---- */

static void make_fillers(const void *policy, Runner *runner, const PolicyInput *input,
                         void *fillers)
{
    (void)input;
    internvl_make_fillers(&((const Evo1 *)policy)->vlm, runner, fillers);
}

static void normalise_state(const void *policy, float *state)
{
    evo1_normalise(&((const Evo1Original *)policy)->statistics.state, state);
}

static void unnormalise(const void *policy, float *actions)
{
    const Evo1Original *original = policy;
    const Features *features = original->evo.features;
    for (size_t row = 0; row < features->needed_rows; row++)
        evo1_unnormalise(&original->statistics.action, actions + row * features->action_size);
}

const Architecture EVO1_ORIGINAL_ARCHITECTURE = {.type = "evo1",
                                                 .size = sizeof(Evo1Original),
                                                 .reads_text = true,
                                                 .needs_every_camera = true,
                                                 .has_embodiments = true,
                                                 .normalises_itself = true,
                                                 .build = build,
                                                 .limit = evo1_limit,
                                                 .view = evo1_view,
                                                 .predict = evo1_predict,
                                                 .import = import_evo1,
                                                 .gguf_name = "evo1",
                                                 .import_gguf = import_evo1_gguf,
                                                 .prepare = prepare,
                                                 .encode_task = make_fillers,
                                                 .normalise_state = normalise_state,
                                                 .write_prompt = evo1_write_prompt,
                                                 .before_unnormalising = unnormalise};
