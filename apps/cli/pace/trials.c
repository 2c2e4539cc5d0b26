#include "cli/pace/trials.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/processors.h"
#include "base/sizes.h"
#include "cli/bench/measures.h"
#include "cli/inputs.h"
#include "cli/settings.h"
#include "server/cameras.h"

#define ENOUGH_SECONDS 1.5 /* of timed predictions, for one setup */
#define LONG_SECONDS 3.0   /* beside which a cold start is nothing */
#define COSTLY_SECONDS 5.0 /* to load and to predict once */

enum {
    MOST_RUNS = 9,
    LOADING_LEVERS = ONLY(LEVER_ISA) | ONLY(LEVER_ACTIONS) | ONLY(LEVER_I16) | ONLY(LEVER_NPU) |
                     ONLY(LEVER_I8) | ONLY(LEVER_STEPS)
};

/* In a control loop, the history is new to each prediction, which has to encode all of it. So such
 * a policy is given a chunk's ticks, of which the last predicts, and those that it sees count. */
static bool time_once(const Context *context, sinew_session *session,
                      const sinew_observation *observation, bool is_first, float *chunk,
                      double *seconds)
{
    const sinew_model_info *info = context->info;
    double start = clock_seconds();
    if (info->observation_steps == 1) {
        predict_chunk(context, session, observation, chunk);
    } else {
        size_t ticks = is_first ? 1 : info->action_steps;
        for (; ticks > 0 && !failed(context->error); ticks--) {
            start = ticks == info->observation_steps ? clock_seconds() : start;
            sinew_next_action(session, observation, chunk, info->action_size, context->error);
        }
    }
    *seconds = clock_seconds() - start;
    return !failed(context->error);
}

static bool time_session(const Context *context, sinew_session *session,
                         const sinew_observation *observation, Latency *latency)
{
    double seconds[MOST_RUNS];
    float *chunk = allocate_chunk(context);
    if (!chunk || !time_once(context, session, observation, true, chunk, &seconds[0]))
        return false;

    size_t runs = seconds[0] > LONG_SECONDS && context->info->observation_steps == 1;
    for (double spent = runs ? seconds[0] : 0; runs < MOST_RUNS && spent < ENOUGH_SECONDS; runs++) {
        if (!time_once(context, session, observation, false, chunk, &seconds[runs]))
            return false;
        spent += seconds[runs];
    }

    latency->runs = runs;
    latency->median = sort_for_median(seconds, runs);
    latency->slowest = seconds[runs - 1];
    return true;
}

static bool shrink_frames(const Context *context, sinew_observation *observation)
{
    sinew_frame *frames =
        region_allocate(context->region, observation->frame_count, sizeof *frames, context->error);
    for (size_t i = 0; frames && i < observation->frame_count; i++) {
        const sinew_frame *whole = &observation->frames[i];
        frames[i] =
            made_up_frame(context, divide_up(whole->width, 2), divide_up(whole->height, 2), i);
        frames[i].camera = whole->camera;
    }
    observation->frames = frames;
    return !failed(context->error);
}

static bool time_setup(const Context *context, Setup setup, Latency *latency)
{
    sinew_observation observation;
    if (!made_up_observation(context, &observation) ||
        (pulls(setup, LEVER_FRAMES) && !shrink_frames(context, &observation)))
        return false;
    observation.frame_count -= pulls(setup, LEVER_CAMERAS);

    sinew_session *session;
    sinew_session_options options = session_options(context, &observation);
    if (sinew_session_create(context->model, &options, &session, context->error) != SINEW_OK)
        return false;

    bool is_timed = time_session(context, session, &observation, latency);
    sinew_session_free(session);
    return is_timed;
}

static Arguments arguments_for(const Trials *trials, Setup setup)
{
    Arguments arguments = *trials->command->arguments;
    sinew_load_options *load = &arguments.load;
    arguments.allow_missing_cameras = pulls(setup, LEVER_CAMERAS);
    if (pulls(setup, LEVER_THREADS))
        load->threads = trials->processors;
    if (pulls(setup, LEVER_ISA))
        load->isa = SINEW_ISA_BEST;
    if (pulls(setup, LEVER_ACTIONS))
        load->action_rows = 0;
    if (pulls(setup, LEVER_STEPS))
        load->solver_steps = setup.solver_steps;
    if (pulls(setup, LEVER_NPU))
        load->device = SINEW_DEVICE_HEXAGON;
    else if (!trials->on_npu)
        load->device = SINEW_DEVICE_CPU;

    if (pulls(setup, LEVER_I8))
        load->precision = SINEW_PRECISION_I8;
    else if (pulls(setup, LEVER_I16) ||
             (pulls(setup, LEVER_NPU) && load->precision == SINEW_PRECISION_F32))
        load->precision = SINEW_PRECISION_I16;
    return arguments;
}

