#include "models/languages/minicpm/config.h"

#include <math.h>
#include <string.h>

#include "models/languages/gguf.h"
#include "models/shared/siglip_config.h"

#define CANVAS_TYPE "minicpmv4_7" /* a model_type, and a projector type */

enum {
    USUAL_RESOLUTION = 448,
    USUAL_SLICES = 9,
    USUAL_MERGER_LAYER = 6,
    USUAL_TABLE_SIDE = 70,
    MAX_SMALL_TABLE_SIDE = 16,
    CANVAS_TIME_SLOT = 3,
    MAX_RESOLUTION = 4096,
    MAX_SLICES = 256
};

/* Its spelling depends on the kind of tokenizer. */
static int32_t find_newline(const LanguageSource *source, Json declared)
{
    const char text[] = "</slice>\n<slice>";
    Error *error = source->config.error;
    TokenizerScratch *scratch = tokenizer_scratch_create(source->tokenizer, strlen(text), error);
    Encoding encoding = {0};
    if (scratch)
        tokenizer_encode(source->tokenizer, scratch, text, strlen(text), (EncodeOptions){0},
                         &encoding, error);

    int32_t token = encoding.count == 3 ? encoding.ids[1] : -1;
    tokenizer_scratch_free(scratch);
    if (token < 0)
        error_set(error, SINEW_BAD_FILE,
                  "%s: the tokenizer does not make one token of a newline between two slices",
                  source->config.file);
    if (json_integer(declared, token, 0, INT32_MAX) != token)
        json_refuse(declared, SINEW_BAD_FILE, "the tokenizer has another id for a newline");
    return token;
}

/* A GGUF file has none of these keys. */
static void find_tokens(const LanguageSource *source, MiniCpmConfig *c)
{
    static const struct {
        const char *spelling, *key;
    } markers[] = {[OVERVIEW_START] = {"<image>", "image_start_id"},
                   [OVERVIEW_END] = {"</image>", "image_end_id"},
                   [SLICE_START] = {"<slice>", "slice_start_id"},
                   [SLICE_END] = {"</slice>", "slice_end_id"}};

    Json root = source->config;
    c->token = markup_token(source, MINICPM_PICTURE_TOKEN, json_field(root, "image_token_id"));
    for (size_t kind = 0; kind < COUNT_OF(markers); kind++)
        c->markers[kind] =
            markup_token(source, markers[kind].spelling, json_field(root, markers[kind].key));
    c->markers[NEWLINE] = find_newline(source, json_field(root, "newline_id"));

    if (c->numbers_pictures) {
        markup_token(source, "<image_id>", (Json){0});
        markup_token(source, "</image_id>", (Json){0});
    }
}

static void read_slicing(MiniCpmConfig *c, Json resolution, Json most_slices)
{
    size_t patches = c->merges_windows ? MERGED_SIDE * MERGED_SIDE : MERGED_SIDE;
    c->slicing =
        (Slicing){.resolution = read_count(resolution, USUAL_RESOLUTION, MAX_RESOLUTION),
                  .most_slices = (size_t)json_integer(most_slices, USUAL_SLICES, 0, MAX_SLICES),
                  .token_side = patches * c->tower.patch_size};
}

static void place_window_merger(MiniCpmConfig *c, Json layer, Json depth)
{
    if (!c->merges_windows)
        return;

    c->early_layers = read_layer_count(layer, USUAL_MERGER_LAYER) + 1;
    if (c->early_layers > c->tower.layers)
        json_refuse(layer.value ? layer : depth, SINEW_BAD_FILE,
                    "the window merger must follow one of the tower's layers");
    c->early_layers = smaller(c->early_layers, c->tower.layers);
}

/* torch's vectorised arange puts some of the cells' bounds one f32 step too high, for 27 or 80 a
 * side for instance. For these sides it gives the exact cells, as sinew does. */
static void check_table_side(const MiniCpmConfig *c, Json file, const char *cause)
{
    if (c->tower.side > MAX_SMALL_TABLE_SIDE && c->tower.side != USUAL_TABLE_SIDE)
        error_set(file.error, SINEW_UNSUPPORTED,
                  "%s: %s gives a position table of %zu cells a side, but sinew picks the cells "
                  "that transformers does only for %d, or for at most %d",
                  file.file, cause, c->tower.side, USUAL_TABLE_SIDE, MAX_SMALL_TABLE_SIDE);
}

/* ---- A folder ---- */

static void require_merged_square(Json sides)
{
    Grid square = read_sides(sides, MAX_RESOLUTION);
    if (sides.value && (square.height != MERGED_SIDE || square.width != MERGED_SIDE))
        json_refuse(sides, SINEW_UNSUPPORTED, "the processor counts tokens for squares of 2 x 2");
}

static void refuse_other_towers(Json root, Json vision, bool has_canvas)
{
    require_merged_square(json_field(vision, "window_kernel_size"));
    require_merged_square(json_field(root, "merge_kernel_size"));

    Json times = json_field(root, "merger_times");
    if (json_size(times, 1) != 1)
        json_refuse(times, SINEW_UNSUPPORTED, "the processor counts tokens for one merger");

    require_flag(json_field(root, "drop_vision_last_layer"), false,
                 "sinew runs all of the tower's layers");

    Json mode = json_field(root, "mrope_mode");
    if (mode.value && reads_as(mode, "canvas") != has_canvas)
        json_refuse(mode, SINEW_UNSUPPORTED, "4.7 has canvas positions, and 4.6 has not");
}

