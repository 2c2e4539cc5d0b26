#include "models/policies/prismatic/towers.h"

#include "base/strings.h"
#include "nn/dino.h"

#define NORM_EPSILON 1e-6f

enum {
    MAX_TOWER_SIDE = 4096
};

typedef struct {
    const char *start; /* of timm's name */
    size_t width, heads;
} TimmSize;

static const TimmSize TIMM_SIZES[] = {{"vit_tiny_", 192, 3},
                                      {"vit_small_", 384, 6},
                                      {"vit_base_", 768, 12},
                                      {"vit_large_", 1024, 16},
                                      {"vit_so400m_", 1152, 16}};

/* No tensor tells the count of heads. */
static size_t read_heads(const PolicySource *source, size_t tower, size_t width)
{
    Json stated = json_item(json_field(source->config, "tower_heads"), tower);
    if (stated.value)
        return json_size(stated, 1);

    Json id = json_item(json_field(source->config, "timm_model_ids"), tower);
    const char *name = json_text(id, "");
    for (size_t i = 0; i < COUNT_OF(TIMM_SIZES); i++) {
        const TimmSize *size = &TIMM_SIZES[i];
        if (!starts_with(name, size->start))
            continue;

        if (width != size->width)
            add_warning(source->warnings, id.error,
                        "%.100s is %zu wide, but its tensors are %zu wide; sinew takes %zu heads "
                        "unless the config lists each tower's as tower_heads",
                        name, size->width, width, size->heads);
        return size->heads;
    }

    json_refuse(id, SINEW_UNSUPPORTED, "sinew does not know its heads; list them as tower_heads");
    return 1;
}

static VitConfig read_vit(const PolicySource *source, size_t tower, size_t side)
{
    Json config = source->config;
    Json id = json_item(json_field(config, "timm_model_ids"), tower);
    if (id.value && !strstr(json_text(id, ""), "dinov2") && !strstr(json_text(id, ""), "siglip"))
        json_refuse(id, SINEW_UNSUPPORTED, "sinew has only DINOv2 and SigLIP towers");

    Json activation = json_item(json_field(config, "timm_override_act_layers"), tower);
    VitConfig c = {.activation = read_activation(activation, MAP_GELU), .epsilon = NORM_EPSILON};
    measure_dino(tower_scope(source->weights, tower), &c);
    c.heads = read_heads(source, tower, c.width);
    if (failed(config.error))
        return c;

    /* The features are those before the last layer, which a converter may have dropped. */
    Json running = json_item(json_field(config, "tower_layers"), tower);
    c.layers = read_layer_count(running, larger(c.layers, 1) - 1);
    c.side = c.patch_size > 0 ? side / c.patch_size : 0;
    if (c.side == 0 || c.width % c.heads != 0)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: a tower of %zu channels and patches of %zu cannot have %zu heads and frames "
                  "of %zu; see tower_heads and image_sizes",
                  config.file, c.width, c.patch_size, c.heads, side);
    return c;
}

/* The processor's derived settings win over those that they came from, as in the authors' code.
 * The published means differ between the two, by a rounding to bf16. */
static void read_colours(Json processor, size_t tower, const char *key, const char *older_key,
                         float *values)
{
    Json list = json_field(json_item(json_field(processor, "tvf_normalize_params"), tower), key);
    if (!list.value)
        list = json_item(json_required(processor, older_key), tower);
    if (json_length(list) != TOWER_COLOURS)
        json_refuse(list, SINEW_BAD_FILE, "each tower needs a number for each colour");

    for (size_t i = 0; i < TOWER_COLOURS; i++) {
        Json number = json_item(list, i);
        values[i] = strcmp(key, "std") == 0 ? read_positive(number, 0) : read_unsigned(number, 0);
    }
}

