#include "models/backbones/eagle_config.h"

#include <string.h>

#include "models/backbones/files.h"
#include "models/import/vla_cpp_backbone.h"
#include "models/shared/image_processor.h"
#include "models/shared/siglip_config.h"

enum {
    MAX_TILE_SIDE = 4096,
    MAX_SHUFFLE_FACTOR = 64
};

/* ---- The model. The fallbacks are those of upstream's classes. ---- */

static VitConfig read_tower(Json root)
{
    Json config = json_required(root, "vision_config");
    Json type = json_required(config, "model_type");
    if (strcmp(json_text(type, ""), "siglip_vision_model") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "the tower must be a siglip_vision_model");
    return read_siglip_config(config, (VitConfig){.width = 768, .heads = 12, .patch_size = 16});
}

static size_t read_shuffle_factor(Json ratio)
{
    double factor = 1 / json_number(ratio, 0.5);
    if (factor >= 1 && factor <= MAX_SHUFFLE_FACTOR && factor == (double)(size_t)factor)
        return (size_t)factor;

    json_refuse(ratio, SINEW_BAD_FILE, "its inverse must divide the patches along a side");
    return 1;
}

static LlamaConfig read_text_model(Graph *graph, Json config)
{
    static const struct {
        const char *name;
        const Family *family;
    } known[] = {{"Qwen3ForCausalLM", &QWEN3_FAMILY},
                 {"Qwen2ForCausalLM", &QWEN2_FAMILY},
                 {"LlamaForCausalLM", &LLAMA_FAMILY}};

    Json names = json_required(config, "architectures");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(json_text(json_item(names, 0), ""), known[i].name) == 0)
            return read_llama_config(graph, config, known[i].family);

    json_refuse(names, SINEW_UNSUPPORTED, "the text model must be Qwen3, Qwen2 or Llama");
    return read_llama_config(graph, config, &QWEN3_FAMILY);
}

static void refuse_adapter(Json rank)
{
    if (json_integer(rank, 0, 0, INT32_MAX) > 0)
        json_refuse(rank, SINEW_UNSUPPORTED, "sinew needs that adapter merged into the weights");
}

EagleConfig read_eagle_config(Graph *graph, Json root, VitConfig tower, bool shuffles)
{
    Json layer = json_field(root, "select_layer");
    if (json_integer(layer, -4, INT32_MIN, INT32_MAX) != -1)
        json_refuse(layer, SINEW_UNSUPPORTED, "sinew takes only the tower's result, which is -1");

    EagleConfig c = {.tower = tower, .has_mlp_connector = true};
    c.shuffle_factor = shuffles ? read_shuffle_factor(json_field(root, "downsample_ratio")) : 1;
    c.text = read_text_model(graph, json_required(root, "text_config"));
    c.picture_token =
        (int32_t)json_integer(json_required(root, "image_token_index"), 0, 0, INT32_MAX);
    refuse_adapter(json_field(root, "use_backbone_lora"));
    refuse_adapter(json_field(root, "use_llm_lora"));
    return c;
}

EagleConfig find_eagle_config(const PolicySource *source, const char *name)
{
    Path path;
    Json root = imported_document(source->import, BACKBONE_DOCUMENT, source->config.error);
    if (!root.value) {
        find_backbone_config(source, name, false, &path);
        root = json_open(path.text, source->config.error);
    }

    bool shuffles = json_flag(json_field(root, "use_pixel_shuffle"), true);
    EagleConfig c = read_eagle_config(source->weights.graph, root, read_tower(root), shuffles);
    c.has_mlp_connector = json_integer(json_field(root, "mlp_connector_layers"), 2, 1, 2) == 2;
    if (c.tower.side % c.shuffle_factor != 0)
        json_refuse(json_field(root, "downsample_ratio"), SINEW_BAD_FILE,
                    "its inverse must divide the patches along a side");

    size_t across = c.tower.side / c.shuffle_factor;
    c.picture_tokens = across * across;
    json_close(root);
    return c;
}

/* ---- The processor ---- */

void read_eagle_levels(Json settings, Levels *levels)
{
    PixelScaling usual = {1.0 / 255, {0.5f, 0.5f, 0.5f}, {0.5f, 0.5f, 0.5f}};
    PixelScaling scaling = read_pixel_scaling(settings, usual);
    fill_scaled_levels(&scaling, levels);
}

