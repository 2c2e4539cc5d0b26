#include "support/many_cameras.h"

#include "support/fixture_test.h"

#include <json-c/json.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

static json_object *open_file(const Path *path)
{
    json_object *root = json_object_from_file(path->text);
    require(root, "cannot parse %s", path->text);
    return root;
}

/* The file may be a link into another folder, which must stay as it is. */
static void replace_file(const Path *path, json_object *root)
{
    require(unlink(path->text) == 0 && json_object_to_file(path->text, root) == 0,
            "cannot write %s", path->text);
    json_object_put(root);
}

static void replace_cameras(json_object *features, json_object *modes, size_t count,
                            const char *camera)
{
    json_object_object_foreach(features, key, feature)
    {
        if (strcmp(json_object_get_string(json_object_object_get(feature, "type")), "VISUAL") == 0)
            json_object_object_del(features, key);
    }

    for (size_t i = 0; i < count; i++)
        json_object_object_add(features, path_format("observation.images.c%zu", i).text,
                               json_tokener_parse(camera));
    json_object_object_add(modes, "VISUAL", json_object_new_string("IDENTITY"));
}

void declare_cameras(const char *folder, size_t count, size_t width, size_t height)
{
    Path camera = path_format("{\"type\": \"VISUAL\", \"shape\": [3, %zu, %zu]}", height, width);
    Path path = path_format("%s/config.json", folder);
    json_object *root = open_file(&path);
    replace_cameras(json_object_object_get(root, "input_features"),
                    json_object_object_get(root, "normalization_mapping"), count, camera.text);
    replace_file(&path, root);

    path = path_format("%s/policy_preprocessor.json", folder);
    root = open_file(&path);
    json_object *steps = json_object_object_get(root, "steps");
    for (size_t i = 0; i < json_object_array_length(steps); i++) {
        json_object *config = json_object_object_get(json_object_array_get_idx(steps, i), "config");
        json_object *modes = json_object_object_get(config, "norm_map");
        if (modes)
            replace_cameras(json_object_object_get(config, "features"), modes, count, camera.text);
    }
    replace_file(&path, root);
}
