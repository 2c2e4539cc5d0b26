/* Finds what a policy takes from the Qwen3-VL that it names. */
#include <string.h>

#include "format/hub.h"
#include "models/backbones/qwen3_vl.h"
#include "models/import/vla_cpp_backbone.h"

/* The sizes that Qwen3-VL-2B-Instruct and Cosmos-Reason2-2B share. */
static const char CONFIG_OF_2B[] =
    "{\"tie_word_embeddings\": true,"
    " \"vision_config\": {\"depth\": 24, \"hidden_size\": 1024, \"intermediate_size\": 4096,"
    "   \"out_hidden_size\": 2048, \"deepstack_visual_indexes\": [5, 11, 17]},"
    " \"text_config\": {\"num_hidden_layers\": 28, \"hidden_size\": 2048,"
    "   \"intermediate_size\": 6144, \"num_attention_heads\": 16, \"num_key_value_heads\": 8,"
    "   \"rope_theta\": 5000000}}";

/* A GGUF file has all of the config but these, which every published Qwen3-VL shares. */
static Sections find_sections(const PolicySource *source, const char *name, Sections usual)
{
    Error absence = {0};
    PolicySource search = *source;
    search.config.error = &absence;
    Path path;
    if (!find_backbone_config(&search, name, false, &path))
        return usual;

    Json root = json_open(path.text, source->config.error);
    Sections sections = read_sections(json_field(root, "text_config"), usual);
    json_close(root);
    return sections;
}

QwenVlConfig find_qwen_vl_config(const PolicySource *source, const char *name)
{
    Error *error = source->config.error;
    bool is_2b =
        names_model(name, "Qwen3-VL-2B-Instruct") || names_model(name, "Cosmos-Reason2-2B");
    Path path;
    Json root = imported_document(source->import, BACKBONE_DOCUMENT, error);
    bool is_imported = root.value != NULL;
    if (!is_imported)
        root =
            find_backbone_config(source, name, is_2b, &path)
                ? json_open(path.text, error)
                : json_parse(CONFIG_OF_2B, strlen(CONFIG_OF_2B), "the 2B backbone's config", error);
    QwenVlConfig config = read_qwen_vl_config(source->weights.graph, root);
    json_close(root);
    if (is_imported)
        config.text.sections = find_sections(source, name, config.text.sections);

    int32_t token;
    if (!tokenizer_find(source->tokenizer, QWEN_PICTURE_TOKEN, &token) ||
        token != config.picture_token)
        error_set(error, SINEW_BAD_FILE,
                  "%s does not match the backbone, whose image_token_id says "
                  "that " QWEN_PICTURE_TOKEN " is %d",
                  source->tokenizer_path, config.picture_token);
    return config;
}

QwenProcessor find_qwen_processor(const PolicySource *source, const char *name,
                                  const QwenTowerConfig *tower)
{
    static const char *const names[] = {"preprocessor_config.json", "processor_config.json", NULL};
    Path folder = find_backbone_folder(source, name, names);

    ProcessorFiles files;
    open_processor_files(&files, folder.text, source->config.error);
    QwenProcessor processor = read_qwen_processor(files.settings, tower);

    /* Policies resize with torchvision, which has no Lanczos filter. */
    if (processor.filter == FILTER_LANCZOS)
        processor.filter = FILTER_BICUBIC;
    if (processor.filter != FILTER_BICUBIC && processor.filter != FILTER_BILINEAR)
        json_refuse(json_field(files.settings, "resample"), SINEW_UNSUPPORTED,
                    "sinew resizes a policy's frames only with 2 (bilinear) or 3 (bicubic)");
    close_processor_files(&files);
    return processor;
}
