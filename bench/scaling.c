/* CPU time and peak memory at the usual size and at ten times that, beside the growth of the job
 * itself (`make bench-scaling`). It prints a table, and fails if one of them grows too fast.
 * Usage: bench_scaling [--small] MODEL... */
#include <dirent.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/control_groups.h"
#include "base/diagnostics.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "cli/typical_observation.h"
#include "support/many_cameras.h"
#include "support/temporary.h"

#define SLACK 1.5 /* for a job that no longer fits in the processor's caches */

enum {
    FACTOR = 10,
    NEW_TOKENS = 32,
    COLOURS = 3
};

typedef enum {
    CAMERAS,
    PIXELS,
    WORDS,
    PROMPT,
    DEPTH,
    CONTEXT,
    PICTURES,
    SIZE_COUNT
} Size;

static const char *const SIZE_NAMES[SIZE_COUNT] = {[CAMERAS] = "cameras",
                                                   [PIXELS] = "pixels",
                                                   [WORDS] = "words of the task",
                                                   [PROMPT] = "tokens of the prompt",
                                                   [DEPTH] = "tokens before 32 new ones",
                                                   [CONTEXT] = "context, unused",
                                                   [PICTURES] = "pictures"};

typedef struct {
    size_t of[SIZE_COUNT];
} Sizes;

static const Sizes USUAL = {{2, 640 * 480, 12, 512, 512, 800, 1}};
static const Sizes SMALL = {{2, 160 * 120, 12, 64, 64, 100, 1}};

typedef struct {
    const char *model;
    Size swept;
    Sizes sizes;
} Job;

/* The memory is what the inputs, the session and the request add to the loaded model. */
typedef struct {
    double seconds, megabytes, arithmetic;
    Error error;
} Cost;

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static double status_megabytes(const char *key)
{
    return strtod(kernel_line("/proc/self", "status", key).text, NULL) * 1024 / 1e6;
}

static void count_arithmetic(void *cost, const Timing *timing)
{
    ((Cost *)cost)->arithmetic += timing->arithmetic;
}

static sinew_frame frame_of(size_t pixels)
{
    size_t height = (size_t)lround(sqrt((double)pixels * 3 / 4));
    return (sinew_frame){.width = (size_t)lround((double)height * 4 / 3), .height = height};
}

static sinew_frame *make_frames(const Job *job, size_t count, Region *region, Error *error)
{
    sinew_frame *frames = region_allocate(region, count, sizeof *frames, error);
    for (size_t i = 0; frames && i < count; i++) {
        frames[i] = frame_of(job->sizes.of[PIXELS]);
        size_t bytes = frames[i].width * frames[i].height * COLOURS;
        uint8_t *pixels = region_allocate(region, bytes, 1, error);
        for (size_t byte = 0; pixels && byte < bytes; byte++)
            pixels[byte] = (uint8_t)(byte % 251 + i);
        frames[i].pixels = pixels;
    }
    return failed(error) ? NULL : frames;
}

static void predict(const Job *job, const sinew_model_info *info, sinew_session *session,
                    Region *region, Cost *cost)
{
    size_t count = info->chunk_size * info->action_size;
    float *actions = region_allocate(region, count, sizeof(float), &cost->error);
    sinew_frame *frames = make_frames(job, info->camera_count, region, &cost->error);
    if (!frames)
        return;

    Path task = {"move"};
    for (size_t i = 1; i < job->sizes.of[WORDS]; i++)
        task = path_format("%s on", task.text);
    for (size_t i = 0; i < info->camera_count; i++)
        frames[i].camera = info->cameras[i]->name;
    sinew_observation observation =
        typical_observation(info, frames, info->camera_count, task.text);
    cost->seconds = -cpu_seconds();
    sinew_predict(session, &observation, actions, count, &cost->error);
}

static bool restart_after_prompt(void *context, double fraction)
{
    Cost *cost = context;
    (void)fraction;
    cost->seconds = -cpu_seconds();
    cost->arithmetic = 0;
    return true;
}

static void generate(const Job *job, const sinew_language_info *info, sinew_session *session,
                     Region *region, Cost *cost)
{
    bool sees = job->swept == PICTURES || job->swept == PIXELS;
    size_t count = job->sizes.of[sees ? PICTURES : job->swept == DEPTH ? DEPTH : PROMPT];
    int32_t *tokens = region_allocate(region, count, sizeof *tokens, &cost->error);
    sinew_frame *frames = make_frames(job, sees ? count : 0, region, &cost->error);
    if (!frames)
        return;

    for (size_t i = 0; i < count; i++)
        tokens[i] = sees ? info->picture_token : (int32_t)(i % 100);
    sinew_request request = {.size = sizeof request,
                             .tokens = tokens,
                             .token_count = count,
                             .pictures = frames,
                             .picture_count = sees ? count : 0,
                             .max_picture_tokens = job->swept == PICTURES ? info->view_tokens : 0,
                             .forced_tokens = (const int32_t[NEW_TOKENS + 1]){0},
                             .forced_token_count = job->swept == DEPTH ? NEW_TOKENS + 1 : 1,
                             .on_progress = job->swept == DEPTH ? restart_after_prompt : NULL,
                             .context = cost};
    const sinew_answer *answer;
    cost->seconds = -cpu_seconds();
    sinew_generate(session, &request, &answer, &cost->error);
}

