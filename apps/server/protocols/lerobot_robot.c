#include "server/protocols/lerobot_robot.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "server/cameras.h"
#include "server/log.h"
#include "server/protocols/lerobot_resize.h"

#define CAMERA_PREFIX "observation.images."

/* Beyond it a double skips whole numbers. */
#define MAX_TIMESTEP 0x1p53

typedef struct {
    Request *request;
    RobotSetup *robot;
    const Pickle *rename_map;
    sinew_frame frames[MAX_REQUEST_FRAMES]; /* without pixels, to be matched by name */
    size_t frame_count;
} Survey;

/* A client's map stands in place of the checkpoint's, so it leads to names, and not to aliases. */
static const char *renamed_camera(const sinew_model_info *info, const char *name)
{
    for (size_t i = 0; i < info->camera_count; i++)
        if (strcmp(name, info->cameras[i]->name) == 0)
            return robot_name(info->cameras[i]);
    return name;
}

static void add_camera(Survey *survey, const char *key, const char *name)
{
    const Server *server = survey->request->client->server;
    RobotSetup *robot = survey->robot;
    if (survey->frame_count == MAX_REQUEST_FRAMES) {
        error_set(&survey->request->error, SINEW_BAD_INPUT, "a robot may have at most %d cameras",
                  MAX_REQUEST_FRAMES);
        return;
    }

    sinew_frame *frame = &survey->frames[survey->frame_count++];
    frame->camera = name == key ? key : renamed_camera(server->info, name);
    const sinew_camera_info *camera = camera_for_key(server->model, frame->camera);
    if (!camera)
        return;

    frame->width = camera->width;
    frame->height = camera->height;
    robot->cameras[robot->camera_count++] =
        (RobotCamera){key + (starts_with(key, CAMERA_PREFIX) ? strlen(CAMERA_PREFIX) : 0), camera,
                      .is_renamed = strcmp(key, camera->name) != 0};
}

static void add_feature(Survey *survey, const char *key, const Pickle *feature)
{
    Request *request = survey->request;
    const Pickle *renamed = pickle_field(survey->rename_map, key);
    const char *name = renamed ? expect_name(request, renamed, "a value of rename_map") : key;
    const char *dtype = expect_name(request, pickle_field(feature, "dtype"), "a feature's dtype");
    const Pickle **names = strcmp(name, "observation.state") == 0 ? &survey->robot->joints
                           : strcmp(name, "observation.environment_state") == 0
                               ? &survey->robot->surroundings
                               : NULL;

    if (strcmp(dtype, "image") == 0 || strcmp(dtype, "video") == 0)
        add_camera(survey, key, name);
    else if (names && *names)
        error_set(&request->error, SINEW_BAD_INPUT, "rename_map makes two features %s", name);
    else if (names)
        *names = expect_kind(request, pickle_field(feature, "names"), PICKLE_LIST, "`names`");
    else if (!failed(&request->error))
        notice(request->client->server, "the policy has no use for the robot's %.200s", name);
}

/* A policy without such a state is given none, whatever the robot has. */
static void check_names(Request *request, const Pickle **names, size_t size, const char *what)
{
    Listing sent = {0};
    size_t count = *names ? (*names)->count : 0;
    for (size_t i = 0; i < count; i++)
        listing_add(&sent, "%s", expect_name(request, (*names)->items[i], "a joint's name"));

    if (size == 0)
        *names = NULL;
    else if (count != size)
        error_set(&request->error, SINEW_BAD_INPUT,
                  "the robot's %s has %zu values (%s), but the policy expects %zu", what, count,
                  count > 0 ? sent.text : "none", size);
}

static size_t place_of(const Pickle *names, const char *name)
{
    size_t place = 0;
    while (place < names->count && strcmp(names->items[place]->text, name) != 0)
        place++;
    return place;
}

/* The client matches values with joints by their places alone. Names that the robot lacks say
 * nothing of its order, as a dataset may spell them in its own way. */
static void check_order(Request *request, const Pickle *joints, const sinew_model_info *info)
{
    if (failed(&request->error) || !joints || !info->action_names)
        return;

    Listing trained = {0};
    bool is_in_order = true;
    for (size_t i = 0, last = 0; i < info->action_size; i++) {
        size_t place = place_of(joints, info->action_names[i]);
        if (place == joints->count)
            return;
        is_in_order &= place >= last;
        last = place;
        listing_add(&trained, "%s", info->action_names[i]);
    }

    if (!is_in_order)
        error_set(&request->error, SINEW_BAD_INPUT,
                  "the robot has its joints in another order than the checkpoint's "
                  "action_feature_names (%s), so they would get each other's actions",
                  trained.text);
}

static bool have_one_base_name(const char *first, const char *second)
{
    Path paths[] = {path_format("%s", first), path_format("%s", second)};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        while (ends_with(paths[i].text, "/"))
            paths[i].text[strlen(paths[i].text) - 1] = '\0';
    return strcmp(base_name(paths[0].text), base_name(paths[1].text)) == 0;
}

static void compare_policies(Request *request, const Pickle *config)
{
    Server *server = request->client->server;
    const ServerSettings *settings = &server->settings;
    const char *type = expect_text(request, pickle_field(config, "policy_type"), "policy_type");
    const char *path = expect_text(request, pickle_field(config, "pretrained_name_or_path"),
                                   "pretrained_name_or_path");
    bool is_same = have_one_base_name(path, settings->model_name) ||
                   have_one_base_name(path, settings->model_path);
    if (!failed(&request->error) && (!is_same || strcmp(type, server->info->architecture) != 0))
        notice(server, "a client asked for %.120s (%.30s), but gets %.120s (%s)", path, type,
               settings->model_name, server->info->architecture);
}

