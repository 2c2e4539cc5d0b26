#include "models/policies/turbovla/robot.h"

#include "base/strings.h"
#include "models/policies/turbovla/files.h"
#include "models/shared/dataset_statistics.h"

#define LIBERO_STATISTICS "libero_all4_stats.json"
#define DEVIATION_EPSILON 1e-6f
#define ROBOTWIN_THRESHOLD 0.49

enum {
    LIBERO_ACTION_SIZE = 7,
    ARM_JOINTS = 6,
    ROBOTWIN_JOINTS = 2 * ARM_JOINTS,
    ROBOTWIN_SIZE = ROBOTWIN_JOINTS + 2
};

/* RoboTwin has each gripper after its arm, and the network has both of them last. */
static size_t network_index(const TurboRobot *robot, size_t index)
{
    if (!robot->is_robotwin || index < ARM_JOINTS || index > ROBOTWIN_JOINTS)
        return index;
    return index == ARM_JOINTS ? ROBOTWIN_JOINTS : index - 1;
}

/* ---- The statistics ---- */

static Bounds read_pair(const PolicySource *source, Json vector, const char *first,
                        const char *second, size_t size)
{
    Bounds pair = read_statistic_pair(source, vector, first, second);
    if (pair.size != size)
        error_set(vector.error, SINEW_BAD_FILE, "%s: %s has %zu values, but the policy's has %zu",
                  vector.file, vector.key, pair.size, size);
    return pair;
}

static float *in_robots_order(const PolicySource *source, const TurboRobot *robot,
                              const float *values, size_t size)
{
    float *ordered = region_allocate(source->region, size, sizeof(float), source->config.error);
    for (size_t i = 0; ordered && i < size; i++)
        ordered[i] = values[network_index(robot, i)];
    return ordered;
}

static Bounds robots_range(const PolicySource *source, const TurboRobot *robot, Bounds range)
{
    return (Bounds){in_robots_order(source, robot, range.low, range.size),
                    in_robots_order(source, robot, range.high, range.size), range.size};
}

static void read_robotwin(const PolicySource *source, Json dataset, TurboRobot *robot)
{
    const Features *features = robot->features;
    if (features->state_size != ROBOTWIN_SIZE || features->action_size != ROBOTWIN_SIZE)
        error_set(dataset.error, SINEW_UNSUPPORTED,
                  "%s: the authors scale only RoboTwin's 14 values, but the policy has %zu in its "
                  "state and %zu in an action; `--statistics none` runs it in normalised units",
                  source->config.file, features->state_size, features->action_size);

    /* A newer layout has the actions' statistics once for each mode. */
    Json action = json_field(dataset, "abs");
    if (!action.value || json_has(action, "action"))
        action = json_required(action.value ? action : dataset, "action");
    robot->state = read_pair(source, json_required(dataset, "state"), "min", "max", ROBOTWIN_SIZE);
    robot->action = read_pair(source, action, "min", "max", ROBOTWIN_SIZE);
    bool *flags = read_statistic_mask(source, action, ROBOTWIN_SIZE);
    if (failed(dataset.error))
        return;

    for (size_t i = 0; i < ROBOTWIN_SIZE; i++)
        flags[i] = !flags[i];
    robot->is_gripper = flags;
    robot->state_range = robots_range(source, robot, robot->state);
    robot->typical_state = in_robots_order(source, robot, robot->state.low, ROBOTWIN_SIZE);
    for (size_t i = 0; !failed(dataset.error) && i < ROBOTWIN_SIZE; i++)
        robot->typical_state[i] = (robot->typical_state[i] + robot->state_range.high[i]) / 2;
}

static void read_libero(const PolicySource *source, Json dataset, TurboRobot *robot)
{
    size_t size = robot->features->action_size;
    Json state = json_required(dataset, json_has(dataset, "proprio") ? "proprio" : "state");
    robot->state = read_pair(source, state, "mean", "std", robot->features->state_size);
    robot->action = read_pair(source, json_required(dataset, "action"), "min", "max", size);
    robot->typical_state = robot->state.low;
    if (json_has(state, "min") && json_has(state, "max"))
        robot->state_range = read_statistic_pair(source, state, "min", "max");

    bool *is_gripper = region_allocate(source->region, size, sizeof(bool), dataset.error);
    robot->is_gripper = is_gripper;
    if (is_gripper && size == LIBERO_ACTION_SIZE)
        is_gripper[size - 1] = true;
    else
        add_warning(source->warnings, dataset.error,
                    "an action has %zu values and not LIBERO's 7, so none is taken for a gripper",
                    size);
}