static bool load_for(Trials *trials, Setup setup)
{
    Setup wanted = {setup.levers & LOADING_LEVERS,
                    pulls(setup, LEVER_STEPS) ? setup.solver_steps : 0};
    trials->arguments = arguments_for(trials, setup);
    if (trials->context.model && wanted.levers == trials->loaded.levers &&
        wanted.solver_steps == trials->loaded.solver_steps)
        return true;

    release_model(trials->command);
    trials_end(trials);
    trials->loaded = wanted;
    return load_model(&trials->context, &trials->model);
}

static bool load_and_time(Trials *trials, Setup setup, double *seconds)
{
    if (!load_for(trials, setup))
        return false;

    const sinew_npu_info *npu = trials->context.info->npu;
    if (pulls(setup, LEVER_NPU) && (!npu || npu->emulator)) {
        *seconds = NAN;
        return npu;
    }

    Latency latency;
    if (!time_setup(&trials->context, setup, &latency))
        return false;
    *seconds = latency.median;
    return true;
}

/* Only a trial shows that a machine has no NPU, or a policy takes no other frames or steps. */
static bool try_setup(void *context, Setup setup, double *seconds)
{
    Trials *trials = context;
    trials->refusal = (Error){0};
    if (load_and_time(trials, setup, seconds))
        return true;

    sinew_status status = trials->refusal.status;
    if (setup.levers != ONLY(LEVER_NPU) && status != SINEW_BAD_INPUT && status != SINEW_UNSUPPORTED)
        fprintf(stderr, "sinew: warning: a lever could not be tried: %s\n",
                trials->refusal.message);
    return false;
}

/* Where `auto` has looked for an NPU and not taken it, it is worth a trial only if it was right. */
static bool may_try_npu(const Context *context)
{
    const sinew_load_options *load = &context->arguments->load;
    return load->device == SINEW_DEVICE_CPU || load->precision == SINEW_PRECISION_F32 ||
           context->info->npu_passed_test;
}

static unsigned levers_for(const Trials *trials, size_t threads)
{
    const Context *context = trials->command;
    const sinew_model_info *info = context->info;
    size_t cameras = needed_cameras(info);
    const bool applies[LEVER_COUNT] = {
        [LEVER_THREADS] = !info->npu && threads != trials->processors,
        [LEVER_ISA] = !info->npu && context->arguments->load.isa == SINEW_ISA_PORTABLE,
        [LEVER_ACTIONS] = info->chunk_size / 2 < info->trained_chunk_size / 2,
        [LEVER_ENSEMBLE] = info->ensembles && info->trained_chunk_size / 2 > 1,
        [LEVER_I16] = strcmp(info->precision, "f32") == 0,
        [LEVER_NPU] = !info->npu && may_try_npu(context),
        [LEVER_I8] = strcmp(info->precision, "i8") != 0,
        [LEVER_STEPS] = info->solver_steps > 1,
        [LEVER_CAMERAS] = cameras > 1 && !info->needs_every_camera,
        [LEVER_FRAMES] = cameras > 0 && !info->resizes_frames};

    unsigned levers = 0;
    for (Lever lever = 0; lever < LEVER_COUNT; lever++)
        levers |= applies[lever] ? ONLY(lever) : 0;
    return levers;
}

bool trials_begin(Trials *trials, const Context *context, size_t threads, Question *question,
                  Latency *latency)
{
    const sinew_model_info *info = context->info;
    *trials = (Trials){.command = context,
                       .processors = usable_processors(""),
                       .on_npu = info->npu,
                       .context = *context};
    trials->context.arguments = &trials->arguments;
    trials->context.error = &trials->refusal;
    if (!time_setup(context, (Setup){0}, latency))
        return false;

    *question = (Question){.fps = context->arguments->fps,
                           .rows = info->chunk_size,
                           .trained_rows = info->trained_chunk_size,
                           .solver_steps = info->solver_steps,
                           .ensembles = info->ensembles,
                           .levers = levers_for(trials, threads),
                           .is_costly = context->load_seconds + latency->median > COSTLY_SECONDS,
                           .measure = try_setup,
                           .context = trials};
    return true;
}

void trials_end(Trials *trials)
{
    sinew_model_free(trials->model);
    trials->model = NULL;
    trials->context.model = NULL;
}
