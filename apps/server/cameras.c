#include "server/cameras.h"

#include <string.h>

#include "server/limits.h"
#include "server/log.h"

const sinew_camera_info *camera_for_key(const sinew_model *model, const char *key)
{
    const char *last = key + strlen(key);
    while (last > key && !strchr("/.", last[-1]))
        last--;

    const sinew_camera_info *camera = sinew_find_camera(model, key);
    return camera ? camera : sinew_find_camera(model, last);
}

static bool has_frame(const sinew_frame *frames, size_t count, const sinew_camera_info *camera)
{
    for (size_t i = 0; i < count; i++)
        if (frames[i].camera == robot_name(camera))
            return true;
    return false;
}

static Listing list_missing(const sinew_model_info *info, const sinew_frame *frames, size_t count)
{
    Listing missing = {0};
    for (size_t i = 0; i < info->camera_count; i++)
        if (!info->cameras[i]->is_optional && !has_frame(frames, count, info->cameras[i]))
            listing_add(&missing, "%s", robot_name(info->cameras[i]));
    return missing;
}

Listing list_cameras(const sinew_model_info *info)
{
    Listing listing = {0};
    for (size_t i = 0; i < info->camera_count; i++)
        listing_add(&listing, "%s%s", robot_name(info->cameras[i]),
                    info->cameras[i]->is_optional ? " (optional)" : "");
    return listing;
}

static bool refuse_cameras(Request *request, const sinew_observation *given, const char *fault)
{
    Listing sent = {0};
    Listing expected = list_cameras(request->client->server->info);
    for (size_t i = 0; i < given->frame_count; i++)
        listing_add(&sent, "%s", given->frames[i].camera);

    return fail(&request->error, SINEW_BAD_INPUT,
                "%s: the client sent: %s; the policy expects: %s; start the server with --rename "
                "CLIENT=POLICY,... to pair them",
                fault, sent.text[0] ? sent.text : "none", expected.text);
}

static bool can_do_with(const Server *server, size_t frame_count)
{
    return server->settings.session.allow_missing_cameras ||
           server->info->camera_count - frame_count <= server->info->spare_camera_count;
}

static bool refuse_missing(Request *request, const sinew_observation *given, Listing missing)
{
    Error fault = {0};
    error_set(&fault, SINEW_BAD_INPUT,
              "missing camera %.200s (--allow-missing-cameras runs without it)", missing.text);
    return refuse_cameras(request, given, fault.message);
}

static void notice_size(Server *server, const sinew_frame *frame, const sinew_camera_info *camera)
{
    bool has_size = frame->width == camera->width && frame->height == camera->height;
    if (!has_size && !server->info->resizes_frames)
        notice(server,
               "%.100s is %zu x %zu, but the policy was trained on %zu x %zu, and does not "
               "resize",
               frame->camera, frame->width, frame->height, camera->width, camera->height);
}

bool match_cameras(Request *request, sinew_observation *observation)
{
    Server *server = request->client->server;
    const sinew_observation given = *observation;
    if (given.frame_count > MAX_REQUEST_FRAMES)
        return fail(&request->error, SINEW_BAD_INPUT, "there are %zu frames, but the most is %d",
                    given.frame_count, MAX_REQUEST_FRAMES);

    sinew_frame *frames = request_allocate(request, given.frame_count, sizeof *frames);
    if (!frames)
        return false;

    size_t count = 0;
    Listing unknown = {0};
    for (const sinew_frame *frame = given.frames; frame < given.frames + given.frame_count;
         frame++) {
        const sinew_camera_info *camera = camera_for_key(server->model, frame->camera);
        if (!camera) {
            listing_add(&unknown, "\"%s\"", frame->camera);
            continue;
        }
        if (has_frame(frames, count, camera))
            return refuse_cameras(request, &given, "two frames fit one camera");

        notice_size(server, frame, camera);
        frames[count] = *frame;
        frames[count++].camera = robot_name(camera);
    }

    Listing missing = list_missing(server->info, frames, count);
    if (missing.text[0] && (unknown.text[0] || count == 0 || server->info->needs_every_camera))
        return refuse_cameras(request, &given, "the cameras do not match");
    if (missing.text[0] && !can_do_with(server, count))
        return refuse_missing(request, &given, missing);
    if (unknown.text[0])
        notice(server, "the policy has no camera for %.300s, which it will not see", unknown.text);

    observation->frames = frames;
    observation->frame_count = count;
    return true;
}
