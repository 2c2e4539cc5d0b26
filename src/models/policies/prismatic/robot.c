#include "models/policies/prismatic/robot.h"

#include <ctype.h>

#include "base/file.h"
#include "models/shared/embodiment_words.h"

#define CHOICES                                                                                    \
    "libero, aloha, calvin or bridge, and any of chunk=N, cameras=N, bounds=q01_q99, "             \
    "bounds=min_max and crop=no, with commas between them"

typedef struct {
    const char *name;
    size_t action_size, state_size;
    size_t chunk_size, cameras;
    bool uses_percentiles;
} KnownRobot;

/* In the order that the authors look for their names. */
static const KnownRobot ROBOTS[] = {{"libero", 7, 8, 8, 2, true},
                                    {"aloha", 14, 14, 25, 3, false},
                                    {"bridge", 7, 7, 5, 1, true},
                                    {"calvin", 7, 8, 8, 2, true}};

/* What --embodiment says. Zeros stand for what it does not. */
typedef struct {
    const KnownRobot *robot;
    size_t chunk_size, cameras;
    bool wants_percentiles, wants_extremes, skips_crop;
} Choice;

static Choice read_embodiment(const PolicySource *source)
{
    static const char *const ends[] = {"q01_q99", "min_max", NULL};
    static const char *const no[] = {"no", NULL};
    const char *names[COUNT_OF(ROBOTS) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(ROBOTS); i++)
        names[i] = ROBOTS[i].name;

    size_t robot = 0, chunk_size = 0, cameras = 0, bounds = 0, crop = 0;
    const EmbodimentWord words[] = {{"", names, 0, &robot},
                                    {"chunk=", NULL, MAX_PRISMATIC_CHUNK, &chunk_size},
                                    {"cameras=", NULL, MAX_PRISMATIC_CAMERAS, &cameras},
                                    {"bounds=", ends, 0, &bounds},
                                    {"crop=", no, 0, &crop}};
    Path usage = path_format(CHOICES "; a chunk has at most %d rows, from at most %d cameras",
                             MAX_PRISMATIC_CHUNK, MAX_PRISMATIC_CAMERAS);

    read_embodiment_words(source, words, COUNT_OF(words), usage.text);
    return (Choice){robot ? &ROBOTS[robot - 1] : NULL,
                    chunk_size,
                    cameras,
                    .wants_percentiles = bounds == 1,
                    .wants_extremes = bounds == 2,
                    .skips_crop = crop == 1};
}

static const KnownRobot *robot_of_dataset(const char *dataset)
{
    Path name = path_format("%s", dataset);
    for (char *letter = name.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);

    for (size_t i = 0; i < COUNT_OF(ROBOTS); i++)
        if (strstr(name.text, ROBOTS[i].name))
            return &ROBOTS[i];
    return NULL;
}

static bool has_sizes(const KnownRobot *robot, size_t action_size, size_t state_size)
{
    return robot->action_size == action_size &&
           (robot->state_size == state_size || state_size == 0);
}

static const KnownRobot *robot_of_sizes(size_t action_size, size_t state_size)
{
    for (size_t i = 0; i < COUNT_OF(ROBOTS); i++)
        if (has_sizes(&ROBOTS[i], action_size, state_size))
            return &ROBOTS[i];
    return NULL;
}

static size_t settle(size_t chosen, Json saved, size_t usual, size_t most)
{
    return chosen ? chosen : read_count(saved, usual, most);
}

PrismaticRobot read_prismatic_robot(const PolicySource *source, const char *dataset,
                                    size_t action_size, size_t state_size)
{
    Error *error = source->config.error;
    Choice choice = read_embodiment(source);
    const KnownRobot *known = choice.robot ? choice.robot : robot_of_dataset(dataset);
    bool is_sure = choice.robot || (known && has_sizes(known, action_size, state_size));
    if (!known)
        known = robot_of_sizes(action_size, state_size);

    Json saved = choice.robot ? (Json){.error = error} : source->config;
    Json chunk = json_field(saved, "num_actions_chunk");
    if (!known && !choice.chunk_size && !chunk.value)
        error_set(error, SINEW_BAD_INPUT,
                  "the checkpoint does not say how many actions a chunk has, and \"%.100s\" is of "
                  "no known robot; give the constants of its training with --embodiment: " CHOICES,
                  dataset);

    const KnownRobot *usual = known ? known : &ROBOTS[0];
    Json cameras = json_field(saved, "num_images_in_input");
    is_sure &= json_size(chunk, usual->chunk_size) == usual->chunk_size;
    PrismaticRobot robot = {.uses_percentiles = usual->uses_percentiles,
                            .crops = !choice.skips_crop};
    robot.chunk_size = settle(choice.chunk_size, chunk, usual->chunk_size, MAX_PRISMATIC_CHUNK);
    robot.cameras = settle(choice.cameras, cameras, usual->cameras, MAX_PRISMATIC_CAMERAS);

    bool has_bounds = choice.wants_percentiles || choice.wants_extremes;
    if (has_bounds)
        robot.uses_percentiles = choice.wants_percentiles;

    if (!is_sure && !(has_bounds && choice.chunk_size && choice.cameras))
        add_warning(source->warnings, error,
                    "the checkpoint does not save its robot's constants, so sinew takes "
                    "chunk=%zu,cameras=%zu,bounds=%s; confirm or correct that with --embodiment",
                    robot.chunk_size, robot.cameras,
                    robot.uses_percentiles ? "q01_q99" : "min_max");
    return robot;
}
