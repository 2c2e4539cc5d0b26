/* For a module with the weight W, LoRA holds A [rank, in] and B [out, rank]:
 *     W' = W + (alpha / rank) B A,    or alpha / sqrt(rank) with use_rslora.
 * DoRA then gives each row of W' a length of its own. */
#include "api/adapter.h"

#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/strings.h"
#include "graph/scope.h"
#include "text/pattern.h"

#define PREFIX "base_model.model."

enum {
    DEFAULT_RANK = 8,
    DEFAULT_ALPHA = 8
};

/* An adapter has the names of LeRobot's modules, but a base's file may have others. */
static const Renaming ALIASES[] = {
    {"^model.", "^"},                                 /* pi, converted from openpi */
    {"^_groot_model.", "^"},                          /* NVIDIA's own GR00T */
    {"action_time_mlp_", "time_mlp_"},                /* pi0 */
    {"time_mlp_", "action_time_mlp_"},                /* pi0.5 */
    {"model.language_model.embed_tokens", "lm_head"}, /* of two tied tensors, either may be read */
};

typedef struct {
    TensorSet *base;
    const TensorSet *adapter;
    Json config;
    Region *region;
    Error *error;
    bool *is_used; /* for each of the adapter's tensors */
    Matcher *matcher;
} Merge;

typedef struct {
    Tensor *tensors[1U << COUNT_OF(ALIASES)];
    size_t count;
} Targets;

static Path replaced(Path name, Renaming renaming)
{
    const char *match = strstr(name.text, renaming.ours);
    return match ? path_format("%.*s%s%s", (int)(match - name.text), name.text, renaming.theirs,
                               match + strlen(renaming.ours))
                 : name;
}

/* The base's tensors of that name, under every choice among the aliases. None is an error. */
static Targets find_targets(const Merge *merge, const char *name)
{
    Targets targets = {0};
    for (unsigned choice = 0; choice < COUNT_OF(targets.tensors); choice++) {
        Path alias = path_format("^%s", name);
        bool is_new = true;
        for (size_t i = 0; i < COUNT_OF(ALIASES) && is_new; i++) {
            if (choice >> i & 1) {
                is_new = strstr(alias.text, ALIASES[i].ours) != NULL;
                alias = replaced(alias, ALIASES[i]);
            }
        }

        const Tensor *found = is_new ? tensor_set_find(merge->base, alias.text + 1) : NULL;
        if (found)
            targets.tensors[targets.count++] = &merge->base->tensors[found - merge->base->tensors];
    }

    if (targets.count == 0)
        error_set(merge->error, SINEW_BAD_FILE,
                  "%.300s changes %.200s, which the base %.300s lacks; name the policy that it was "
                  "trained on with --base",
                  merge->adapter->source, name, merge->base->source);
    return targets;
}

/* From modules_to_save, or a bias that was trained. */
static void replace_tensor(const Merge *merge, const Tensor *saved)
{
    Path name =
        replaced(path_format("%s", saved->name + strlen(PREFIX)), (Renaming){".base_layer.", "."});
    Targets targets = find_targets(merge, name.text);
    for (size_t i = 0; i < targets.count; i++) {
        const char *kept = targets.tensors[i]->name;
        *targets.tensors[i] = *saved;
        targets.tensors[i]->name = kept;
    }
    merge->is_used[saved - merge->adapter->tensors] = true;
}

static const Tensor *take_part(const Merge *merge, const char *module, const char *part)
{
    Path name = path_format(PREFIX "%s.%s", module, part);
    const Tensor *tensor = tensor_set_find(merge->adapter, name.text);
    if (!tensor || !element_is_real(tensor->type) || shape_elements(tensor->shape) == 0 ||
        tensor->shape.rank == 0) {
        error_set(merge->error, SINEW_BAD_FILE, "%s: tensor %.300s is missing, or holds no weights",
                  merge->adapter->source, name.text);
        return NULL;
    }

    merge->is_used[tensor - merge->adapter->tensors] = true;
    return tensor;
}

/* The value of the first pattern that matches the end of the module's name, or else of `key`. */
static Json setting_for(const Merge *merge, const char *module, const char *patterns,
                        const char *key)
{
    for (JsonCursor cursor = json_fields(json_field(merge->config, patterns));
         json_next(&cursor);) {
        Path source = path_format("^(?:.*\\.)?(?:%s)$", cursor.field.key);
        Pattern *pattern = pattern_compile(text_of(source.text), merge->config.file, merge->error);
        bool matches = pattern && pattern_find(pattern, merge->matcher, text_of(module), 0,
                                               &(Match){0}, merge->error);
        pattern_free(pattern);
        if (matches)
            return cursor.field;
    }
    return json_field(merge->config, key);
}

static float read_scale(const Merge *merge, const char *module, size_t rank)
{
    size_t stated = json_size(setting_for(merge, module, "rank_pattern", "r"), DEFAULT_RANK);
    if (stated != rank)
        error_set(merge->error, SINEW_BAD_FILE,
                  "%s gives %.200s the rank %zu, but its tensors have %zu", merge->config.file,
                  module, stated, rank);

    double alpha =
        json_number(setting_for(merge, module, "alpha_pattern", "lora_alpha"), DEFAULT_ALPHA);
    bool is_stabilised = json_flag(json_field(merge->config, "use_rslora"), false);
    return (float)(alpha / (is_stabilised ? sqrt((double)rank) : (double)rank));
}

