#include "cli/check/levers.h"

#include <string.h>

#include "base/elementary.h"
#include "base/sizes.h"
#include "cli/inputs.h"

bool pulls_levers(const Context *context)
{
    const sinew_load_options *load = &context->arguments->load;
    return !context->info->language && (load->solver_steps > 0 || load->action_rows > 0 ||
                                        load->precision == SINEW_PRECISION_I8);
}

static const sinew_tap *actions_of(const Trace *trace)
{
    return &find_piece(trace->first, "actions")->tap;
}

/* A recording holds the network's output for each step, with a row for each of the noise's. */
static size_t recorded_steps(const sinew_model_info *info, const Trace *recording)
{
    const Piece *outputs = find_piece(recording->first, "velocity");
    outputs = outputs ? outputs : find_piece(recording->first, "denoiser");
    size_t rows = whole_noise_rows(info);
    bool tells = info->solver_steps > 0 && outputs &&
                 actions_of(recording)->rows == info->trained_chunk_size &&
                 outputs->tap.rows >= rows;
    return tells ? outputs->tap.rows / rows : info->trained_solver_steps;
}

bool check_recorded_steps(const Context *context, const Trace *recording)
{
    const Arguments *arguments = context->arguments;
    size_t steps = recorded_steps(context->info, recording);
    return arguments->load.solver_steps > 0 || steps == context->info->solver_steps ||
           fail(
               context->error, SINEW_BAD_INPUT,
               "%s was recorded with %zu solver steps, but the checkpoint has %zu; add --steps %zu",
               arguments->reference, steps, context->info->solver_steps, steps);
}

/* Noise may come for only the first rows where they do not see the rest, or for fewer steps than
 * are to run. Any will do for what it lacks. */
static bool widen_noise(const Context *context, sinew_observation *observation)
{
    const sinew_model_info *info = context->info;
    size_t given = observation->noise_size;
    size_t each = info->noise_rows * info->noise_width;
    size_t size = larger(info->noise_steps, 1) * whole_noise_rows(info) * info->noise_width;
    bool is_part = given == each || (info->noise_steps > 0 && given % each == 0 && given < size);
    if (!observation->noise || !is_part)
        return true;

    float *noise = region_allocate(context->region, size, sizeof *noise, context->error);
    if (!noise)
        return false;

    normal_noise(observation->seed, noise, size);
    memcpy(noise, observation->noise, given * sizeof *noise);
    observation->noise = noise;
    observation->noise_size = size;
    return true;
}

static const char *spelled(const Context *context, size_t count)
{
    return region_format(context->region, context->error, "%zu", count);
}

static void add_cost(Costs *costs, const char *lever, const char *value, const Trace *after)
{
    costs->items[costs->count++] = (Cost){lever, value, costs->latest, actions_of(after)};
    costs->latest = actions_of(after);
}

/* `ours` is the model's own run in f32. */
static bool compare_with_recording(const Context *context, sinew_load_options options,
                                   const Inputs *inputs, const Trace *ours, const Trace *recording,
                                   Table *table)
{
    Trace guided = {.guide = as_guide(recording)};
    if (guided.guide && !trace_in_f32(context, options, inputs, &guided))
        return false;

    compare_traces(guided.guide ? &guided : ours, recording, "f32", table);
    if (guided.guide)
        compare_free_actions(ours, recording, "f32", table);
    return true;
}

bool follow_levers(const Context *context, Inputs *inputs, Trace *theirs, Table *recorded,
                   Costs *costs)
{
    const sinew_model_info *info = context->info;
    Trace recording = *theirs;
    sinew_load_options options = context->arguments->load;
    options.solver_steps = recorded_steps(info, &recording);
    options.action_rows = 0;
    if (!widen_noise(context, &inputs->observation) ||
        !trace_in_f32(context, options, inputs, theirs))
        return false;

    const Trace *start = recording.first ? &recording : theirs;
    *costs = (Costs){.origin = start->origin,
                     .steps = options.solver_steps,
                     .first = actions_of(start),
                     .latest = actions_of(theirs)};
    if (recording.first &&
        !compare_with_recording(context, options, inputs, theirs, &recording, recorded))
        return false;

    if (options.solver_steps != info->solver_steps) {
        options.solver_steps = info->solver_steps;
        if (!trace_in_f32(context, options, inputs, theirs))
            return false;
        add_cost(costs, "steps", spelled(context, info->solver_steps), theirs);
    }

    if (info->chunk_size < info->trained_chunk_size) {
        options.action_rows = info->chunk_size;
        if (!trace_in_f32(context, options, inputs, theirs))
            return false;

        size_t bytes = info->chunk_size * info->action_size * sizeof(float);
        costs->rows_differ = memcmp((const void *)costs->latest->values,
                                    (const void *)actions_of(theirs)->values, bytes) != 0;
        add_cost(costs, "actions", spelled(context, info->chunk_size), theirs);
    }
    return !failed(context->error);
}

void finish_costs(const Context *context, const Trace *ours, Costs *costs)
{
    if (strcmp(context->info->precision, "f32") != 0)
        add_cost(costs, "precision", context->info->precision, ours);
    costs->items[costs->count++] = (Cost){"all", NULL, costs->first, actions_of(ours)};
    costs->is_finished = true;
}
