#include "cli/check/levers.h"

#include <string.h>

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

/* A recording holds a chunk of velocities for each step. */
static size_t recorded_steps(const sinew_model_info *info, const Trace *recording)
{
    const Piece *velocity = find_piece(recording->first, "velocity");
    size_t rows = info->trained_chunk_size;
    bool tells = info->solver_steps > 0 && velocity && actions_of(recording)->rows == rows &&
                 velocity->tap.rows >= rows;
    return tells ? velocity->tap.rows / rows : info->trained_solver_steps;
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

/* Noise may come for only the first rows where they do not see the rest, so any will do there. */
static bool widen_noise(const Context *context, sinew_observation *observation)
{
    const sinew_model_info *info = context->info;
    if (!observation->noise || observation->noise_size != info->noise_rows * info->noise_width)
        return true;

    size_t size = info->trained_chunk_size * info->noise_width;
    float *noise = region_allocate(context->region, size, sizeof *noise, context->error);
    if (!noise)
        return false;

    memcpy(noise, observation->noise, observation->noise_size * sizeof *noise);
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
    if (recording.first)
        compare_traces(theirs, &recording, "f32", recorded);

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
