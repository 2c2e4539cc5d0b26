/* Matches the caller's pictures to the policy's cameras, by name. */
#include <string.h>

#include "api/session.h"

/* A whole key beats a last part. An alias beats a name, because LeRobot renames first. */
static int match_strength(const sinew_camera_info *camera, const char *name)
{
    if (camera->alias && strcmp(name, camera->alias) == 0)
        return 4;
    if (strcmp(name, camera->name) == 0)
        return 3;
    if (camera->alias && strcmp(name, last_part(camera->alias)) == 0)
        return 2;
    return strcmp(name, last_part(camera->name)) == 0;
}

static Listing expected_cameras(const sinew_model_info *info)
{
    Listing listing = {0};
    for (size_t i = 0; i < info->camera_count; i++) {
        const sinew_camera_info *camera = info->cameras[i];
        if (camera->alias)
            listing_add(&listing, "%s (as %s)", camera->alias, camera->name);
        else
            listing_add(&listing, "%s%s", camera->name, camera->is_optional ? " (optional)" : "");
    }

    if (info->camera_count == 0)
        listing_add(&listing, "none");
    return listing;
}

bool find_camera(const sinew_model_info *info, const char *name, size_t *found, Error *error)
{
    int best = 0;
    size_t matches = 0;
    for (size_t i = 0; i < info->camera_count; i++) {
        int strength = match_strength(info->cameras[i], name);
        if (strength > best) {
            best = strength;
            matches = 0;
            *found = i;
        }
        matches += strength > 0 && strength == best;
    }

    return matches == 1 ||
           fail(error, SINEW_BAD_INPUT, "%s camera \"%.200s\"; the policy expects: %s",
                matches ? "ambiguous" : "unknown", name, expected_cameras(info).text);
}

const sinew_camera_info *sinew_find_camera(const sinew_model *model, const char *name)
{
    size_t found = 0;
    Error ignored = {0};
    bool is_found = model && name && find_camera(&model->info, name, &found, &ignored);
    return is_found ? model->info.cameras[found] : NULL;
}

bool check_picture_sides(const char *name, const Picture *picture, Error *error)
{
    size_t longest = larger(picture->width, picture->height);
    if ((!picture->bytes && !picture->floats) || smaller(picture->width, picture->height) == 0)
        return fail(error, SINEW_BAD_INPUT, "the frame from %s has no pixels", name);
    if (longest > MAX_FRAME_SIDE)
        return fail(error, SINEW_BAD_INPUT, "the frame from %s has a side of %zu; the most is %d",
                    name, longest, MAX_FRAME_SIDE);
    return true;
}

static bool check_room(const sinew_session *session, const char *name, const Picture *picture,
                       Error *error)
{
    Grid limit = session->limits.frame;
    if (!session->model->traits.resizes_frames &&
        (picture->width > limit.width || picture->height > limit.height))
        return fail(error, SINEW_BAD_INPUT,
                    "the frame from %s is %zu x %zu, but the session has room for %zu x %zu; raise "
                    "max_frame_width and max_frame_height",
                    name, picture->width, picture->height, limit.width, limit.height);
    return true;
}

bool choose_camera(const sinew_model *model, const char *name, const PolicyInput *input,
                   size_t *found, Error *error)
{
    const Features *features = &model->features;
    if (!features->has_unnamed_cameras || sinew_find_camera(model, name))
        return find_camera(&model->info, name, found, error);

    for (*found = 0; *found < features->camera_count; ++*found)
        if (input->pictures[*found].width == 0)
            return true;
    return fail(error, SINEW_BAD_INPUT, "more than %zu cameras must be named with --rename",
                features->camera_count);
}

bool place_picture(const sinew_session *session, const char *name, Picture picture, bool is_raw,
                   PolicyInput *input, Error *error)
{
    const sinew_model *model = session->model;
    size_t camera = 0;
    if (!choose_camera(model, name ? name : "", input, &camera, error))
        return false;

    const char *key = model->features.cameras[camera].name;
    if (input->pictures[camera].width > 0)
        error_set(error, SINEW_BAD_INPUT, "camera %s is given twice", key);
    if (failed(error) || !check_picture_sides(key, &picture, error) ||
        !check_room(session, key, &picture, error))
        return false;

    if (is_raw) {
        picture.levels = &model->processors.cameras[camera].levels;
        picture.float_levels = model->processors.cameras[camera].float_levels;
    }
    input->pictures[camera] = picture;
    return true;
}

bool check_cameras_present(sinew_session *session, const PolicyInput *input, Error *error)
{
    const sinew_model_info *info = &session->model->info;
    Listing missing = {0};
    size_t absent = 0;
    session->info.missing_cameras = 0;
    for (size_t i = 0; i < info->camera_count; i++) {
        const sinew_camera_info *camera = info->cameras[i];
        absent += input->pictures[i].width == 0;
        if (input->pictures[i].width == 0 && !camera->is_optional) {
            listing_add(&missing, "%s", camera->alias ? camera->alias : camera->name);
            session->info.missing_cameras++;
        }
    }

    /* Optional cameras count against the empty ones, which were usually declared for them. */
    bool could_run = !info->needs_every_camera && absent < info->camera_count;
    bool is_allowed = session->allows_missing_cameras || absent <= info->spare_camera_count;
    return session->info.missing_cameras == 0 || (could_run && is_allowed) ||
           fail(error, SINEW_BAD_INPUT, "missing camera %s; the policy expects: %s%s", missing.text,
                expected_cameras(info).text,
                could_run ? " (--allow-missing-cameras runs without it)" : "");
}
