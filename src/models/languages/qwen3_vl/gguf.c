/* Qwen3-VL and its mmproj as llama.cpp's converter writes them. */
#include "models/languages/gguf.h"
#include "models/languages/llama/llama.h"
#include "models/languages/qwen3_vl/qwen3_vl.h"

/* The converter drops the processor's areas, so these are the published ones. */
enum {
    LEAST_TOKENS = 64,
    MOST_TOKENS = 16384
};

#define DEEPSTACK_KEY "n_deepstack_layers"

static const char *const DECODER_KEYS[] = {DEEPSTACK_KEY, "rope.dimension_sections", NULL};
static const char *const TOWER_KEYS[] = {"spatial_merge_size", "is_deepstack_layers",
                                         "image_min_pixels", "image_max_pixels", NULL};

static const Renaming TOWER_NAMES[] = {{"v.patch_embed.proj", "v.patch_embd"},
                                       {"v.pos_embed", "v.position_embd"},
                                       {"v.merger.norm", "v.post_ln"},
                                       {"v.merger.linear_fc1", "mm.0"},
                                       {"v.merger.linear_fc2", "mm.2"},
                                       {"deepstack_merger_list", "deepstack"},
                                       {"blocks", "blk"},
                                       {"attn.qkv", "attn_qkv"},
                                       {"attn.proj", "attn_out"},
                                       {"norm1", "ln1"},
                                       {"norm2", "ln2"},
                                       {"linear_fc", "fc"}};

static size_t read_deepstack_count(const LanguageSource *source)
{
    return (size_t)json_integer(gguf_key(decoder_keys(source), DEEPSTACK_KEY), 0, 0, MAX_DEEPSTACK);
}

void build_qwen_vl_gguf(Language *language, const LanguageSource *source)
{
    GgufKeys keys = decoder_keys(source);
    LlamaConfig c = read_llama_gguf(source, &QWEN3_FAMILY);
    c.sections = read_gguf_sections(keys);
    if (source->mmproj.value)
        c.deepstack_count = smaller(read_deepstack_count(source), c.layers);

    refuse_unknown_decoder_keys(keys, DECODER_KEYS);
    language->text = build_llama(scope(source->weights, "model"), &c);
}

static void read_deepstack(GgufKeys keys, size_t decoder_count, QwenTowerConfig *c)
{
    size_t count = 0;
    for (size_t layer = 0; layer < c->vit.layers; layer++)
        if (json_flag(gguf_layer_key(keys, "is_deepstack_layers", layer), false) &&
            count++ < MAX_DEEPSTACK)
            c->deepstack[c->deepstack_count++] = layer;

    if (count != decoder_count)
        error_set(keys.settings.error, SINEW_BAD_FILE,
                  "the mmproj %s does not match the language model: it has %zu deepstack layers, "
                  "but the model takes %zu",
                  keys.settings.file, count, decoder_count);
}

static QwenTowerConfig read_tower(const LanguageSource *source, GgufKeys keys, size_t text_width)
{
    QwenTowerConfig c = {.vit = read_mmproj_vit(keys),
                         .frames = 2,
                         .output_width = text_width,
                         .rope_base = QWEN_TOWER_ROPE_BASE,
                         .is_mmproj = true};
    c.vit.patch_size = read_count(gguf_key(keys, "patch_size"), 1, MAX_PATCH_SIDE);
    c.vit.side = json_size(gguf_required(keys, "image_size"), 1) / c.vit.patch_size;
    c.merge = read_count(gguf_key(keys, "spatial_merge_size"), 2, MAX_MERGE);
    read_deepstack(keys, read_deepstack_count(source), &c);

    /* The converter writes the decoder's epsilon, which the tower never had. */
    c.vit.epsilon = QWEN_TOWER_EPSILON;
    if (c.vit.side == 0)
        json_refuse(gguf_key(keys, "image_size"), SINEW_BAD_FILE, "it must hold a patch");
    if (c.vit.width % (4 * c.vit.heads) != 0)
        json_refuse(gguf_key(keys, "embedding_length"), SINEW_BAD_FILE,
                    "it must be a multiple of 4 times the head count");
    return c;
}

static size_t read_area(GgufKeys keys, const char *name, size_t tokens, size_t token_side)
{
    size_t usual = smaller(size_product(tokens, token_side * token_side), INT32_MAX);
    return read_count(gguf_key(keys, name), usual, INT32_MAX);
}

Vision build_qwen_mmproj(const LanguageSource *source, const TextConfig *text)
{
    GgufKeys keys = tower_keys(source);
    QwenTowerConfig tower = read_tower(source, keys, text->width);
    size_t side = tower.vit.patch_size * tower.merge;
    QwenProcessor processor = {.resizes = true, .filter = FILTER_BICUBIC, .token_side = side};
    processor.least_area = read_area(keys, "image_min_pixels", LEAST_TOKENS, side);
    processor.most_area = read_area(keys, "image_max_pixels", MOST_TOKENS, side);
    processor.scaling = read_mmproj_scaling(keys);

    refuse_unknown_tower_keys(keys, TOWER_KEYS);
    use_tower_names(source, TOWER_NAMES, COUNT_OF(TOWER_NAMES));
    return qwen_vision(source, scope(source->weights, "v"), &tower, &processor,
                       text->deepstack_count);
}
