/* The converter takes only the layout of Octo 1.5, with T5-base's settings, so its keys leave those
 * out. Most sizes come from the tensors. */
#include "models/policies/octo/gguf.h"

#include <math.h>
#include <string.h>

#include "models/import/vla_cpp.h"
#include "models/shared/dataset_statistics.h"
#include "nn/stem.h"

#define BODY "octo_transformer."
#define STEM(camera) BODY "observation_tokenizers_" camera ".SmallStem16_0."
#define CLASS "'module': 'octo.model', 'name': "

static const NameRule STEM_NAMES[] = {{"stem.#.conv.", "StdConv_#.", NULL},
                                      {"stem.#.gn.", "GroupNorm_#.", NULL},
                                      {"patch_embd.", "embedding.", NULL},
                                      {0}};

static const NameRule T5_LAYER_NAMES[] = {
    {"attn_norm.", "0.layer_norm.", NULL},
    {"attn_rel_b.", "0.SelfAttention.relative_attention_bias.", NULL},
    {"attn_", "0.SelfAttention.", NULL},
    {"ffn_norm.", "1.layer_norm.", NULL},
    {"ffn_up.", "1.DenseReluDense.wi.", NULL},
    {"ffn_down.", "1.DenseReluDense.wo.", NULL},
    {0}};

static const NameRule T5_NAMES[] = {{"tok_embd.", "shared.", NULL},
                                    {"blk.#.", "encoder.block.#.layer.", T5_LAYER_NAMES},
                                    {"output_norm.", "encoder.final_layer_norm.", NULL},
                                    {0}};

/* Of the transformer's layers, and of the pooling. */
static const NameRule LAYER_NAMES[] = {{"attn_norm.", "LayerNorm_0.", NULL},
                                       {"norm.", "LayerNorm_0.", NULL},
                                       {"attn_qkv.", "MultiHeadDotProductAttention_0.qkv.", NULL},
                                       {"attn_o.", "MultiHeadDotProductAttention_0.out.", NULL},
                                       {"ffn_norm.", "LayerNorm_1.", NULL},
                                       {"ffn_up.", "MlpBlock_0.Dense_0.", NULL},
                                       {"ffn_down.", "MlpBlock_0.Dense_1.", NULL},
                                       {0}};

static const NameRule DIFFUSION_NAMES[] = {
    {"time_fourier.", "time_preprocess.", NULL},
    {"cond.#.", "cond_encoder.Dense_#.", NULL},
    {"reverse.in.", "reverse_network.Dense_0.", NULL},
    {"reverse.out.", "reverse_network.Dense_1.", NULL},
    {"reverse.blk.#.ln.", "reverse_network.MLPResNetBlock_#.LayerNorm_0.", NULL},
    {"reverse.blk.#.fc1.", "reverse_network.MLPResNetBlock_#.Dense_0.", NULL},
    {"reverse.blk.#.fc2.", "reverse_network.MLPResNetBlock_#.Dense_1.", NULL},
    {0}};

/* The tables of positions and the edges of bins are added by themselves. */
static const NameRule NAMES[] = {
    {"octo.obs.primary.pos_embd", NULL, NULL},
    {"octo.obs.primary.proj.", BODY "obs_primary_projection.", NULL},
    {"octo.obs.primary.", STEM("primary"), STEM_NAMES},
    {"octo.obs.wrist.pos_embd", NULL, NULL},
    {"octo.obs.wrist.proj.", BODY "obs_wrist_projection.", NULL},
    {"octo.obs.wrist.", STEM("wrist"), STEM_NAMES},
    {"octo.obs.proprio.pos_embd", NULL, NULL},
    {"octo.obs.proprio.bin_thresholds", NULL, NULL},
    {"octo.obs.proprio.proj.", BODY "obs_proprio_projection.", NULL},
    {"octo.task.language.pos_embd", NULL, NULL},
    {"octo.task.language.proj.", BODY "task_language_projection.", NULL},
    {"octo.t5.", BODY "task_tokenizers_language.hf_model.", T5_NAMES},
    {"octo.readout.action.pos_embd", NULL, NULL},
    {"octo.blk.#.", BODY "BlockTransformer_0.Transformer_0.encoderblock_#.", LAYER_NAMES},
    {"octo.output_norm.", BODY "BlockTransformer_0.Transformer_0.encoder_norm.", NULL},
    {"octo.head.l1.map.", "heads_action.map_head.", LAYER_NAMES},
    {"octo.head.l1.", "heads_action.", NULL},
    {"octo.head.diffusion.", "heads_action.diffusion_model.", DIFFUSION_NAMES},
    {0}};

static const Tensor *stored(const Import *import, const char *name)
{
    return tensor_set_find(import->file->tensors, path_format("octo.%s", name).text);
}

