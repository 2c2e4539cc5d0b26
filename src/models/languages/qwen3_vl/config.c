/* The fallbacks here are those of transformers, which may leave them out of a file. */
#include "models/languages/qwen3_vl/config.h"

#include <math.h>
#include <string.h>

enum {
    MAX_ASPECT = 200
};

static const Family TEXT_FAMILY = {.name = "qwen3_vl_text",
                                   .norms_heads = true,
                                   .hidden = 22016,
                                   .vocabulary = 151936,
                                   .context_length = 128000,
                                   .key_heads = 32,
                                   .head_size = 128,
                                   .rope_base = 500000};

static void read_deepstack(Json list, QwenTowerConfig *c)
{
    static const size_t usual[] = {8, 16, 24};
    c->deepstack_count = list.value ? json_length(list) : COUNT_OF(usual);
    if (c->deepstack_count > MAX_DEEPSTACK) {
        json_refuse(list, SINEW_UNSUPPORTED, "sinew has room for only 6 of them");
        c->deepstack_count = 0;
    }

    for (size_t k = 0; k < c->deepstack_count; k++) {
        c->deepstack[k] = list.value ? read_layer_count(json_item(list, k), 0) : usual[k];
        if (k > 0 && c->deepstack[k] <= c->deepstack[k - 1])
            json_refuse(list, SINEW_UNSUPPORTED, "sinew needs them to ascend");
    }
}

static float read_tower_rope(Json config, size_t head_size)
{
    Json rope = rope_settings(config);
    Json type = json_field(rope, "rope_type");
    const char *name = json_text(type, "axial");
    if (strcmp(name, "axial") != 0 && strcmp(name, "default") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "the tower has only axial RoPE");

    Json size = json_field(config, "head_dim");
    if (json_size(size, head_size) != head_size)
        json_refuse(size, SINEW_UNSUPPORTED, "the tower's must be hidden_size / num_heads");

    float older = read_positive(json_field(config, "rope_theta"), QWEN_TOWER_ROPE_BASE);
    return read_positive(json_field(rope, "rope_theta"), older);
}

QwenTowerConfig read_qwen_tower(Json root, size_t text_width)
{
    Json config = json_required(root, "vision_config");
    Json width = json_field(config, "hidden_size");
    Json places = json_field(config, "num_position_embeddings");
    VitConfig vit = {.width = json_size(width, 1152),
                     .hidden = json_size(json_field(config, "intermediate_size"), 4304),
                     .heads = json_size(json_field(config, "num_heads"), 16),
                     .layers = read_layer_count(json_field(config, "depth"), 27),
                     .side = (size_t)sqrt((double)json_size(places, 2304)),
                     .activation = read_activation(json_field(config, "hidden_act"), MAP_GELU_TANH),
                     .epsilon = QWEN_TOWER_EPSILON};
    vit.patch_size = (size_t)json_integer(json_field(config, "patch_size"), 16, 1, MAX_PATCH_SIDE);

    json_integer(json_field(config, "in_channels"), COLOURS, COLOURS, COLOURS);
    if (vit.width % (4 * vit.heads) != 0)
        json_refuse(width, SINEW_BAD_FILE, "it must be a multiple of 4 times num_heads");
    if (vit.side * vit.side != json_size(places, 2304))
        json_refuse(places, SINEW_UNSUPPORTED, "sinew needs it to be a square");

    QwenTowerConfig c = {.vit = vit, .rope_base = read_tower_rope(config, vit.width / vit.heads)};
    c.merge = (size_t)json_integer(json_field(config, "spatial_merge_size"), 2, 1, MAX_MERGE);
    c.frames = json_size(json_field(config, "temporal_patch_size"), 2);
    c.output_width = json_size(json_field(config, "out_hidden_size"), 3584);
    read_deepstack(json_field(config, "deepstack_visual_indexes"), &c);

    if (c.output_width != text_width)
        json_refuse(json_field(config, "out_hidden_size"), SINEW_BAD_FILE,
                    "it must be the text model's hidden_size");
    return c;
}

