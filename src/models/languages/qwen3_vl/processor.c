/* The fallbacks here are those of transformers, which may leave them out of a file. */
#include "models/languages/qwen3_vl/processor.h"

#include <math.h>

enum {
    MAX_ASPECT = 200
};

/* The "edges" are areas. Older files call them what they are, and that name wins. */
static size_t read_area(Json settings, const char *older, const char *edge, size_t fallback)
{
    Json area = json_field(settings, older);
    Json size = json_field(settings, "size");
    if (!area.value && size.value)
        area = json_required(size, edge);
    return read_count(area, fallback, INT32_MAX);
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

static Extent nearest_extent(Extent picture, size_t unit)
{
    return (Extent){unit * nearest_count(picture.width, unit),
                    unit * nearest_count(picture.height, unit)};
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
