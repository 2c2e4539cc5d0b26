/* The configs of DINOv3 and BERT, and BERT's tokenizer, which a checkpoint only names. */
#include <string.h>

#include "format/hub.h"
#include "format/published.h"
#include "models/policies/turbovla/config.h"
#include "models/policies/turbovla/files.h"
#include "models/shared/image_processor.h"

#define USUAL_TOWER "facebook/dinov3-vitb16-pretrain-lvd1689m"

enum {
    PUBLISHED_HEAD_SIZE = 64
};

static const char *encoder_name(const PolicySource *source, const char *section, const char *usual)
{
    return json_text(json_field(json_field(source->config, section), "model_name_or_path"), usual);
}

/* A relative path is tried first from the checkpoint. */
static Path encoder_folder(const PolicySource *source, const char *name)
{
    Path folder;
    bool is_near = *name && *name != '/' && find_near_weights(source->import, name, &folder);
    return is_near ? folder : path_format("%s", name);
}

TokenizerPlan plan_turbo_tokenizer(const PolicySource *source, const TurboConfig *c)
{
    const char *name = encoder_name(source, "text", USUAL_BERT);
    Path folder = encoder_folder(source, name);
    Path beside = sibling_path(source->import->weights.set.source, ".");
    Path file;

    /* The authors' own configs name a copy on their machine, or a variable that stands for one. */
    if (holds_tokenizer(beside.text, &file))
        folder = beside;
    else if (!holds_tokenizer(folder.text, &file) &&
             (names_model(name, USUAL_BERT) || strstr(name, "BERT_MODEL_PATH")))
        folder = path_format(BERT_NAME);

    return (TokenizerPlan){.name = keep_text(source, folder.text),
                           .encoding = {.add_special_tokens = true, .max_tokens = c->most_tokens}};
}

/* Of an encoder whose config is not at hand, only a published size tells the heads. */
static size_t read_heads(Json config, size_t width, bool is_published, const char *remedy)
{
    Json stated = json_field(config, "hidden_size");
    Json heads = json_field(config, "num_attention_heads");
    if (json_size(stated, width) != width)
        json_refuse(stated, SINEW_BAD_FILE,
                    path_format("the checkpoint's encoder is %zu wide", width).text);
    if (!heads.value && !is_published)
        error_set(config.error, SINEW_BAD_FILE,
                  "the checkpoint does not tell the heads of an encoder that is %zu wide; %s",
                  width, remedy);

    size_t count = json_size(heads, larger(width / PUBLISHED_HEAD_SIZE, 1));
    if (width % count != 0)
        json_refuse(heads, SINEW_BAD_FILE, "it must divide the encoder's width");
    return count;
}

/* ViT-S, B and L. Those for satellite pictures have other colours. */
static bool is_published_tower(const VitConfig *vit, const char *name)
{
    bool has_depth = vit->width == 1024
                         ? vit->layers == 24
                         : (vit->width == 384 || vit->width == 768) && vit->layers == 12;
    return has_depth && vit->patch_size == 16 && !strstr(name, "sat493m");
}

/* LIBERO's evaluation reads only the numbers of the processor, and none of its switches. */
static void read_pixels(Json processor, bool is_robotwin, TurboPixels *pixels)
{
    PixelScaling scaling = IMAGENET_PIXELS;
    if (is_robotwin) {
        Json crops = json_field(processor, "do_center_crop");
        Json filter = json_field(processor, "resample");
        if (json_flag(crops, false))
            json_refuse(crops, SINEW_UNSUPPORTED, "sinew shows TurboVLA the whole frame");
        pixels->filter =
            (Filter)json_integer(filter, FILTER_BILINEAR, FILTER_BILINEAR, FILTER_BICUBIC);
        scaling = read_pixel_scaling(processor, scaling);
    } else {
        scaling.rescale = json_number(json_field(processor, "rescale_factor"), scaling.rescale);
        read_colours(json_field(processor, "image_mean"), false, scaling.mean);
        read_colours(json_field(processor, "image_std"), true, scaling.deviation);
    }

    fill_scaled_levels(&scaling, &pixels->levels);
    double white = UINT8_MAX * scaling.rescale;
    for (size_t colour = 0; colour < COLOURS; colour++) {
        pixels->float_levels.origin[colour] = (float)(scaling.mean[colour] / white);
        pixels->float_levels.divisor[colour] = (float)(scaling.deviation[colour] / white);
    }
}

