/* The file lists all that the dataset had. Which cameras and groups of joints the policy was given,
 * in what order and how scaled, is in a "data config" that NVIDIA's code does not save. */
#include "models/policies/groot_n15/metadata.h"

#include <string.h>

#include "base/strings.h"

enum {
    MAX_GROUPS = 64,
    MAX_GROUP_SIZE = 4096,
    MAX_SIDE = 1 << 14
};

/* Values are scaled by their minimum and maximum, but for these. */
typedef enum {
    ALL_BY_RANGE,
    STATE_AS_ANGLES,
    MOTION_BY_DEVIATION /* every action but the gripper's */
} Scheme;

/* NULL ends each list. */
typedef struct {
    const char *name;
    const char *const *cameras, *const *state, *const *action;
    Scheme scheme;
} DataConfig;

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ARMS "left_arm", "right_arm", "left_hand", "right_hand"
#define SO100 "single_arm", "gripper"
#define LIBERO "x", "y", "z", "roll", "pitch", "yaw", "gripper"
#define GENIE                                                                                      \
    "left_arm_joint_position", "right_arm_joint_position", "left_effector_position",               \
        "right_effector_position", "head_position", "waist_position"

/* NVIDIA's, but for those that convert rotations. */
static const DataConfig DATA_CONFIGS[] = {
    {"so100", NAMES("webcam"), NAMES(SO100), NAMES(SO100), ALL_BY_RANGE},
    {"so100_dualcam", NAMES("front", "wrist"), NAMES(SO100), NAMES(SO100), ALL_BY_RANGE},
    {"fourier_gr1_arms_only", NAMES("ego_view"), NAMES(ARMS), NAMES(ARMS), STATE_AS_ANGLES},
    {"fourier_gr1_arms_waist", NAMES("ego_view"), NAMES(ARMS, "waist"), NAMES(ARMS, "waist"),
     STATE_AS_ANGLES},
    {"fourier_gr1_full_upper_body", NAMES("front_view"), NAMES(ARMS, "waist", "neck"),
     NAMES(ARMS, "waist", "neck"), ALL_BY_RANGE},
    {"unitree_g1", NAMES("rs_view"), NAMES(ARMS), NAMES(ARMS), ALL_BY_RANGE},
    {"unitree_g1_full_body", NAMES("rs_view"), NAMES("left_leg", "right_leg", "waist", ARMS),
     NAMES(ARMS), ALL_BY_RANGE},
    {"agibot_genie1", NAMES("top_head", "hand_left", "hand_right"), NAMES(GENIE),
     NAMES(GENIE, "robot_velocity"), ALL_BY_RANGE},
    {"libero", NAMES("image", "wrist_image"), NAMES(LIBERO), NAMES(LIBERO), ALL_BY_RANGE},
    {"libero_mean_std", NAMES("image", "wrist_image"), NAMES(LIBERO), NAMES(LIBERO),
     MOTION_BY_DEVIATION}};

#define AS_LISTED "min_max"

static size_t count_names(const char *const *names)
{
    size_t count = 0;
    while (names[count])
        count++;
    return count;
}

static Listing list_names(const char *const *names)
{
    Listing listing = {0};
    for (; *names; names++)
        listing_add(&listing, "%s", *names);
    return listing;
}

static const char *const *keys_of(const PolicySource *source, Json object)
{
    static const char *const none[] = {NULL};
    const char **keys = region_allocate(source->region, MAX_GROUPS + 1, sizeof *keys, object.error);
    size_t count = 0;
    for (JsonCursor c = json_fields(object); keys && json_next(&c); count++)
        if (count < MAX_GROUPS)
            keys[count] = c.field.key;

    if (count == 0 || count > MAX_GROUPS)
        json_refuse(object, SINEW_BAD_FILE, "it must have from 1 to 64 entries");
    return keys ? keys : none;
}

static bool is_within(const char *const *part, const char *const *whole)
{
    while (*part && is_listed(whole, *part))
        part++;
    return *part == NULL;
}

static bool joints_fit(const DataConfig *config, const DataConfig *listed)
{
    return is_within(config->state, listed->state) && is_within(config->action, listed->action);
}

static bool fits(const DataConfig *config, const DataConfig *listed)
{
    return is_within(config->cameras, listed->cameras) && joints_fit(config, listed);
}

static bool takes_everything(const DataConfig *config, const DataConfig *listed)
{
    return fits(config, listed) && fits(listed, config);
}

/* A copy with other cameras may have kept its scheme, which the statistics do not show. */
static bool may_be_copied(const DataConfig *config, const DataConfig *listed)
{
    if (config->scheme == ALL_BY_RANGE || !joints_fit(config, listed))
        return false;

    /* Bridge's joints include LIBERO's, and are scaled by their range. */
    return config->scheme == STATE_AS_ANGLES || joints_fit(listed, config);
}

static void refuse_rotations(Json groups)
{
    for (JsonCursor c = json_fields(groups); json_next(&c);)
        if (json_field(c.field, "rotation_type").value)
            error_set(
                groups.error, SINEW_UNSUPPORTED,
                "%s: %s.%s has a rotation_type, and sinew cannot convert rotations as NVIDIA's "
                "data configs do; if the policy's only scaled it, give --statistics " AS_LISTED,
                groups.file, groups.key, c.field.key);
}

/* The user's choice, or the only one that is likely. `listed` has everything, in the file's order.
 */
