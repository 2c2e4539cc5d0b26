/* NVIDIA keeps Eagle 3's files in its source tree, and not with any checkpoint. */
#include <math.h>
#include <string.h>

#include "format/hub.h"
#include "format/published.h"
#include "models/backbones/eagle_config.h"
#include "models/backbones/files.h"
#include "models/import/vla_cpp_backbone.h"
#include "models/shared/siglip_config.h"

static const char PUBLISHED_CONFIG[] =
    "{\"select_layer\": -1, \"image_token_index\": 151669,"
    " \"vision_config\": {\"model_type\": \"siglip2_vision_model\", \"use_rope\": false,"
    "   \"use_windows_attn\": false},"
    " \"text_config\": {\"architectures\": [\"Qwen3ForCausalLM\"], \"num_hidden_layers\": 28,"
    "   \"hidden_size\": 2048, \"intermediate_size\": 6144, \"num_attention_heads\": 16,"
    "   \"num_key_value_heads\": 8, \"rope_theta\": 1000000, \"vocab_size\": 151680,"
    "   \"tie_word_embeddings\": true}}";

/* Eagle 2.5 has the same tokenizer, and it is on the hub. */
const char *eagle3_tokenizer_name(const PolicySource *source, const char *name)
{
    Path path;
    bool is_own = !names_model(name, EAGLE3_MODEL) ||
                  find_tokenizer_file(source->folder, name, &path) ||
                  (source->backbone && find_tokenizer_file(".", source->backbone, &path));
    return is_own ? name : GROOT_N15_BACKBONE;
}

static bool is_eagle3(const char *config)
{
    Error ignored = {0};
    Json root = json_open(config, &ignored);
    bool matches = reads_as(json_field(root, "model_type"), "eagle_3_vl");
    json_close(root);
    return matches;
}

static bool find_config(const PolicySource *source, const char *name, Path *path)
{
    if (find_backbone_config(source, name, names_model(name, EAGLE3_MODEL), path))
        return true;

    *path = sibling_path(source->tokenizer_path, "config.json");
    return is_eagle3(path->text);
}

static VitConfig read_tower(Json root)
{
    Json config = json_required(root, "vision_config");
    require_text(json_required(config, "model_type"), "siglip2_vision_model",
                 "GR00T N1.6's tower must be a siglip2_vision_model");

    static const char *const switches[] = {"use_rope", "use_windows_attn"};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (json_flag(json_field(config, switches[i]), true))
            json_refuse(json_field(config, switches[i]), SINEW_UNSUPPORTED,
                        "sinew needs false there, as " EAGLE3_NAME " has");

    VitConfig tower =
        read_siglip_config(config, (VitConfig){.width = 1152, .heads = 16, .patch_size = 14});
    tower.hidden = json_size(json_field(config, "intermediate_size"), 4304);
    tower.layers = read_layer_count(json_field(config, "num_hidden_layers"), 27);

    Json places = json_field(config, "num_patches");
    tower.side = (size_t)sqrt((double)json_size(places, 256));
    if (tower.side * tower.side != json_size(places, 256))
        json_refuse(places, SINEW_BAD_FILE, "it must be a square");
    return tower;
}

static EagleConfig read_model(const PolicySource *source, const char *path)
{
    Error *error = source->config.error;
    Json root = imported_document(source->import, BACKBONE_DOCUMENT, error);
    if (!root.value)
        root = path ? json_open(path, error)
                    : json_parse(PUBLISHED_CONFIG, strlen(PUBLISHED_CONFIG), EAGLE3_NAME, error);

    EagleConfig c = read_eagle_config(source->weights.graph, root, read_tower(root), true);
    if (EAGLE3_SIZE_STEP % (c.tower.patch_size * c.shuffle_factor) != 0)
        error_set(error, SINEW_UNSUPPORTED,
                  "%s: patch_size over downsample_ratio must divide %d, the step of a picture's "
                  "sides",
                  root.file, EAGLE3_SIZE_STEP);
    json_close(root);
    return c;
}

static ChatTurn published_turn(const PictureMarks *marks, size_t pictures, Error *error)
{
    ChatTurn turn = {.before = "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
                               "<|im_start|>user\n"};
    Prompt after = {turn.after, .capacity = sizeof turn.after - 1, error};
    for (size_t number = 1; number <= pictures; number++)
        prompt_format(&after, "<%s-%zu>", marks->placeholder, number);
    prompt_format(&after, "<|im_end|>\n");
    return turn;
}

/* Without a config, no file is Eagle 3's. */
static Json open_beside(const PolicySource *source, const char *config, const char *name)
{
    Error *error = source->config.error;
    const char *path = config ? keep_text(source, sibling_path(config, name).text) : NULL;
    return path ? json_open_if_present(path, error) : (Json){NULL, EAGLE3_NAME, name, error};
}

EagleConfig find_eagle3(const PolicySource *source, const char *name, EagleProcessor *processor)
{
    Error *error = source->config.error;
    Path path;
    const char *config = find_config(source, name, &path) ? path.text : NULL;
    EagleConfig c = read_model(source, config);

    Json pictures = open_beside(source, config, "preprocessor_config.json");
    read_eagle_levels(pictures, &processor->levels);
    json_close(pictures);

    Json settings = open_beside(source, config, "processor_config.json");
    Json area = json_field(settings, "pixels_per_token");
    size_t side = c.tower.patch_size * c.shuffle_factor;
    if (json_size(area, side * side) != side * side)
        json_refuse(area, SINEW_BAD_FILE, "it must be the area of the patches that make a token");

    size_t cameras = source->features->camera_count;
    PictureMarks marks = read_picture_marks(source, settings, &c);
    ChatTurn turn = published_turn(&marks, cameras, error);
    if (config && (is_file(sibling_path(config, "chat_template.json").text) ||
                   is_file(sibling_path(config, "chat_template.jinja").text)))
        find_chat_turn(&turn, source, name, (TurnPlan){cameras, .starts_with_text = true});

    processor->turns[cameras].before = keep_text(source, turn.before);
    processor->turns[cameras].after = expand_pictures(source, turn.after, &marks, cameras);
    json_close(settings);
    return c;
}