static void describe_actions(const PolicySource *source, TurboRobot *robot)
{
    Bounds range = robot->action_range = robots_range(source, robot, robot->action);
    for (size_t i = 0; robot->is_gripper && range.low && range.high && i < range.size; i++) {
        if (robot->is_gripper[network_index(robot, i)]) {
            range.low[i] = robot->is_robotwin ? 0 : -1;
            range.high[i] = 1;
        }
    }
}

/* The two files lie side by side in the release. */
static Json open_statistics(const PolicySource *source, bool is_robotwin, Path *path)
{
    const char *name = is_robotwin ? DATASET_STATISTICS : LIBERO_STATISTICS;
    if (!*path->text && !find_near_weights(source->import, name, path))
        error_set(source->config.error, SINEW_BAD_FILE,
                  "missing statistics: there is no %s beside %.300s or up to two folders above; "
                  "name the file with --statistics (the authors' is in H-EmbodVis/TurboVLA), or "
                  "work in normalised units with `--statistics none`",
                  name, source->import->weights.set.source);

    Json root = json_open(path->text, source->config.error);
    if (root.value)
        json_object_object_del(root.value, "metadata");
    return root;
}

TurboRobot read_turbo_robot(const PolicySource *source, bool is_robotwin)
{
    TurboRobot robot = {.features = source->features, .is_robotwin = is_robotwin};
    const char *choice = source->statistics ? source->statistics : "";
    if (strcmp(choice, "none") == 0) {
        add_warning(source->warnings, source->config.error,
                    "without statistics, the state and the actions are not in the robot's units");
        return robot;
    }

    PolicySource within = *source;
    Path path = {""};
    if (ends_with(choice, ".json")) {
        path = path_format("%s", choice);
        within.statistics = NULL;
    }

    Json root = open_statistics(source, is_robotwin, &path);
    (is_robotwin ? read_robotwin : read_libero)(source, choose_dataset(&within, root), &robot);
    if (!failed(root.error))
        describe_actions(source, &robot);
    json_close(root);
    return robot;
}

/* ---- Requests ---- */

static void normalise_robotwin_state(const TurboRobot *robot, float *state)
{
    float given[ROBOTWIN_SIZE];
    memcpy(given, state, sizeof given);
    for (size_t i = 0; i < ROBOTWIN_SIZE; i++) {
        size_t own = network_index(robot, i);
        double low = robot->state.low[own];
        double spread = robot->state.high[own] - low;
        if (own >= ROBOTWIN_JOINTS)
            state[own] = given[i] > ROBOTWIN_THRESHOLD ? 1 : 0;
        else
            state[own] = spread == 0 ? given[i] : (float)((given[i] - low) / spread * 2 - 1);
    }
}

void turbo_normalise_state(const TurboRobot *robot, float *state)
{
    if (robot->is_robotwin && robot->state.size > 0)
        normalise_robotwin_state(robot, state);
    for (size_t i = 0; !robot->is_robotwin && i < robot->state.size; i++)
        state[i] = (state[i] - robot->state.low[i]) / (robot->state.high[i] + DEVIATION_EPSILON);
}

void turbo_unnormalise(const TurboRobot *robot, float *actions)
{
    Bounds range = robot->action;
    for (size_t row = 0; row < robot->features->needed_rows; row++, actions += range.size) {
        for (size_t i = 0; i < range.size; i++)
            if (!robot->is_gripper[i])
                actions[i] = (actions[i] + 1) / 2 * (range.high[i] - range.low[i]) + range.low[i];

        if (robot->is_robotwin && range.size > 0) {
            float given[ROBOTWIN_SIZE];
            memcpy(given, actions, sizeof given);
            for (size_t i = 0; i < ROBOTWIN_SIZE; i++)
                actions[i] = given[network_index(robot, i)];
        }
    }
}

void turbo_binarise_grippers(const TurboRobot *robot, float *actions)
{
    size_t size = robot->action.size;
    for (size_t i = 0; i < robot->features->needed_rows * size; i++) {
        if (!robot->is_gripper[network_index(robot, i % size)])
            continue;
        if (robot->is_robotwin)
            actions[i] = actions[i] > (float)ROBOTWIN_THRESHOLD ? 1 : 0;
        else
            actions[i] = actions[i] < 0 ? -1 : 1;
    }
}
