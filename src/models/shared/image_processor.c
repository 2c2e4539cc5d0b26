#include "models/shared/image_processor.h"

const PixelScaling CENTRED_PIXELS = {1.0 / 255, {0.5f, 0.5f, 0.5f}, {0.5f, 0.5f, 0.5f}};
const PixelScaling IMAGENET_PIXELS = {
    1.0 / 255, {0.485f, 0.456f, 0.406f}, {0.229f, 0.224f, 0.225f}};

/* transformers 5 nests the image processor, and prefers that to the older file. */
void open_processor_files(ProcessorFiles *files, const char *folder, Error *error)
{
    files->paths[0] = path_format("%s/processor_config.json", folder);
    files->paths[1] = path_format("%s/preprocessor_config.json", folder);
    files->processor = json_open_if_present(files->paths[0].text, error);

    Json nested = json_field(files->processor, "image_processor");
    files->older = nested.value ? (Json){0} : json_open(files->paths[1].text, error);
    files->settings = nested.value ? nested : files->older;
}

void close_processor_files(ProcessorFiles *files)
{
    json_close(files->older);
    json_close(files->processor);
}

size_t nearest_count(size_t length, size_t unit)
{
    size_t count = length / unit;
    size_t twice_rest = 2 * (length % unit);
    return count + (twice_rest > unit || (twice_rest == unit && count % 2 == 1));
}

void read_colours(Json json, bool is_divisor, float *colours)
{
    bool is_list = json_object_is_type(json.value, json_type_array);
    if (is_list && json_length(json) != COLOURS)
        json_refuse(json, SINEW_BAD_FILE, "it must have one number for each of three colours");

    for (size_t colour = 0; colour < COLOURS; colour++) {
        Json number = is_list ? json_item(json, colour) : json;
        colours[colour] = is_divisor ? read_positive(number, colours[colour])
                                     : read_float(number, colours[colour]);
    }
}

PixelScaling read_pixel_scaling(Json settings, PixelScaling usual)
{
    PixelScaling scaling = {.deviation = {1, 1, 1}};
    if (json_flag(json_field(settings, "do_normalize"), true)) {
        scaling = usual;
        read_colours(json_field(settings, "image_mean"), false, scaling.mean);
        read_colours(json_field(settings, "image_std"), true, scaling.deviation);
    }

    bool rescales = json_flag(json_field(settings, "do_rescale"), true);
    scaling.rescale =
        rescales ? json_number(json_field(settings, "rescale_factor"), usual.rescale) : 1;
    return scaling;
}

/* In the order and the precisions of transformers. */
void fill_scaled_levels(const PixelScaling *scaling, Levels *levels)
{
    for (size_t colour = 0; colour < COLOURS; colour++)
        for (int byte = 0; byte < BYTE_LEVELS; byte++)
            levels->of[colour][byte] = ((float)(byte * scaling->rescale) - scaling->mean[colour]) /
                                       scaling->deviation[colour];
}

Value standardised_black(Graph *g, const PixelScaling *scaling)
{
    float *black = graph_floats(g, 1, COLOURS);
    for (size_t i = 0; black && i < COLOURS; i++)
        black[i] = -scaling->mean[i] / scaling->deviation[i];
    return constant_floats(g, black, 1, COLOURS);
}

Value standardise_pixels(Graph *g, Value pixels, const PixelScaling *scaling)
{
    float *gains = graph_floats(g, 1, COLOURS);
    for (size_t i = 0; gains && i < COLOURS; i++)
        gains[i] = (float)(scaling->rescale * UINT8_MAX / scaling->deviation[i]);

    pixels = multiply(g, pixels, constant_floats(g, gains, 1, COLOURS));
    return add(g, pixels, standardised_black(g, scaling));
}