static bool read_count(Request *request, const Pickle *fields, const char *key, double least,
                       int64_t *count)
{
    double number = expect_number(request, pickle_field(fields, key), key);
    if (!(number >= least && number < MAX_TIMESTEP && number == floor(number)))
        return fail(&request->error, SINEW_BAD_INPUT,
                    "%s is %g, but must be a whole number from %g", key, number, least);

    *count = (int64_t)number;
    return true;
}

static const Pickle *read_map(Request *request, const Pickle *fields, const char *key)
{
    const Pickle *map = expect_kind(request, pickle_field(fields, key), PICKLE_DICT, key);
    if (map && map->count / 2 > MAX_KEYS)
        error_set(&request->error, SINEW_BAD_INPUT, "%s may have at most %d keys", key, MAX_KEYS);
    return map;
}

bool read_robot(Request *request, ProtobufBytes bytes, RobotSetup *robot)
{
    const sinew_model_info *info = request->client->server->info;
    const Pickle *config = read_dataclass(request, bytes, "RemotePolicyConfig", &robot->module);
    const Pickle *features = read_map(request, config, "lerobot_features");
    Survey survey = {request, .robot = robot};
    if (pickle_field(config, "rename_map"))
        survey.rename_map = read_map(request, config, "rename_map");

    for (size_t i = 0; !failed(&request->error) && i < features->count; i += 2)
        add_feature(&survey, expect_name(request, features->items[i], "a feature's key"),
                    features->items[i + 1]);
    compare_policies(request, config);
    check_names(request, &robot->joints, info->state_size, "state");
    check_names(request, &robot->surroundings, info->environment_state_size, "environment state");
    check_order(request, robot->joints, info);

    int64_t rows = 0;
    read_count(request, config, "actions_per_chunk", 1, &rows);
    robot->rows = smaller((size_t)rows, info->chunk_size);
    if (robot->rows == 1)
        notice(request->client->server,
               "LeRobot's client skips the first action of every chunk but the first, so chunks of "
               "1 will not move the robot");

    sinew_observation declared = {.frames = survey.frames, .frame_count = survey.frame_count};
    return !failed(&request->error) && match_cameras(request, &declared);
}

static const float *read_state(Request *request, const Pickle *names, const Pickle *values,
                               size_t *size)
{
    float *state = names ? request_allocate(request, names->count, sizeof *state) : NULL;
    *size = state ? names->count : 0;
    for (size_t i = 0; i < *size; i++) {
        const char *name = names->items[i]->text;
        state[i] = (float)expect_number(request, pickle_field(values, name), name);
        if (!isfinite(state[i]))
            error_set(&request->error, SINEW_BAD_INPUT, "the state's %.200s is not finite", name);
    }
    return state;
}

bool read_observation(Request *request, const RobotSetup *robot, ProtobufBytes bytes,
                      TimedObservation *timed)
{
    const char *module;
    const Pickle *fields = read_dataclass(request, bytes, "TimedObservation", &module);
    const Pickle *must_go = pickle_field(fields, "must_go");
    const Pickle *values =
        expect_kind(request, pickle_field(fields, "observation"), PICKLE_DICT, "the observation");
    timed->must_go = must_go && expect_number(request, must_go, "must_go") != 0;
    timed->moment.timestamp =
        expect_number(request, pickle_field(fields, "timestamp"), "timestamp");
    if (!isfinite(timed->moment.timestamp))
        error_set(&request->error, SINEW_BAD_INPUT, "the timestamp is not finite");
    read_count(request, fields, "timestep", 0, &timed->moment.timestep);

    sinew_observation *o = &timed->prediction.observation;
    const Pickle *task = pickle_field(values, "task");
    o->task = task && task->kind != PICKLE_NONE ? expect_text(request, task, "the task") : NULL;
    o->state = read_state(request, robot->joints, values, &o->state_size);
    o->environment_state =
        read_state(request, robot->surroundings, values, &o->environment_state_size);

    o->frames = timed->frames;
    for (; o->frame_count < robot->camera_count && !failed(&request->error); o->frame_count++) {
        const RobotCamera *camera = &robot->cameras[o->frame_count];
        NumpyArray array = expect_array(request, pickle_field(values, camera->key), camera->key);
        timed->frames[o->frame_count] = numpy_frame(request, &array);
        timed->frames[o->frame_count].camera = robot_name(camera->camera);
    }
    return !failed(&request->error);
}

/* LeRobot's server cannot take a renamed camera. Its declared size is then that of the base model,
 * and a policy that resizes was trained on the robot's own frames, which are therefore kept. */
bool fit_frames(Request *request, const RobotSetup *robot, TimedObservation *timed)
{
    Server *server = request->client->server;
    for (size_t i = 0; i < robot->camera_count && !failed(&request->error); i++) {
        const sinew_camera_info *camera = robot->cameras[i].camera;
        sinew_frame *frame = &timed->frames[i];
        bool fits = frame->width == camera->width && frame->height == camera->height;
        if (fits || camera->width == 0 || camera->height == 0 ||
            (robot->cameras[i].is_renamed && server->info->resizes_frames))
            continue;

        notice(server,
               "%.100s is %zu x %zu, and is stretched to the checkpoint's %zu x %zu, as by "
               "LeRobot's server",
               robot->cameras[i].key, frame->width, frame->height, camera->width, camera->height);
        *frame =
            stretch_frame(*frame, camera->width, camera->height, &request->region, &request->error);
    }
    return !failed(&request->error);
}