/* Of a required tensor. */
static Shape shape_of(Import *import, const char *name)
{
    const Tensor *tensor = stored(import, name);
    if (!tensor)
        error_set(import->error, SINEW_BAD_FILE, "%s: tensor octo.%s is missing", import->path,
                  name);
    return tensor ? tensor->shape : (Shape){0};
}

static size_t count_layers(const Import *import, const char *before, const char *after)
{
    size_t count = 0;
    while (stored(import, path_format("%s.%zu.%s", before, count, after).text))
        count++;
    return count;
}

/* Gives the table the axis of a batch, as Flax has it, and returns its shape without that. */
static Shape take_positions(Import *import, const char *kind, const char *name)
{
    Path theirs = path_format("%s.%s.pos_embd", kind, name);
    Shape shape = shape_of(import, theirs.text);
    if (failed(import->error))
        return shape;

    Tensor table = vla_cpp_tensor(import, path_format("octo.%s", theirs.text).text, shape);
    table.shape = (Shape){smaller(shape.rank + 1, MAX_RANK), {1}};
    memcpy(table.shape.sides + 1, shape.sides, (MAX_RANK - 1) * sizeof *shape.sides);
    import_tensor(import, &import->weights,
                  path_format(BODY "%s_%s_pos_embedding", kind, name).text, table);
    return shape;
}

static void describe_camera(Import *import, GgufKeys keys, Json config, const char *name)
{
    Listing sizes = {0};
    Listing widths = {0};
    size_t layers = count_layers(import, path_format("obs.%s.stem", name).text, "conv.weight");
    for (size_t i = 0; i < smaller(layers, MAX_STEM_LAYERS); i++) {
        Shape filter = shape_of(import, path_format("obs.%s.stem.%zu.conv.weight", name, i).text);
        listing_add(&widths, "%zu", filter.sides[0]);
        listing_add(&sizes, "%zu", filter.sides[2]);
    }

    Shape patches = shape_of(import, path_format("obs.%s.patch_embd.weight", name).text);
    size_t side = vla_cpp_size(keys, path_format("image.%s_size", name).text);
    take_positions(import, "obs", name);
    json_set_fields(json_field(json_field(config, "model"), "observation_tokenizers"),
                    "{'%s': {" CLASS "'ImageTokenizer', 'kwargs': {'encoder': {" CLASS
                    "'SmallStem16', "
                    "'kwargs': {'features': [%s], 'kernel_sizes': [%s], 'num_features': %zu}}}}}",
                    name, widths.text, sizes.text, patches.sides[0]);
    json_set_fields(json_field(json_field(config, "export"), "inputs"),
                    "{'%s': {'image_%s': [%zu, %zu, 3]}}", name, name, side, side);
}

/* Only their spacing tells the two kinds of bins apart. */
static void describe_bins(Import *import, Json config, Json options, size_t count)
{
    const float tolerance = 1e-2f;
    Tensor tensor = vla_cpp_tensor(import, "octo.obs.proprio.bin_thresholds", SHAPE(count + 1));
    float *edges = region_allocate(&import->region, count + 1, sizeof *edges, import->error);
    if (!edges || failed(import->error))
        return;

    tensor_read(&tensor, edges);
    float step = (edges[count] - edges[0]) / (float)count;
    bool is_uniform = fabsf(edges[1] - edges[0] - step) < tolerance * step;
    json_set_fields(options,
                    "{'discretize': true, 'n_bins': %zu, 'bin_type': '%s', 'low': %.9g, "
                    "'high': %.9g}",
                    count, is_uniform ? "uniform" : "normal", edges[0], edges[count]);

    Json list = json_add(json_field(config, "export"), "bin_edges", json_object_new_array());
    for (size_t i = 0; i <= count; i++)
        json_add(list, NULL, json_object_new_double(edges[i]));
}

static void describe_state(Import *import, Json config)
{
    Json tokenizers = json_field(json_field(config, "model"), "observation_tokenizers");
    json_set_fields(tokenizers, "{'proprio': {" CLASS "'LowdimObsTokenizer', 'kwargs': {}}}");
    json_set_fields(json_field(json_field(config, "export"), "inputs"),
                    "{'proprio': {'proprio': [%zu]}}",
                    take_positions(import, "obs", "proprio").sides[1]);

    size_t channels = shape_of(import, "obs.proprio.proj.weight").sides[1];
    if (channels > 1)
        describe_bins(import, config, json_field(json_field(tokenizers, "proprio"), "kwargs"),
                      channels);
}

