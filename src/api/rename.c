/* The user's names for the cameras, in place of those that the preprocessor saved. */
#include "api/processors.h"
#include "base/strings.h"

#define CAMERA_PREFIX "observation.images."

typedef struct {
    CameraSteps *steps;
    const Features *features;
    Region *region;
    Error *error;
} Aliasing;

static void add_alias(const Aliasing *aliasing, const char *from, const char *to)
{
    const Features *features = aliasing->features;
    Error *error = aliasing->error;
    const char *alias = region_format(aliasing->region, error, "%s%s",
                                      strchr(from, '.') ? "" : CAMERA_PREFIX, from);

    Listing cameras = {0};
    CameraSteps *target = NULL;
    size_t matches = 0;
    for (size_t i = 0; alias && i < features->camera_count; i++) {
        const char *name = features->cameras[i].name;
        CameraSteps *steps = &aliasing->steps[i];
        listing_add(&cameras, "%s", name);
        if (steps->alias && strcmp(steps->alias, alias) == 0)
            error_set(error, SINEW_BAD_INPUT, "--rename renames %.200s twice", from);
        if (strcmp(to, name) == 0 || strcmp(to, last_part(name)) == 0) {
            target = steps;
            matches++;
        }
    }

    if (matches != 1)
        error_set(error, SINEW_BAD_INPUT, "--rename: %s camera \"%.200s\"; the policy has: %s",
                  matches ? "ambiguous" : "unknown", to, cameras.text[0] ? cameras.text : "none");
    else if (target->alias)
        error_set(error, SINEW_BAD_INPUT, "--rename gives %.200s two cameras", to);
    else
        target->alias = alias;
}

static void read_pairs(const Aliasing *aliasing, const char *map)
{
    Error *error = aliasing->error;
    for (char *rest = region_format(aliasing->region, error, "%s", map); rest && !failed(error);) {
        char *to = strsep(&rest, ",");
        const char *from = strsep(&to, "=");
        if (to && from[0])
            add_alias(aliasing, from + strspn(from, " "), to);
        else
            error_set(error, SINEW_BAD_INPUT,
                      "--rename takes pairs such as front=camera1,wrist=camera2, or LeRobot's "
                      "JSON, not \"%.200s\"",
                      map);
    }
}

static void read_json(const Aliasing *aliasing, const char *map)
{
    /* It is an argument, and no file, that would be at fault. */
    Error cause = {0};
    Json root = json_parse(map, strlen(map), "--rename", &cause);
    for (JsonCursor c = json_fields(root); json_next(&c);) {
        const char *to = json_text(c.field, "");
        if (!failed(&cause) && strcmp(to, STATE_KEY) != 0 && strcmp(to, ENVIRONMENT_KEY) != 0)
            add_alias(aliasing, c.field.key, to);
    }
    json_close(root);

    if (failed(&cause))
        error_set(aliasing->error, cause.status == SINEW_BAD_FILE ? SINEW_BAD_INPUT : cause.status,
                  "%s", cause.message);
}

void rename_cameras(Processors *processors, const Features *features, const char *map,
                    Region *region, Error *error)
{
    for (size_t i = 0; i < features->camera_count; i++)
        processors->cameras[i].alias = NULL;

    Aliasing aliasing = {processors->cameras, features, region, error};
    if (map[0] == '{')
        read_json(&aliasing, map);
    else
        read_pairs(&aliasing, map);
}
