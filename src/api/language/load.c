/* From a transformers folder, ONNX files or a GGUF file to a language model's graph. */
#include <string.h>

#include "api/language/model.h"
#include "api/language/onnx_folder.h"
#include "api/model.h"
#include "format/hub.h"

static Tokenizer *open_tokenizer_file(const char *path, Error *error)
{
    Path settings_path = sibling_path(path, "tokenizer_config.json");
    Json settings = json_open_if_present(settings_path.text, error);
    Tokenizer *tokenizer = tokenizer_open_with(path, settings, error);
    json_close(settings);
    return tokenizer;
}

Tokenizer *open_chosen_tokenizer(const char *choice, Path *path, Error *error)
{
    return find_chosen_tokenizer(choice, path, error) ? open_tokenizer_file(path->text, error)
                                                      : NULL;
}

Tokenizer *open_language_tokenizer(const char *folder, Error *error)
{
    Path path;
    if (holds_tokenizer(folder, &path))
        return open_tokenizer_file(path.text, error);

    error_set(error, SINEW_BAD_FILE,
              "%s has no tokenizer.json or tokenizer.model; copy one there from the base model, or "
              "name it with "
              "--tokenizer",
              folder);
    return NULL;
}

static bool build(sinew_model *model, const TensorSet *tensors, LanguageSource source)
{
    Error *error = source.config.error;
    LanguageModel *language = model->language;
    model->graph = failed(error) ? NULL : graph_create(tensors, error);
    if (!model->graph)
        return false;

    source.weights = root_scope(model->graph);
    source.tokenizer = model->tokenizer;
    source.region = &model->region;
    build_language(&language->network, &source);
    if (!check_parameters_claimed(model->graph))
        return false;

    const Language *network = &language->network;
    model->info.architecture = network->architecture;
    model->info.language = &language->info;
    language->info = (sinew_language_info){.context_length = network->text.config.context_length,
                                           .vocabulary = network->text.config.vocabulary,
                                           .view_tokens = network->vision.view_tokens,
                                           .view_side = network->vision.view_side,
                                           .picture_token = network->vision.token};
    return true;
}

static bool build_from_safetensors(sinew_model *model, LanguageSource source)
{
    Shards *shards = &model->language->shards;
    Json quantisation = json_field(source.config, "quantization_config");
    if (quantisation.value)
        return json_refuse(quantisation, SINEW_UNSUPPORTED,
                           "sinew reads quantised weights only from GGUF and ONNX");
    return shards_open(shards, source.folder, source.config.error) &&
           build(model, &shards->set, source);
}

/* The files say how they are quantised, so a quantization_config is only their history. */
static bool build_from_onnx(sinew_model *model, const Location *location, LanguageSource source)
{
    LanguageModel *language = model->language;
    TensorSet *tensors = &language->joined;
    if (!open_onnx_folder(&language->onnx, tensors, location, source.config, &model->warnings))
        return false;

    source.lacks_tower = !holds_patch_embedding(tensors);
    return build(model, tensors, source) &&
           check_onnx_rotations(&language->onnx, &language->network.text.config, tensors->source,
                                source.config.error);
}

bool read_language_folder(sinew_model *model, const Location *location, Json config,
                          const sinew_load_options *options)
{
    const char *folder = location->path.text;
    Error *error = config.error;
    model->language = region_allocate(&model->region, 1, sizeof(LanguageModel), error);
    LanguageModel *language = model->language;
    if (!language || !check_language_known(config, false))
        return false;

    Path tokenizer = path_format("%s/tokenizer.json", folder);
    model->tokenizer = options->tokenizer
                           ? open_chosen_tokenizer(options->tokenizer, &tokenizer, error)
                           : open_language_tokenizer(folder, error);

    LanguageSource source = {.config = config, .folder = folder};
    return model->tokenizer &&
           (takes_onnx(location, error) ? build_from_onnx(model, location, source)
                                        : build_from_safetensors(model, source)) &&
           read_folder_chat(model, folder, sibling_path(tokenizer.text, ".").text, config,
                            options->chat_template);
}

static bool join_tensors(sinew_model *model, Error *error)
{
    LanguageModel *language = model->language;
    const TensorSet *sets[] = {&language->gguf.set, &language->mmproj.set};
    TensorSet *both = &language->joined;
    both->source =
        region_format(&model->region, error, "%s with %s", sets[0]->source, sets[1]->source);
    both->tensors =
        region_allocate(&model->region, sets[0]->count + sets[1]->count, sizeof(Tensor), error);
    if (failed(error))
        return false;

    for (size_t i = 0; i < COUNT_OF(sets); i++)
        for (size_t tensor = 0; tensor < sets[i]->count; tensor++)
            both->tensors[both->count++] = sets[i]->tensors[tensor];
    tensor_set_sort(both);
    return true;
}

bool read_language_gguf(sinew_model *model, const char *path, const sinew_load_options *options,
                        Error *error)
{
    model->language = region_allocate(&model->region, 1, sizeof(LanguageModel), error);
    LanguageModel *language = model->language;
    if (!language)
        return false;

    language->gguf = import_take_gguf(&model->weights.import);
    LanguageSource source = {.config = gguf_settings(&language->gguf, error)};
    if (!check_language_known(source.config, true))
        return false;

    Path found;
    model->tokenizer = options->tokenizer ? open_chosen_tokenizer(options->tokenizer, &found, error)
                                          : tokenizer_from_gguf(&language->gguf, error);

    const TensorSet *tensors = &language->gguf.set;
    const char *mmproj = options->mmproj;
    if (!mmproj && find_mmproj(path, &found))
        mmproj = found.text;
    if (mmproj && gguf_open(&language->mmproj, mmproj, error) && join_tensors(model, error)) {
        source.mmproj = gguf_settings(&language->mmproj, error);
        tensors = &language->joined;
    }

    return build(model, tensors, source) &&
           read_gguf_chat(model, source.config, options->chat_template);
}

void language_release_pages(const LanguageModel *language)
{
    shards_release_pages(&language->shards);
    onnx_data_release_pages(&language->onnx.data);
    file_release_pages(&language->gguf.file);
    file_release_pages(&language->mmproj.file);
}

void language_close(LanguageModel *language)
{
    if (!language)
        return;

    chat_free(&language->chat);
    shards_close(&language->shards);
    onnx_close(&language->onnx);
    gguf_close(&language->gguf);
    gguf_close(&language->mmproj);
}