static void describe_task(Import *import, Json config)
{
    Shape table = shape_of(import, "t5.tok_embd.weight");
    Shape biases = shape_of(import, "t5.blk.0.attn_rel_b.weight");
    size_t joined_heads = shape_of(import, "t5.blk.0.attn_q.weight").sides[0];
    json_set_fields(json_field(config, "export"),
                    "{'text_encoder': {'model_type': 't5', 'vocab_size': %zu, 'd_model': %zu, "
                    "'d_ff': %zu, 'num_layers': %zu, 'relative_attention_num_buckets': %zu, "
                    "'num_heads': %zu, 'd_kv': %zu}}",
                    table.sides[0], table.sides[1],
                    shape_of(import, "t5.blk.0.ffn_up.weight").sides[0],
                    count_layers(import, "t5.blk", "attn_q.weight"), biases.sides[0],
                    biases.sides[1], joined_heads / larger(biases.sides[1], 1));
    json_set_fields(
        config,
        "{'text_processor': {" CLASS "'HFTokenizer', 'kwargs': {'tokenizer_name': 't5-base', "
        "'tokenizer_kwargs': {'max_length': %zu, 'padding': 'max_length', 'truncation': true}}}}",
        take_positions(import, "task", "language").sides[0]);
}

static void describe_head(Import *import, GgufKeys keys, Json model)
{
    static const Renaming fields[] = {{"action_horizon", "action.horizon"},
                                      {"action_dim", "action.dim"},
                                      {"max_action", "diffusion.max_action"},
                                      {"diffusion_steps", "diffusion.steps"},
                                      {0}};
    Json type = gguf_key(keys, "action.head_type");
    const char *name = json_text(type, "diffusion");
    bool diffuses = strcmp(name, "diffusion") == 0;
    if (!diffuses && strcmp(name, "l1") != 0 && strcmp(name, "mse") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "it must be diffusion, l1 or mse");

    json_set_fields(model,
                    "{'heads': {'action': {" CLASS "'%s', "
                    "'kwargs': {'readout_key': 'readout_action', 'use_map': %s}}}}",
                    diffuses ? "DiffusionActionHead" : "ContinuousActionHead",
                    stored(import, "head.l1.map.probe") ? "true" : "false");
    Json options = json_field(json_field(json_field(model, "heads"), "action"), "kwargs");
    vla_cpp_copy(options, keys, fields);
    if (!diffuses)
        return;

    Json schedule = gguf_key(keys, "diffusion.beta_schedule");
    Json offset = gguf_key(keys, "diffusion.s");
    if (strcmp(json_text(schedule, "cosine"), "cosine") != 0)
        json_refuse(schedule, SINEW_UNSUPPORTED, "Octo's schedule is cosine");
    if ((float)json_number(offset, 0.008) != 0.008f)
        json_refuse(offset, SINEW_UNSUPPORTED, "Octo's is 0.008");
    json_set_fields(options, "{'time_dim': %zu, 'hidden_dim': %zu, 'num_blocks': %zu}",
                    shape_of(import, "head.diffusion.cond.1.weight").sides[0],
                    shape_of(import, "head.diffusion.reverse.in.weight").sides[0],
                    count_layers(import, "head.diffusion.reverse.blk", "fc1.weight"));
}

void import_octo_gguf(Import *import)
{
    GgufKeys keys = vla_cpp_keys(import, "octo");
    import_tensors(import, import->file->tensors, NAMES);
    Shape readouts = take_positions(import, "readout", "action");
    Json config = import_document(
        import, "config.json",
        "{'export': {'window_size': %zu, 'inputs': {}}, 'model': {'observation_tokenizers': {}, "
        "'task_tokenizers': {'language': {" CLASS "'LanguageTokenizer', 'kwargs': {}}}, "
        "'repeat_task_tokens': true, 'use_correct_attention': true, 'max_horizon': %zu, "
        "'readouts': {'action': %zu}, 'token_embedding_size': %zu, "
        "'transformer_kwargs': {'num_layers': %zu, 'mlp_dim': %zu, 'num_attention_heads': %zu}}}",
        vla_cpp_size(keys, "window_size"), readouts.sides[0], readouts.sides[1],
        vla_cpp_size(keys, "embedding_length"), vla_cpp_size(keys, "block_count"),
        vla_cpp_size(keys, "feed_forward_length"), vla_cpp_size(keys, "attention.head_count"));

    describe_camera(import, keys, config, "primary");
    if (stored(import, "obs.wrist.pos_embd"))
        describe_camera(import, keys, config, "wrist");
    if (stored(import, "obs.proprio.pos_embd"))
        describe_state(import, config);
    describe_task(import, config);
    describe_head(import, keys, json_field(config, "model"));

    vla_cpp_document(import, keys, "dataset_statistics", DATASET_STATISTICS);
    vla_cpp_tokenizer(import, keys, "{'tokenizer_class': 'T5Tokenizer', 'extra_ids': 0}");
}
