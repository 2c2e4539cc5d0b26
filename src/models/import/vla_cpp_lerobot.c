#include "models/import/vla_cpp_lerobot.h"

#include <stdio.h>
#include <string.h>

#include "format/hub.h"

#define STATE_FEATURE "observation.state"
#define ACTION_FEATURE "action"

enum {
    USUAL_CAMERAS = 2, /* as in every file that vla.cpp's authors publish */
    UNNAMED_CAMERAS = 4,
    NAMED_CAMERAS = 8
};

bool vla_cpp_take_base(Import *import, const char *type, size_t chunk_size)
{
    Error *error = import->error;
    const char *base = import->options->base;
    if (!base)
        return false;

    Path path;
    if (!find_model_file(".", base, "config.json", &path)) {
        error_set(
            error, SINEW_BAD_FILE,
            "the base \"%.300s\" has no config.json, as a folder or in the Hugging Face cache",
            base);
        return true;
    }

    Json config = json_open(path.text, error);
    Json own_type = json_required(config, "type");
    Json own_size = json_field(config, "chunk_size");
    if (!reads_as(own_type, type))
        json_refuse(own_type, SINEW_BAD_INPUT, path_format("the GGUF file's is %s", type).text);
    if (chunk_size > 0 && json_size(own_size, chunk_size) != chunk_size)
        json_refuse(own_size, SINEW_BAD_INPUT,
                    path_format("the GGUF file's is %zu", chunk_size).text);

    import_parsed(import, "config.json", config);
    json_close(config);
    import->folder = region_format(&import->region, error, "%s", sibling_path(path.text, ".").text);
    import->takes_base = true;
    return true;
}

Json vla_cpp_config(Import *import, UnnamedFeatures features)
{
    char cameras[NAMED_CAMERAS * 128];
    size_t count = import->options->rename ? NAMED_CAMERAS : UNNAMED_CAMERAS;
    for (size_t i = 0, used = 0; i < count; i++)
        used += (size_t)snprintf(
            cameras + used, sizeof cameras - used,
            "'observation.images.camera%zu': {'type': 'VISUAL', 'shape': [3, %zu, %zu]}, ", i + 1,
            features.frame.height, features.frame.width);

    if (!import->options->rename)
        add_warning(import->warnings, import->error,
                    "the file does not record its cameras, so give all those of training, in their "
                    "order; --rename front=camera1,wrist=camera2 fixes their names and places");
    add_warning(import->warnings, import->error,
                "the file does not record how LeRobot processed inputs and actions; assuming %s "
                "normalisation, absolute actions and the usual options, unless --base names the "
                "folder that it was converted from",
                features.mode);

    return import_document(
        import, "config.json",
        "{'type': '%s', 'input_features': {%s '" STATE_FEATURE "': {'type': 'STATE', 'shape': "
        "[%zu]}}, 'output_features': {'" ACTION_FEATURE "': {'type': 'ACTION', 'shape': [%zu]}}, "
        "'normalization_mapping': {'STATE': '%s', 'ACTION': '%s'}}",
        features.type, cameras, features.state_size, features.action_size, features.mode,
        features.mode);
}

bool is_lone_gguf(const PolicySource *source)
{
    return imports_gguf(source->import) && !source->base;
}

void vla_cpp_settle_cameras(const PolicySource *source, Features *features)
{
    if (!is_lone_gguf(source))
        return;

    /* A placeholder is dropped unless a camera is renamed to it. */
    features->has_unnamed_cameras = !source->rename;
    for (size_t i = 0; i < features->camera_count; i++) {
        features->cameras[i].is_placeholder = source->rename != NULL;
        features->cameras[i].is_optional = !source->rename && i >= USUAL_CAMERAS;
    }
}

static bool is_filled_with(const Tensor *vector, float expected)
{
    Matrix row = tensor_matrix(vector);
    for (size_t i = 0; i < row.columns; i++) {
        float value;
        matrix_read_part(&row, 0, (Span){i, 1}, &value);
        if (value != expected)
            return false;
    }
    return true;
}

static void take_pair(Import *import, Json feature, const char *theirs, const char *const names[2])
{
    if (!feature.value)
        return;

    Tensor pair[2];
    Shape shape = SHAPE(json_size(json_item(json_required(feature, "shape"), 0), 1));
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        pair[i] = vla_cpp_tensor(import, path_format("%s_%s", theirs, names[i]).text, shape);
    if (failed(import->error))
        return;

    /* Without statistics, the converter writes these and goes on. */
    bool is_absent =
        strcmp(names[1], "std") == 0 && is_filled_with(&pair[0], 0) && is_filled_with(&pair[1], 1);
    if (is_absent && !import->options->statistics)
        error_set(import->error, SINEW_BAD_FILE,
                  "%s: missing statistics: %s has a mean of 0 and a deviation of 1, which the "
                  "converter writes when it finds none; name the LeRobot folder with --base, or do "
                  "without with `--statistics none`",
                  import->path, feature.key);

    /* As a set with a name, they are what `--statistics none` declines. */
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        Path name =
            path_format("%s%s.%s", is_absent ? "identity.buffer." : "", feature.key, names[i]);
        import_tensor(import, &import->statistics, name.text, pair[i]);
    }
}

void vla_cpp_statistics(Import *import, Json config, const char *first, const char *second)
{
    const char *const names[] = {first, second};
    take_pair(import, json_field(json_field(config, "input_features"), STATE_FEATURE), "state",
              names);
    take_pair(import, json_field(json_field(config, "output_features"), ACTION_FEATURE), "action",
              names);
}

static void configure_first_step(Json pipeline, Json config, Json epsilon)
{
    Json step = json_field(json_item(json_field(pipeline, "steps"), 0), "config");
    json_set(step, "features", json_field(config, "input_features"));
    json_set(step, "norm_map", json_required(config, "normalization_mapping"));
    json_set(step, "eps", epsilon);
}

void vla_cpp_processors(Import *import, Json config, Json epsilon, const char *steps)
{
    Json before = import_document(
        import, "policy_preprocessor.json",
        "{'steps': [{'registry_name': 'normalizer_processor', 'config': {}}%s]}", steps);
    Json after =
        import_document(import, "policy_postprocessor.json",
                        "{'steps': [{'registry_name': 'unnormalizer_processor', 'config': {}}]}");
    configure_first_step(before, config, epsilon);
    configure_first_step(after, config, epsilon);
}
