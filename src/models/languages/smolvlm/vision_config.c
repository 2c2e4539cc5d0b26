/* The settings of SmolVLM's tower and image processor. */
#include "models/languages/gguf.h"
#include "models/languages/smolvlm/config.h"
#include "models/languages/smolvlm/smolvlm.h"

enum {
    DEFAULT_TILE = 364,
    DEFAULT_TILES_ACROSS = 4,
    MAX_TILE = 4096
};

static size_t read_edge(Json size, size_t fallback, size_t most)
{
    if (!size.value)
        return fallback;
    return read_count(json_required(size, "longest_edge"), 1, most);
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
    c->scaling = read_pixel_scaling(processor, CENTRED_PIXELS);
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
    return c;
}

/* Files from before May 2025, such as the published ones, swap the names of the MLP's two layers,
 * and so also take the first two rows. */
static const Renaming NAMES[] = {{"mlp.fc1", "ffn_down"},
                                 {"mlp.fc2", "ffn_up"},
                                 {"model.connector.modality_projection.proj", "mm.model.fc"},
                                 {"model.vision_model", "v"}};

SmolVisionConfig read_smolvlm_mmproj(const LanguageSource *source)
{
    static const char *const own[] = {"preproc_image_size", "projector.scale_factor", NULL};
    GgufKeys keys = tower_keys(source);
    refuse_unknown_tower_keys(keys, own);

    SmolVisionConfig c = {.tiles = {.splits = true, .filter = FILTER_LANCZOS}};
    c.tiles.tile = read_count(gguf_required(keys, "image_size"), 1, MAX_TILE);
    c.tiles.longest_edge = read_count(gguf_key(keys, "preproc_image_size"),
                                      DEFAULT_TILES_ACROSS * c.tiles.tile, MAX_RESAMPLED_SIDE);
    c.tower = read_mmproj_vit(keys);
    c.tower.side = c.tiles.tile / c.tower.patch_size;
    c.shuffle_factor = read_count(gguf_required(keys, "projector.scale_factor"), 1, 64);
    c.scaling = read_mmproj_scaling(keys);

    size_t up_rows = parameter_shape(source->weights, "v.blk.0.ffn_up.weight").sides[0];
    size_t skipped = up_rows == c.tower.hidden ? 2 : 0;
    use_tower_names(source, NAMES + skipped, COUNT_OF(NAMES) - skipped);
    return c;
}