/* Time has whatever pairs the other two leave, so its own number is never read. */
Sections read_sections(Json text, Sections usual)
{
    Json list = json_field(rope_settings(text), "mrope_section");
    if (!list.value)
        return usual;

    if (json_length(list) != 3)
        json_refuse(list, SINEW_BAD_FILE, "it must have counts for time, height and width");
    size_t height = (size_t)json_integer(json_item(list, 1), 0, 0, INT32_MAX);
    return (Sections){height, (size_t)json_integer(json_item(list, 2), 0, 0, INT32_MAX)};
}

QwenVlConfig read_qwen_vl_config(Graph *graph, Json root)
{
    Json type = json_field(root, "model_type");
    if (strcmp(json_text(type, "qwen3_vl"), "qwen3_vl") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "the model must be a qwen3_vl");

    Json text = json_required(root, "text_config");
    QwenVlConfig c = {.text = read_llama_config(graph, text, &TEXT_FAMILY)};
    c.tower = read_qwen_tower(root, c.text.block.width);
    c.text.may_tie_head |= json_flag(json_field(root, "tie_word_embeddings"), false);
    c.text.sections = read_sections(text, (Sections){20, 20});
    c.trained_layers = c.text.layers;
    c.picture_token =
        (int32_t)json_integer(json_field(root, "image_token_id"), 151655, 0, INT32_MAX);
    return c;
}

void prefer_stored_frequencies(Scope s, size_t head_size, float *frequencies)
{
    const float *stored =
        has_parameter(s, "inv_freq") ? parameter_values(s, "inv_freq", head_size / 2) : NULL;
    if (stored && frequencies)
        memcpy(frequencies, stored, head_size / 2 * sizeof *stored);
}

/* ---- The image processor ---- */

/* The "edges" are areas. Older files call them what they are, and that name wins. */
static size_t read_area(Json settings, const char *older, const char *edge, int64_t fallback)
{
    Json area = json_field(settings, older);
    Json size = json_field(settings, "size");
    if (!area.value && size.value)
        area = json_required(size, edge);
    return (size_t)json_integer(area, fallback, 1, INT32_MAX);
}

static void require_towers(Json size, size_t fallback, size_t towers)
{
    if (json_size(size, fallback) != towers)
        error_set(size.error, SINEW_BAD_FILE, "%s: %s is %zu, but the model's config has %zu",
                  size.file, size.key, json_size(size, fallback), towers);
}

QwenProcessor read_qwen_processor(Json settings, const QwenTowerConfig *tower)
{
    static const PixelScaling clip = {
        1.0 / 255, {0.48145466f, 0.4578275f, 0.40821073f}, {0.26862954f, 0.26130258f, 0.27577711f}};

    require_towers(json_field(settings, "patch_size"), 14, tower->vit.patch_size);
    require_towers(json_field(settings, "merge_size"), 2, tower->merge);
    require_towers(json_field(settings, "temporal_patch_size"), 2, tower->frames);

    QwenProcessor p = {.token_side = tower->vit.patch_size * tower->merge};
    p.resizes = json_flag(json_field(settings, "do_resize"), true);
    p.filter =
        (Filter)json_integer(json_field(settings, "resample"), FILTER_BICUBIC, 0, FILTER_COUNT - 1);
    p.least_area = read_area(settings, "min_pixels", "shortest_edge", 3136);
    p.most_area = read_area(settings, "max_pixels", "longest_edge", 1003520);
    p.scaling = read_pixel_scaling(settings, clip);
    return p;
}

/* Ties go to the even one, as in Python. */
static size_t nearest_multiple(size_t side, size_t unit)
{
    size_t count = side / unit;
    size_t twice_rest = 2 * (side % unit);
    return unit * (count + (twice_rest > unit || (twice_rest == unit && count % 2 == 1)));
}

static Extent nearest_extent(Extent picture, size_t unit)
{
    return (Extent){nearest_multiple(picture.width, unit), nearest_multiple(picture.height, unit)};
}