static DataConfig choose_data_config(const PolicySource *source, Json modalities, DataConfig listed)
{
    const char *choice = source->statistics;
    if (choice && strcmp(choice, listed.name) == 0)
        return listed;

    Listing names = {0};
    size_t count = 0;
    const DataConfig *exact = NULL;
    for (const DataConfig *known = DATA_CONFIGS; known < DATA_CONFIGS + COUNT_OF(DATA_CONFIGS);
         known++) {
        if (!fits(known, &listed) && !may_be_copied(known, &listed))
            continue;

        DataConfig config = *known;
        config.cameras = fits(known, &listed) ? known->cameras : listed.cameras;
        if (choice && strcmp(choice, config.name) == 0)
            return config;
        if (takes_everything(known, &listed))
            exact = known;
        listing_add(&names, "%s", config.name);
        count++;
    }

    if (!choice && count == 1 && exact)
        return *exact;

    listing_add(&names, "%s (all that the file lists)", listed.name);
    if (choice || count > 0)
        error_set(modalities.error, SINEW_BAD_INPUT,
                  "%s %s the data config%s%.100s; choose one with --statistics: %s",
                  modalities.file, choice ? "does not fit" : "does not name", choice ? " " : "",
                  choice ? choice : "", names.text);
    refuse_rotations(json_field(modalities, "state"));
    refuse_rotations(json_field(modalities, "action"));
    return listed;
}

static void read_cameras(const PolicySource *source, Json video, const char *const *names,
                         Features *features)
{
    if (count_names(names) > MAX_CAMERAS)
        json_refuse(video, SINEW_UNSUPPORTED, "a policy may have at most 32 cameras");

    for (; *names && !failed(video.error); names++) {
        Json size = json_required(json_field(video, *names), "resolution");
        if (json_length(size) != 2)
            json_refuse(size, SINEW_BAD_FILE, "it must be a width and a height");

        Camera *camera = &features->cameras[features->camera_count++];
        camera->name = region_format(source->region, video.error, "video.%s", *names);
        camera->frame.width = read_count(json_item(size, 0), 1, MAX_SIDE);
        camera->frame.height = read_count(json_item(size, 1), 1, MAX_SIDE);
    }
}

static size_t group_size(Json groups, const char *name)
{
    Json group = json_required(groups, name);
    size_t size = json_length(json_required(group, "min"));
    if (size == 0 || size > MAX_GROUP_SIZE || json_length(json_required(group, "max")) != size)
        json_refuse(group, SINEW_BAD_FILE, "it must have a min and a max of one length");
    return size;
}

static Bounds join_groups(const PolicySource *source, Json groups, const char *const *names)
{
    size_t total = 0;
    for (size_t i = 0; names[i]; i++)
        total += group_size(groups, names[i]);

    Bounds bounds = {region_allocate(source->region, total, sizeof(float), groups.error),
                     region_allocate(source->region, total, sizeof(float), groups.error), 0};
    for (; *names && !failed(groups.error); names++) {
        Json group = json_field(groups, *names);
        size_t size = group_size(groups, *names);
        read_floats(json_field(group, "min"), size, bounds.low + bounds.size);
        read_floats(json_field(group, "max"), size, bounds.high + bounds.size);
        bounds.size += size;
    }
    return bounds;
}

/* With a deviation each side of the mean for bounds, min-max scaling is mean-std scaling. */
static Bounds read_action_scale(const PolicySource *source, Json groups, const DataConfig *config)
{
    Bounds scale = join_groups(source, groups, config->action);
    if (config->scheme != MOTION_BY_DEVIATION)
        return scale;

    size_t first = 0;
    for (const char *const *name = config->action; *name && !failed(groups.error); name++) {
        size_t size = group_size(groups, *name);
        float *low = scale.low + first;
        float *high = scale.high + first;
        first += size;
        if (strcmp(*name, "gripper") == 0)
            continue;

        read_floats(json_required(json_field(groups, *name), "mean"), size, low);
        read_floats(json_required(json_field(groups, *name), "std"), size, high);
        for (size_t i = 0; i < size; i++) {
            float mean = low[i];
            low[i] = mean - high[i];
            high[i] += mean;
        }
    }
    return scale;
}

static GroupList list_groups(const PolicySource *source, Json groups, const char *const *names)
{
    Region *region = source->region;
    GroupList list = {region_allocate(region, count_names(names), sizeof *list.items, groups.error),
                      0};
    for (; list.items && *names; names++)
        list.items[list.count++] = (sinew_group){region_format(region, groups.error, "%s", *names),
                                                 group_size(groups, *names)};
    return list;
}

GrootRobot read_groot_metadata(const PolicySource *source, Json metadata, Features *features)
{
    Error *error = metadata.error;
    Json modalities = json_required(metadata, "modalities");
    Json video = json_required(modalities, "video");
    Json state = json_required(json_required(metadata, "statistics"), "state");
    Json action = json_required(json_required(metadata, "statistics"), "action");

    DataConfig listed = {AS_LISTED, keys_of(source, video), keys_of(source, state),
                         keys_of(source, action), ALL_BY_RANGE};
    DataConfig config = choose_data_config(source, modalities, listed);
    if (!source->statistics)
        add_warning(
            source->warnings, error,
            "the folder does not name its data config, so sinew takes %s: actions scaled by their "
            "minimum and maximum; cameras %s; state %s; action %s",
            config.name, list_names(config.cameras).text, list_names(config.state).text,
            list_names(config.action).text);

    read_cameras(source, video, config.cameras, features);
    GrootRobot robot = {.state = join_groups(source, state, config.state),
                        .action = join_groups(source, action, config.action),
                        .action_scale = read_action_scale(source, action, &config)};
    features->state_size = robot.state.size;
    features->action_size = robot.action.size;
    features->state_groups = list_groups(source, state, config.state);
    features->action_groups = list_groups(source, action, config.action);
    if (config.scheme == STATE_AS_ANGLES)
        robot.angle_groups = features->state_groups;
    return robot;
}