static Filter read_filter(Json processor, size_t tower)
{
    Json derived = json_item(json_field(processor, "tvf_resize_params"), tower);
    Json number = json_field(derived, "interpolation");
    Json name = json_item(json_field(processor, "interpolations"), tower);
    if (number.value)
        return (Filter)json_integer(number, FILTER_BICUBIC, FILTER_BILINEAR, FILTER_BICUBIC);
    if (strcmp(json_text(name, "bicubic"), "bicubic") == 0)
        return FILTER_BICUBIC;

    if (!reads_as(name, "bilinear"))
        json_refuse(name, SINEW_UNSUPPORTED, "sinew has only bilinear and bicubic");
    return FILTER_BILINEAR;
}

/* One number, or a list that has the height and the width from `first` on. */
static void require_side(Json sides, size_t first, size_t side)
{
    bool is_list = json_object_is_type(sides.value, json_type_array);
    for (size_t axis = first; axis < first + 2; axis++)
        if (json_size(is_list ? json_item(sides, axis) : sides, side) != side)
            json_refuse(sides, SINEW_BAD_FILE, "the config's image_sizes differ");
}

static void check_processed_sides(Json processor, size_t tower, size_t side)
{
    Json resize = json_item(json_field(processor, "tvf_resize_params"), tower);
    Json crop = json_item(json_field(processor, "tvf_crop_params"), tower);
    require_side(json_item(json_field(processor, "input_sizes"), tower), 1, side);
    require_side(json_field(resize, "size"), 0, side);
    require_side(json_field(crop, "output_size"), 0, side);
}

static DualTower read_towers(Prismatic *p, const PolicySource *source, Json processor)
{
    Json sizes = json_required(source->config, "image_sizes");
    DualTower c = {.count = json_length(sizes)};
    if (c.count == 0 || c.count > MAX_TOWERS)
        json_refuse(sizes, SINEW_BAD_FILE, "it must have a side for each of one or two towers");

    p->side = read_count(json_item(sizes, 0), 1, MAX_TOWER_SIDE);
    p->filter = read_filter(processor, 0);
    for (size_t i = 0; !failed(sizes.error) && i < c.count; i++) {
        Tower *tower = &c.towers[i];
        tower->vit = read_vit(source, i, p->side);
        read_colours(processor, i, "mean", "means", tower->mean);
        read_colours(processor, i, "std", "stds", tower->deviation);

        check_processed_sides(processor, i, p->side);
        if (json_size(json_item(sizes, i), 1) != p->side ||
            read_filter(processor, i) != p->filter || tower->vit.side != c.towers[0].vit.side)
            json_refuse(sizes, SINEW_UNSUPPORTED,
                        "both towers must take one frame, with one filter and one grid of patches");
    }
    return c;
}

PrismaticTowers build_prismatic_towers(Prismatic *p, const PolicySource *source, Json processor,
                                       size_t width)
{
    DualTower c = read_towers(p, source, processor);
    if (failed(source->config.error))
        return (PrismaticTowers){0};

    Graph *g = source->weights.graph;
    PrismaticTowers towers = {.frame_tokens = c.towers[0].vit.side * c.towers[0].vit.side};
    towers.pixels = slot_declare(g, "pixels", COLOURS);
    towers.tokens = slot_declare(g, "image tokens", width);
    towers.stage = stage_begin(g, "camera");
    towers.has_film = has_parameter(tower_scope(source->weights, 0), "blocks.0.scale.weight");
    if (towers.has_film)
        towers.language = slot_declare(g, "language", width);
    for (size_t i = 0; towers.has_film && i < c.count; i++)
        c.towers[i].vit.film = slot_read_row(g, towers.language);

    Value pixels = slot_read(g, towers.pixels);
    slot_append(g, towers.tokens, dual_tower(source->weights, &c, pixels, width));
    return towers;
}

void prismatic_towers_limit(const Prismatic *p, const PrismaticTowers *towers, SlotLimits *slots)
{
    prismatic_limit(p, towers->pixels, towers->stage, slots);
    slots->of[towers->tokens.index] = sequence(p->features->camera_count * towers->frame_tokens);
    if (towers->has_film)
        slots->of[towers->language.index] = sequence(1);
}