/* transformers takes the tower's mode from one file and the processor's from another. */
static bool read_merges_windows(Json of_model, Json of_processor)
{
    Json mode = of_processor.value ? of_processor : of_model;
    if (mode.value && !reads_as(mode, "16x") && !reads_as(mode, "4x"))
        json_refuse(mode, SINEW_BAD_FILE, "it must be \"16x\" or \"4x\"");
    if (of_model.value && !reads_as(of_model, json_text(mode, "")))
        json_refuse(mode, SINEW_BAD_FILE, "config.json has another downsample_mode");
    return !reads_as(mode, "4x");
}

static void read_processor(Json settings, MiniCpmConfig *c)
{
    Json patch = json_field(settings, "patch_size");
    if (json_size(patch, c->tower.patch_size) != c->tower.patch_size)
        json_refuse(patch, SINEW_BAD_FILE, "the tower's patches have another size");

    require_flag(json_field(settings, "do_resize"), true, "a view's sides must be whole tokens");

    read_slicing(c, json_field(settings, "scale_resolution"),
                 json_field(settings, "max_slice_nums"));
    if (!json_flag(json_field(settings, "slice_mode"), true))
        c->slicing.most_slices = 0;

    c->filter =
        (Filter)json_integer(json_field(settings, "resample"), FILTER_BICUBIC, 0, FILTER_COUNT - 1);
    c->scaling = read_pixel_scaling(settings, CENTRED_PIXELS);
    c->numbers_pictures = json_flag(json_field(settings, "use_image_id"), true);
}

MiniCpmConfig read_minicpm_folder(const LanguageSource *source)
{
    Json root = source->config;
    Json vision = json_required(root, "vision_config");
    VitConfig usual = {.width = 768, .heads = 12, .patch_size = 16};
    MiniCpmConfig c = {.tower = read_siglip_config(vision, usual),
                       .has_canvas = reads_as(json_field(root, "model_type"), CANVAS_TYPE)};
    refuse_other_towers(root, vision, c.has_canvas);
    check_table_side(&c, root, "the tower's image_size");

    ProcessorFiles files;
    open_processor_files(&files, source->folder, root.error);
    c.merges_windows = read_merges_windows(json_field(root, "downsample_mode"),
                                           json_field(files.settings, "downsample_mode"));
    read_processor(files.settings, &c);
    close_processor_files(&files);

    /* The tower's own insert_layer_id counts for nothing, even where this one is absent. */
    place_window_merger(&c, json_field(root, "insert_layer_id"),
                        json_field(vision, "num_hidden_layers"));
    find_tokens(source, &c);
    return c;
}

/* ---- An mmproj ---- */

static const char *const OWN_KEYS[] = {"projector.scale_factor", "wa_layer_indexes",
                                       "max_slice_nums", NULL};

static const Renaming NAMES[] = {{"model.vision_tower", "v"},
                                 {"vit_merger.pre_norm", "vit_merger.ds_ln"},
                                 {"vit_merger.linear_1", "vit_merger.ds_ffn_up"},
                                 {"vit_merger.linear_2", "vit_merger.ds_ffn_down"},
                                 {"model.merger.mlp.0", "mm"},
                                 {"pre_norm", "input_norm"},
                                 {"linear_1", "up"},
                                 {"linear_2", "down"}};

/* The two versions have the same tensors, and only a key of its decoder marks 4.7. The first
 * published files have the second of these. */
static void check_same_version(const LanguageSource *source, bool has_canvas)
{
    GgufKeys keys = decoder_keys(source);
    bool is_marked = reads_as(gguf_key(keys, "rope.section_order"), "zyxt") ||
                     json_number(gguf_key(keys, "rope.mrope_time_slot"), 0) == CANVAS_TIME_SLOT;
    if (is_marked != has_canvas)
        error_set(source->mmproj.error, SINEW_BAD_FILE,
                  "the mmproj %s is MiniCPM-V %s's, but the language model %s 4.7's "
                  "rope.section_order or rope.mrope_time_slot",
                  source->mmproj.file, has_canvas ? "4.7" : "4.6", has_canvas ? "lacks" : "has");
}

MiniCpmConfig read_minicpm_mmproj(const LanguageSource *source)
{
    GgufKeys keys = tower_keys(source);
    refuse_unknown_tower_keys(keys, OWN_KEYS);
    MiniCpmConfig c = {.tower = read_mmproj_vit(keys),
                       .filter = FILTER_BICUBIC,
                       .scaling = read_mmproj_scaling(keys),
                       .numbers_pictures = true,
                       .has_canvas = reads_as(projector_type(source), CANVAS_TYPE)};
    check_same_version(source, c.has_canvas);

    Json factor = gguf_key(keys, "projector.scale_factor");
    c.merges_windows = json_size(factor, 4) == 4;
    if (!c.merges_windows && json_size(factor, 4) != MERGED_SIDE)
        json_refuse(factor, SINEW_BAD_FILE, "it must be 4 or 2");
    read_slicing(&c, gguf_required(keys, "image_size"), gguf_key(keys, "max_slice_nums"));

    Json layers = gguf_required(keys, "wa_layer_indexes");
    if (json_length(layers) != 1)
        json_refuse(layers, SINEW_BAD_FILE, "there is one window merger");
    place_window_merger(&c, json_item(layers, 0), layers);
    find_tokens(source, &c);

    use_tower_names(source, NAMES, COUNT_OF(NAMES));
    Shape table = parameter_shape(source->weights, "v.embeddings.position_embedding.weight");
    c.tower.side = (size_t)sqrt((double)table.sides[0]);
    check_table_side(&c, source->mmproj, "v.position_embd.weight");

    /* llama.cpp's copies of the markers' embeddings, which sinew takes from the decoder. */
    ignore_parameters(source->weights, "v.tok_embd_sep");
    return c;
}
