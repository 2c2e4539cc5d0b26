#include "models/policies/prismatic/robot.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/strings.h"

#define CHOICES                                                                                    \
    "libero, aloha, calvin or bridge, and any of chunk=N, cameras=N, bounds=q01_q99, "             \
    "bounds=min_max and crop=no, with commas between them"

typedef struct {
    const char *name;
    size_t action_size, state_size;
    PrismaticRobot constants;
} KnownRobot;

/* In the order that the authors look for their names. */
static const KnownRobot ROBOTS[] = {{"libero", 7, 8, {8, 2, true, true}},
                                    {"aloha", 14, 14, {25, 3, false, true}},
                                    {"calvin", 7, 8, {8, 2, true, true}},
                                    {"bridge", 7, 7, {5, 1, true, true}}};

/* What --embodiment says. Zeros stand for what it does not. */
typedef struct {
    const KnownRobot *robot;
    size_t chunk_size, cameras;
    bool wants_percentiles, wants_extremes, skips_crop;
} Choice;

static bool take_count(const char *word, const char *start, size_t most, size_t *count)
{
    if (!starts_with(word, start) || !isdigit((unsigned char)word[strlen(start)]))
        return false;

    char *end = NULL;
    size_t number = strtoul(word + strlen(start), &end, 10);
    if (*end != '\0' || number < 1 || number > most)
        return false;

    *count = number;
    return true;
}

static bool take_word(const char *word, Choice *choice)
{
    for (size_t i = 0; i < COUNT_OF(ROBOTS); i++) {
        if (strcmp(word, ROBOTS[i].name) == 0 && !choice->robot) {
            choice->robot = &ROBOTS[i];
            return true;
        }
    }

    if (strcmp(word, "bounds=q01_q99") == 0 && !choice->wants_extremes)
        choice->wants_percentiles = true;
    else if (strcmp(word, "bounds=min_max") == 0 && !choice->wants_percentiles)
        choice->wants_extremes = true;
    else if (strcmp(word, "crop=no") == 0)
        choice->skips_crop = true;
    else
        return take_count(word, "chunk=", MAX_PRISMATIC_CHUNK, &choice->chunk_size) ||
               take_count(word, "cameras=", MAX_PRISMATIC_CAMERAS, &choice->cameras);
    return true;
}

static Choice read_choice(const char *text, Error *error)
{
    Choice choice = {0};
    while (text && !failed(error)) {
        size_t length = strcspn(text, ",");
        Path word = path_format("%.*s", (int)smaller(length, sizeof word.text), text);
        if (!take_word(word.text, &choice))
            error_set(error, SINEW_BAD_INPUT,
                      "--embodiment has \"%.100s\", but it takes " CHOICES
                      "; a chunk has at most %d rows, from at most %d cameras",
                      word.text, MAX_PRISMATIC_CHUNK, MAX_PRISMATIC_CAMERAS);
        text = text[length] ? text + length + 1 : NULL;
    }
    return choice;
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
    return chosen ? chosen : (size_t)json_integer(saved, (int64_t)usual, 1, (int64_t)most);
}

PrismaticRobot read_prismatic_robot(const PolicySource *source, const char *dataset,
                                    size_t action_size, size_t state_size)
{
    Error *error = source->config.error;
    Choice choice = read_choice(source->embodiment, error);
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

    PrismaticRobot robot = (known ? known : &ROBOTS[0])->constants;
    Json cameras = json_field(saved, "num_images_in_input");
    is_sure &= json_size(chunk, robot.chunk_size) == robot.chunk_size;
    robot.chunk_size = settle(choice.chunk_size, chunk, robot.chunk_size, MAX_PRISMATIC_CHUNK);
    robot.cameras = settle(choice.cameras, cameras, robot.cameras, MAX_PRISMATIC_CAMERAS);
    robot.crops = !choice.skips_crop;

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