/* Only two policies have no weights for each camera, and so take any number. */
static bool applies(Size size, const sinew_model_info *info)
{
    if (size == CAMERAS)
        return strcmp(info->architecture, "act") == 0 || strcmp(info->architecture, "smolvla") == 0;
    if (info->language)
        return size == PIXELS || size == PICTURES ? info->language->view_tokens > 0 : size != WORDS;
    return size == PIXELS ? info->camera_count > 0 : size == WORDS && info->needs_task;
}

/* It runs in a process of its own, whose end frees everything. */
static void measure(const Job *job, Cost *cost)
{
    sinew_model *model;
    sinew_load_options load = {.size = sizeof load, .threads = 1, .device = SINEW_DEVICE_CPU};
    if (sinew_model_load(job->model, &load, &model, &cost->error) != SINEW_OK)
        return;

    const sinew_model_info *info = sinew_model_describe(model);
    sinew_frame frame = frame_of(job->sizes.of[PIXELS]);
    Diagnostics diagnostics = {.on_timing = count_arithmetic};
    sinew_session_options options = {.size = sizeof options,
                                     .threads = 1,
                                     .max_frame_width = frame.width,
                                     .max_frame_height = frame.height,
                                     .context_length =
                                         job->swept == CONTEXT ? job->sizes.of[CONTEXT] : 0,
                                     .observer_context = cost,
                                     .diagnostics = &diagnostics};

    write_whole_file("/proc/self/clear_refs", "5", 1); /* forgets the peak so far */
    double loaded = status_megabytes("VmRSS:");
    sinew_session *session;
    Region region = {0};
    if (sinew_session_create(model, &options, &session, &cost->error) != SINEW_OK)
        return;
    if (info->language)
        generate(job, info->language, session, &region, cost);
    else
        predict(job, info, session, &region, cost);
    cost->seconds += cpu_seconds();
    cost->megabytes = status_megabytes("VmHWM:") - loaded;
}

/* A folder of links, so that its configs can be replaced. */
static Path with_cameras(const Job *job)
{
    Path folder = temporary_folder();
    char source[PATH_MAX];
    DIR *listing = realpath(job->model, source) ? opendir(source) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' &&
            symlink(path_format("%s/%s", source, entry->d_name).text,
                    path_format("%s/%s", folder.text, entry->d_name).text) != 0)
            perror(entry->d_name);
    if (listing)
        closedir(listing);

    sinew_frame frame = frame_of(job->sizes.of[PIXELS]);
    declare_cameras(folder.text, job->sizes.of[CAMERAS], frame.width, frame.height);
    return folder;
}

static Cost cost_of(Job job)
{
    Path folder = job.swept == CAMERAS ? with_cameras(&job) : (Path){""};
    job.model = job.swept == CAMERAS ? folder.text : job.model;

    Cost cost = {0};
    Cost *shared =
        mmap(NULL, sizeof cost, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = shared == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        measure(&job, shared);
        _exit(EXIT_SUCCESS);
    }

    int status;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        cost = *shared;
    else
        error_set(&cost.error, SINEW_UNSUPPORTED, "its process failed");
    munmap(shared, sizeof cost);
    if (job.swept == CAMERAS)
        remove_folder(folder.text);
    return cost;
}

/* Time may grow like the arithmetic or like the input, but memory only like the input. */
static bool sweep(Job job)
{
    size_t usual = job.sizes.of[job.swept];
    Cost one = cost_of(job);
    job.sizes.of[job.swept] *= FACTOR;
    Cost ten = cost_of(job);
    printf("| %s | %s | %zu, %zu | ", base_name(job.model), SIZE_NAMES[job.swept], usual,
           usual * FACTOR);
    if (failed(&one.error) || failed(&ten.error)) {
        printf("%s | | | refused |\n", failed(&one.error) ? one.error.message : ten.error.message);
        return false;
    }

    double input = job.swept == CONTEXT ? 1 : FACTOR;
    double arithmetic = ten.arithmetic / one.arithmetic;
    double time = ten.seconds / one.seconds;
    double memory = ten.megabytes / one.megabytes;
    bool holds = time <= SLACK * fmax(arithmetic, input) && memory <= SLACK * input;
    printf("%.1fx | %.3f, %.3f (%.1fx) | %.0f, %.0f (%.1fx) | %s |\n", arithmetic, one.seconds,
           ten.seconds, time, one.megabytes, ten.megabytes, memory, holds ? "yes" : "no");
    fflush(stdout);
    return holds;
}

static bool sweep_all(const char *path, Sizes sizes)
{
    Error error = {0};
    sinew_model *model;
    if (sinew_model_load(path, NULL, &model, &error) != SINEW_OK) {
        fprintf(stderr, "bench_scaling: %s\n", error.message);
        return false;
    }

    bool is_swept[SIZE_COUNT];
    for (Size size = 0; size < SIZE_COUNT; size++)
        is_swept[size] = applies(size, sinew_model_describe(model));
    sinew_model_free(model);

    bool holds = true;
    for (Size size = 0; size < SIZE_COUNT; size++)
        holds = (!is_swept[size] || sweep((Job){path, size, sizes})) && holds;
    return holds;
}

int main(int count, char **arguments)
{
    bool is_small = count > 1 && strcmp(arguments[1], "--small") == 0;
    if (count < 2 + is_small) {
        fputs("usage: bench_scaling [--small] MODEL...\n", stderr);
        return 2;
    }

    puts("| Model | Grows | From, to | Arithmetic | CPU s | Peak MB beyond the model | Holds |\n"
         "|---|---|--:|--:|--:|--:|---|");
    bool holds = true;
    for (int i = 1 + is_small; i < count; i++)
        holds = sweep_all(arguments[i], is_small ? SMALL : USUAL) && holds;
    return !holds;
}