/* GR00T makes one tile of each picture, so the settings for several have no effect. */
static void read_tile(EagleProcessor *p, Json settings, const VitConfig *tower)
{
    Json size = json_field(settings, "size");
    p->tile_side = (size_t)json_integer(json_field(size, "height"), 448, 1, MAX_TILE_SIDE);
    if (json_size(json_field(size, "width"), 448) != p->tile_side ||
        p->tile_side / tower->patch_size != tower->side)
        json_refuse(size, SINEW_BAD_FILE, "it must be a square of the tower's image_size");

    Json crop = json_field(settings, "crop_size");
    if (crop.value)
        json_refuse(crop, SINEW_UNSUPPORTED, "sinew takes the tile from size alone");
    Json centres = json_field(settings, "do_center_crop");
    Json pads = json_field(settings, "pad_during_tiling");
    if (json_flag(centres, false) || json_flag(pads, false))
        json_refuse(json_flag(pads, false) ? pads : centres, SINEW_UNSUPPORTED,
                    "sinew only stretches a picture to the tile");

    p->filter = (Filter)json_integer(json_field(settings, "resample"), FILTER_BICUBIC,
                                     FILTER_BILINEAR, FILTER_BICUBIC);
    read_eagle_levels(settings, &p->levels);
}

PictureMarks read_picture_marks(const PolicySource *source, Json settings, const EagleConfig *model)
{
    PictureMarks marks = {json_text(json_field(settings, "image_placeholder"), "image"),
                          json_text(json_field(settings, "image_start_token"), "<img>"),
                          json_text(json_field(settings, "image_token"), "<IMG_CONTEXT>"),
                          json_text(json_field(settings, "image_end_token"), "</img>"), 1};
    int32_t token;
    if (!tokenizer_find(source->tokenizer, marks.row, &token) || token != model->picture_token)
        error_set(settings.error, SINEW_BAD_FILE,
                  "%s does not match the backbone, whose image_token_index says that %.100s is %d",
                  source->tokenizer_path, marks.row, model->picture_token);
    return marks;
}

const char *expand_pictures(const PolicySource *source, const char *text, const PictureMarks *marks,
                            size_t pictures)
{
    Error *error = source->config.error;
    size_t each = sizeof "<image 99>" + strlen(marks->start) + strlen(marks->end) +
                  size_product(marks->rows, strlen(marks->row));
    Prompt result = {.capacity = strlen(text) + 1 + size_product(pictures, each), .error = error};
    result.text = region_allocate(source->region, result.capacity, 1, error);

    for (size_t number = 1; number <= pictures && !failed(error); number++) {
        Path placeholder = path_format("<%s-%zu>", marks->placeholder, number);
        const char *place = strstr(text, placeholder.text);
        if (!place) {
            error_set(error, SINEW_UNSUPPORTED,
                      "the chat template of %s must write %.100s beside the task",
                      source->tokenizer_path, placeholder.text);
            break;
        }

        prompt_format(&result, "%.*s<image %zu>%s", (int)(place - text), text, number,
                      marks->start);
        for (size_t row = 0; row < marks->rows; row++)
            prompt_format(&result, "%s", marks->row);
        prompt_format(&result, "%s", marks->end);
        text = place + strlen(placeholder.text);
    }

    if (failed(error))
        return "";
    prompt_format(&result, "%s", text);
    return result.text;
}

void find_eagle_processor(EagleProcessor *processor, const PolicySource *source, const char *name,
                          const EagleConfig *model)
{
    static const char *const names[] = {"preprocessor_config.json", "processor_config.json", NULL};
    Error *error = source->config.error;
    Path folder = find_backbone_folder(source, name, names);

    ProcessorFiles files;
    open_processor_files(&files, folder.text, error);
    read_tile(processor, files.settings, &model->tower);
    PictureMarks marks = read_picture_marks(source, files.processor, model);
    marks.rows = json_size(json_field(files.processor, "tokens_per_tile"), 256);
    if (marks.rows != model->picture_tokens)
        error_set(error, SINEW_BAD_FILE, "%s: tokens_per_tile is %zu, but the backbone makes %zu",
                  files.processor.file, marks.rows, model->picture_tokens);

    for (size_t count = 1; count <= source->features->camera_count && !failed(error); count++) {
        ChatTurn turn = {0};
        find_chat_turn(&turn, source, name, (TurnPlan){.pictures = count, .opens_answer = true});
        processor->turns[count].before = expand_pictures(source, turn.before, &marks, count);
        processor->turns[count].after = region_format(source->region, error, "%s", turn.after);
    }
    close_processor_files(&files);
}
