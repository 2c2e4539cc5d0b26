/* From a client's keys to the checkpoint's cameras. */
#ifndef SINEW_SERVER_CAMERAS_H
#define SINEW_SERVER_CAMERAS_H

#include "server/request.h"

/* By the whole key, or else by what follows its last slash or dot. NULL if none fits. */
const sinew_camera_info *camera_for_key(const sinew_model *model, const char *key);

/* The name that surely reaches this camera in the C API. */
static inline const char *robot_name(const sinew_camera_info *camera)
{
    return camera->alias ? camera->alias : camera->name;
}

/* Those that are not optional. */
static inline size_t needed_cameras(const sinew_model_info *info)
{
    size_t needed = 0;
    for (size_t i = 0; i < info->camera_count; i++)
        needed += !info->cameras[i]->is_optional;
    return needed;
}

Listing list_cameras(const sinew_model_info *info);

/* Points the observation at a copy of its frames that has the checkpoint's names. A frame that no
 * camera takes is left out if every camera has one, and is otherwise refused with both lists. */
bool match_cameras(Request *request, sinew_observation *observation);

#endif
