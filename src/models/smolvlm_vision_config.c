/* The settings of SmolVLM's tower and image processor. */
#include <string.h>

#include "models/smolvlm.h"
#include "models/smolvlm_config.h"

enum {
    DEFAULT_TILE = 364,
    DEFAULT_TILES_ACROSS = 4,
    MAX_TILE = 4096
};

static const PixelScaling USUAL_SCALING = {1.0 / 255, {0.5f, 0.5f, 0.5f}, {0.5f, 0.5f, 0.5f}};

static size_t read_edge(Json size, size_t fallback, size_t most)
{
    if (!size.value)
        return fallback;
    return (size_t)json_integer(json_required(size, "longest_edge"), 1, 1, (int64_t)most);
}

static void read_image_processor(Json processor, SmolVisionConfig *c)
{
    c->tiles.tile = read_edge(json_field(processor, "max_image_size"), DEFAULT_TILE, MAX_TILE);
    if (json_flag(json_field(processor, "do_resize"), true))
        c->tiles.longest_edge = read_edge(json_field(processor, "size"),
                                          DEFAULT_TILES_ACROSS * DEFAULT_TILE, MAX_RESAMPLED_SIDE);
    c->tiles.splits = json_flag(json_field(processor, "do_image_splitting"), true);
    c->tiles.filter = (Filter)json_integer(json_field(processor, "resample"), FILTER_LANCZOS, 0,
                                           FILTER_COUNT - 1);
    c->scaling = read_pixel_scaling(processor, USUAL_SCALING);
}

SmolVisionConfig read_smolvlm_processor(const LanguageSource *source)
{
    Error *error = source->config.error;
    SmolVlmConfig whole = read_smolvlm_config(source->config);
    SmolVisionConfig c = {.tower = whole.tower, .shuffle_factor = whole.shuffle_factor};

    ProcessorFiles files;
    open_processor_files(&files, source->folder, error);
    read_image_processor(files.settings, &c);

    size_t across = c.tiles.tile / c.tower.patch_size / c.shuffle_factor;
    Json tokens = json_field(files.processor, "image_seq_len");
    if (json_size(tokens, across * across) != across * across)
        json_refuse(tokens, SINEW_BAD_FILE, "the tower gives another count of tokens for a view");
    close_processor_files(&files);

    int32_t token;
    Json declared = json_field(source->config, "image_token_id");
    if (tokenizer_find(source->tokenizer, PICTURE_TOKEN, &token) &&
        json_integer(declared, token, 0, INT32_MAX) != token)
        json_refuse(declared, SINEW_BAD_FILE, "the tokenizer has another id for " PICTURE_TOKEN);
    return c;
}

/* Files from before May 2025, such as the published ones, swap the names of the MLP's two layers,
 * and so also take the first two rows. */
static const Renaming NAMES[] = {{"mlp.fc1", "ffn_down"},
                                 {"mlp.fc2", "ffn_up"},
                                 {"mlp.fc1", "ffn_up"},
                                 {"mlp.fc2", "ffn_down"},
                                 {"model.connector.modality_projection.proj", "mm.model.fc"},
                                 {"model.vision_model", "v"},
                                 {"embeddings.patch_embedding", "patch_embd"},
                                 {"embeddings.position_embedding", "position_embd"},
                                 {"post_layernorm", "post_ln"},
                                 {"encoder.layers", "blk"},
                                 {"layer_norm", "ln"},
                                 {"self_attn.", "attn_"},
                                 {"_proj", ""}};

static VitConfig read_mmproj_tower(Json m, size_t view_side)
{
    VitConfig tower = {.activation = MAP_GELU_TANH};
    Json width = json_required(m, "clip.vision.embedding_length");
    tower.width = json_size(width, 1);
    tower.hidden = json_size(json_required(m, "clip.vision.feed_forward_length"), 1);
    tower.heads = json_size(json_required(m, "clip.vision.attention.head_count"), 1);
    tower.layers = read_layer_count(json_required(m, "clip.vision.block_count"), 1);
    tower.patch_size = json_size(json_required(m, "clip.vision.patch_size"), 1);
    tower.epsilon = read_unsigned(json_required(m, "clip.vision.attention.layer_norm_epsilon"), 0);
    tower.side = view_side / tower.patch_size;

    if (tower.width % tower.heads != 0)
        json_refuse(width, SINEW_BAD_FILE, "it must be a multiple of the head count");
    if (json_flag(json_field(m, "clip.use_silu"), false))
        tower.activation = MAP_SILU;
    else if (!json_flag(json_required(m, "clip.use_gelu"), true))
        json_refuse(json_field(m, "clip.use_gelu"), SINEW_UNSUPPORTED, "sinew has no quick GELU");
    return tower;
}

static void check_mmproj_matches(Json m, size_t text_width)
{
    Json type = json_field(m, "clip.projector_type");
    if (!type.value)
        type = json_required(m, "clip.vision.projector_type");
    if (strcmp(json_text(type, ""), "idefics3") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "the only mmproj that sinew runs is SmolVLM's");

    size_t width = json_size(json_field(m, "clip.vision.projection_dim"), text_width);
    if (width != text_width)
        error_set(m.error, SINEW_BAD_FILE,
                  "the mmproj %s does not match the language model: it gives embeddings of %zu "
                  "values, but the model takes %zu",
                  m.file, width, text_width);
}

SmolVisionConfig read_smolvlm_mmproj(const LanguageSource *source, size_t text_width)
{
    Json m = source->mmproj;
    check_mmproj_matches(m, text_width);

    SmolVisionConfig c = {.tiles = {.splits = true, .filter = FILTER_LANCZOS},
                          .scaling = USUAL_SCALING};
    c.tiles.tile = (size_t)json_integer(json_required(m, "clip.vision.image_size"), 1, 1, MAX_TILE);
    c.tiles.longest_edge =
        (size_t)json_integer(json_field(m, "clip.vision.preproc_image_size"),
                             DEFAULT_TILES_ACROSS * (int64_t)c.tiles.tile, 1, MAX_RESAMPLED_SIDE);
    c.tower = read_mmproj_tower(m, c.tiles.tile);
    c.shuffle_factor =
        (size_t)json_integer(json_required(m, "clip.vision.projector.scale_factor"), 1, 1, 64);
    read_colours(json_required(m, "clip.vision.image_mean"), false, c.scaling.mean);
    read_colours(json_required(m, "clip.vision.image_std"), true, c.scaling.deviation);

    Graph *g = source->weights.graph;
    rename_parameters(g, NULL, 0);
    size_t up_rows = parameter_shape(source->weights, "v.blk.0.ffn_up.weight").sides[0];
    size_t skipped = up_rows == c.tower.hidden ? 2 : 0;
    rename_parameters(g, NAMES + skipped, COUNT_OF(NAMES) - skipped);
    return c;
}