static const float *row_factors(const Merge *merge, const char *module, const Tensor *weight)
{
    Matrix matrix = tensor_matrix(weight);
    const Tensor *lengths = take_part(merge, module, "lora_magnitude_vector");
    if (lengths && shape_elements(lengths->shape) != matrix.rows)
        error_set(merge->error, SINEW_BAD_FILE, "%s: tensor %.300s must have %zu numbers",
                  merge->adapter->source, lengths->name, matrix.rows);

    float *factors = region_allocate(merge->region, matrix.rows, sizeof(float), merge->error);
    float *values =
        failed(merge->error) ? NULL : allocate(matrix.columns, sizeof(float), merge->error);
    if (!values)
        return NULL;

    tensor_read(lengths, factors);
    for (size_t row = 0; row < matrix.rows; row++) {
        matrix_read_row(&matrix, row, values);
        double squares = 0;
        for (size_t i = 0; i < matrix.columns; i++)
            squares += (double)values[i] * values[i];
        factors[row] = (float)(factors[row] / sqrt(squares));
    }
    free(values);
    return factors;
}

static bool attach(const Merge *merge, const char *module, Update update, Tensor *weight)
{
    weight->update = NULL;
    Matrix stored = tensor_matrix(weight);
    if (!element_is_real(weight->type) || weight->shape.rank < 2 ||
        update.left.rows != stored.rows || update.left.columns != update.right.rows ||
        update.right.columns != stored.columns)
        return fail(
            merge->error, SINEW_BAD_FILE,
            "%.300s changes %.200s by [%zu, %zu] times [%zu, %zu], but %.300s has it as %s [%s]",
            merge->adapter->source, weight->name, update.left.rows, update.left.columns,
            update.right.rows, update.right.columns, merge->base->source, weight->type_name,
            shape_listing(weight->shape).text);

    Update *kept = region_allocate(merge->region, 1, sizeof *kept, merge->error);
    if (!kept)
        return false;

    *kept = update;
    kept->origin = weight->data;
    kept->scale = read_scale(merge, module, update.right.rows);
    weight->update = kept;
    if (json_flag(json_field(merge->config, "use_dora"), false))
        kept->row_factors = row_factors(merge, module, weight);
    return !failed(merge->error);
}

static void adapt_module(const Merge *merge, const char *module, bool is_embedding)
{
    if (is_embedding && json_flag(json_field(merge->config, "use_dora"), false))
        json_refuse(json_field(merge->config, "use_dora"), SINEW_UNSUPPORTED,
                    "sinew does not support DoRA on an embedding table");

    const Tensor *a = take_part(merge, module, is_embedding ? "lora_embedding_A" : "lora_A.weight");
    const Tensor *b = take_part(merge, module, is_embedding ? "lora_embedding_B" : "lora_B.weight");
    if (!a || !b)
        return;

    /* A table has a row for each input, and so takes the transposed product. */
    Update update = {.left = is_embedding ? matrix_transposed(tensor_matrix(a)) : tensor_matrix(b),
                     .right =
                         is_embedding ? matrix_transposed(tensor_matrix(b)) : tensor_matrix(a)};
    Targets targets = find_targets(merge, path_format("%s.weight", module).text);
    for (size_t i = 0; i < targets.count && !failed(merge->error); i++)
        attach(merge, module, update, targets.tensors[i]);
}

static void adapt_if_first_part(const Merge *merge, const Tensor *tensor)
{
    const char *name = tensor->name + strlen(PREFIX);
    const char *part = strstr(name, ".lora_");
    bool is_embedding = part && strcmp(part, ".lora_embedding_A") == 0;
    if (is_embedding || (part && strcmp(part, ".lora_A.weight") == 0))
        adapt_module(merge, path_format("%.*s", (int)(part - name), name).text, is_embedding);
}

static bool merge_all(const Merge *merge)
{
    const TensorSet *adapter = merge->adapter;
    if (adapter->count == 0)
        return fail(merge->error, SINEW_BAD_FILE, "%s has no tensors", adapter->source);

    /* No policy runs a language model's head, and its tensor may stand in for the embedding table,
     * which the head's adapter does not touch. */
    for (size_t i = 0; i < adapter->count && !failed(merge->error); i++) {
        const Tensor *tensor = &adapter->tensors[i];
        if (!starts_with(tensor->name, PREFIX))
            continue;

        merge->is_used[i] = strstr(tensor->name, ".lm_head.") != NULL;
        if (!merge->is_used[i] && !strstr(tensor->name, ".lora_"))
            replace_tensor(merge, tensor);
    }

    for (size_t i = 0; i < adapter->count && !failed(merge->error); i++)
        if (!merge->is_used[i] && starts_with(adapter->tensors[i].name, PREFIX))
            adapt_if_first_part(merge, &adapter->tensors[i]);

    for (size_t i = 0; i < adapter->count; i++)
        if (!merge->is_used[i])
            return fail(merge->error, SINEW_BAD_FILE,
                        "%s: tensor %.300s has no place in the adapter that its config describes",
                        adapter->source, adapter->tensors[i].name);
    return !failed(merge->error);
}

bool apply_adapter(TensorSet *base, const TensorSet *adapter, Json adapter_config, Region *region)
{
    Error *error = adapter_config.error;
    Buffers buffers = {0};
    Merge merge = {base,
                   adapter,
                   adapter_config,
                   region,
                   error,
                   .is_used = region_allocate(region, adapter->count, sizeof(bool), error),
                   .matcher = matcher_create(&buffers, error)};

    bool is_merged = !failed(error) && merge_all(&merge);
    matcher_free(merge.matcher);
    buffers_free(&buffers);
    return is_merged;
}
