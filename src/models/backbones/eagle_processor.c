/* The settings of Eagle's processor, and the prompts that it writes. */
#include <string.h>

#include "models/backbones/eagle_config.h"
#include "models/backbones/files.h"
#include "models/shared/image_processor.h"

enum {
    MAX_TILE_SIDE = 4096
};

void read_eagle_levels(Json settings, Levels *levels)
{
    PixelScaling scaling = read_pixel_scaling(settings, CENTRED_PIXELS);
    fill_scaled_levels(&scaling, levels);
}

/* GR00T makes one tile of each picture, so the settings for several have no effect. */
static void read_tile(EagleProcessor *p, Json settings, const VitConfig *tower)
{
    Json size = json_field(settings, "size");
    p->tile_side = read_count(json_field(size, "height"), 448, MAX_TILE_SIDE);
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
        processor->turns[count].after = keep_text(source, turn.after);
    }
    close_processor_files(&files);
}