static void settle_tower(const PolicySource *source, Json config, Dinov3Config *tower, size_t side)
{
    VitConfig *vit = &tower->vit;
    bool is_published = is_published_tower(vit, encoder_name(source, "vision", USUAL_TOWER));
    vit->heads = read_heads(config, vit->width, is_published,
                            "name the folder with DINOv3's config.json with --backbone");
    vit->activation = read_activation(json_field(config, "hidden_act"), MAP_GELU);
    vit->epsilon = read_unsigned(json_field(config, "layer_norm_eps"), 1e-5f);
    tower->rope_base = read_positive(json_field(config, "rope_theta"), 100);
    require_flag(json_field(config, "use_gated_mlp"), false,
                 "sinew has DINOv3 only with a plain MLP, as in ViT-S, B and L");

    if (vit->patch_size == 0 || side % vit->patch_size != 0 || vit->width / vit->heads % 4 != 0)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: DINOv3 needs whole patches of %zu in an image_size of %zu, and heads whose "
                  "size is a multiple of 4",
                  source->config.file, vit->patch_size, side);
    else
        vit->side = side / vit->patch_size;
}

Dinov3Config read_turbo_tower(const PolicySource *source, const TurboConfig *c, TurboPixels *pixels)
{
    Error *error = source->config.error;
    Scope s = scope(source->weights, TURBOVLA_TOWER);
    Dinov3Config tower = {.has_folded_gains = imports_gguf(source->import),
                          .lacks_final_norm =
                              imports_gguf(source->import) && !has_parameter(s, "norm.weight")};
    measure_dinov3(s, &tower);
    if (tower.lacks_final_norm)
        add_warning(source->warnings, error,
                    "%s lacks DINOv3's final norm, so it acts as in vla.cpp and not as it was "
                    "trained; for that, load the authors' .pth",
                    source->import->path);

    Path folder = source->backbone
                      ? path_format("%s", source->backbone)
                      : encoder_folder(source, encoder_name(source, "vision", USUAL_TOWER));
    Path path;
    bool is_found = *folder.text && find_model_file(".", folder.text, "config.json", &path);
    if (!is_found && source->backbone)
        error_set(error, SINEW_BAD_FILE, "--backbone %.300s has no config.json", source->backbone);

    Json config = is_found ? json_open(path.text, error)
                           : imported_document(source->import, TOWER_DOCUMENT, error);
    Path processor_path =
        is_found ? sibling_path(path.text, "preprocessor_config.json") : (Path){""};
    Json processor = json_open_if_present(processor_path.text, error);
    settle_tower(source, config, &tower, c->side);
    read_pixels(processor, c->is_robotwin, pixels);
    json_close(processor);
    json_close(config);
    return tower;
}

/* The authors load BERT from the folder of its tokenizer. */
BertConfig read_turbo_bert(const PolicySource *source)
{
    Error *error = source->config.error;
    BertConfig c = {0};
    measure_bert(scope(source->weights, TURBOVLA_BERT), &c);

    Path path = sibling_path(source->tokenizer_path, "config.json");
    Json config = json_open_if_present(path.text, error);
    if (!json_has(config, "num_attention_heads")) {
        json_close(config);
        config = imported_document(source->import, BERT_DOCUMENT, error);
    }

    require_text(json_field(config, "position_embedding_type"), "absolute",
                 "sinew's BERT has absolute positions");
    c.heads = read_heads(config, c.width, c.width == 768 && c.layers == 12,
                         "put BERT's config.json beside its tokenizer");
    c.activation = read_activation(json_field(config, "hidden_act"), MAP_GELU);
    c.epsilon = read_unsigned(json_field(config, "layer_norm_eps"), 1e-12f);
    json_close(config);

    if (!failed(error) && tokenizer_size(source->tokenizer) != c.vocabulary)
        add_warning(source->warnings, error,
                    "%s has %zu tokens, but the checkpoint's BERT has %zu; is it the right one?",
                    source->tokenizer_path, tokenizer_size(source->tokenizer), c.vocabulary);
    return c;
}