static bool check_fits(const QwenProcessor *p, Extent picture, Error *error)
{
    if (!p->resizes && !same_extent(picture, nearest_extent(picture, p->token_side)))
        return fail(error, SINEW_BAD_INPUT,
                    "a picture is %zu x %zu, but without do_resize its sides must be multiples of "
                    "%zu",
                    picture.width, picture.height, p->token_side);

    size_t longest = larger(picture.width, picture.height);
    if (p->resizes && longest > MAX_ASPECT * smaller(picture.width, picture.height))
        return fail(error, SINEW_BAD_INPUT,
                    "a picture is %zu x %zu, but one side may be at most %d times the other",
                    picture.width, picture.height, MAX_ASPECT);
    return true;
}

/* A side often lands on a multiple exactly, so the arithmetic keeps upstream's order. */
static Extent shrink(Extent picture, size_t area, size_t unit)
{
    double width = (double)picture.width;
    double height = (double)picture.height;
    double excess = sqrt(width * height / (double)area);
    return (Extent){unit * larger((size_t)(width / excess / (double)unit), 1),
                    unit * larger((size_t)(height / excess / (double)unit), 1)};
}

Extent qwen_fit(const QwenProcessor *processor, Extent picture, Error *error)
{
    if (failed(error) || !check_fits(processor, picture, error))
        return (Extent){0, 0};

    size_t unit = processor->token_side;
    Extent fitted = nearest_extent(picture, unit);
    size_t area = fitted.width * fitted.height;
    double width = (double)picture.width;
    double height = (double)picture.height;

    if (processor->resizes && area > processor->most_area) {
        fitted = shrink(picture, processor->most_area, unit);
    } else if (processor->resizes && area < processor->least_area) {
        double lack = sqrt((double)processor->least_area / (width * height));
        fitted.width = unit * (size_t)ceil(width * lack / (double)unit);
        fitted.height = unit * (size_t)ceil(height * lack / (double)unit);
    }
    return fitted;
}

Extent qwen_fit_within(const QwenProcessor *processor, Extent picture, size_t tokens, Error *error)
{
    Extent fitted = qwen_fit(processor, picture, error);
    if (qwen_tokens_of(processor, fitted) <= tokens)
        return fitted;

    /* A thin picture keeps one line of tokens, which could alone be too many. */
    size_t unit = processor->token_side;
    fitted = shrink(picture, tokens * unit * unit, unit);
    return (Extent){smaller(fitted.width, tokens * unit), smaller(fitted.height, tokens * unit)};
}

size_t qwen_tokens_of(const QwenProcessor *processor, Extent fitted)
{
    return (fitted.width / processor->token_side) * (fitted.height / processor->token_side);
}

/* In tokens, the longest side of a picture with this area. */
static size_t longest_side(const QwenProcessor *p, size_t area)
{
    return (size_t)ceil(sqrt((double)MAX_ASPECT * (double)area) / (double)p->token_side);
}

size_t qwen_most_tokens(const QwenProcessor *processor, Extent largest)
{
    const QwenProcessor *p = processor;
    size_t token_area = p->token_side * p->token_side;
    size_t rounded = qwen_tokens_of(p, nearest_extent(largest, p->token_side));
    if (!p->resizes)
        return larger(rounded, 1);

    /* A thin picture keeps one line of tokens, and so may pass the limit. */
    if (rounded > p->most_area / token_area)
        rounded = larger(p->most_area / token_area, longest_side(p, p->most_area));

    /* Rounding both sides up adds less than a line and a column. */
    size_t shortest = longest_side(p, p->least_area) / MAX_ASPECT + 1;
    size_t enlarged = divide_up(p->least_area, token_area) + longest_side(p, p->least_area);
    return larger(rounded, enlarged + shortest + 1);
}

size_t qwen_resize_room(const QwenProcessor *processor, size_t tokens)
{
    size_t side = processor->token_side;
    size_t most = 0;
    for (size_t across = 1; across <= smaller(tokens, MAX_RESIZED_SIDE / side); across++)
        most = larger(most, resize_room((Extent){across * side, tokens / across * side}));
    return most;
}
