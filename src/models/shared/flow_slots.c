#include "models/shared/flow_slots.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"

FlowSlots declare_flow_slots(Graph *graph, FlowConfig flow, size_t rows, size_t width)
{
    FlowSlots slots = {.flow = flow, .rows = rows, .width = width};
    slots.noise = slot_declare(graph, "noise", width);
    if (flow.has_ramp) {
        slots.paces = slot_declare(graph, "paces", width);
    } else {
        slots.earlier = slot_declare(graph, "earlier actions", width);
        slots.gains = slot_declare(graph, "gains", flow.steps * width);
    }
    slots.actions = slot_declare(graph, "actions", width);
    return slots;
}

FlowInput read_flow_slots(Graph *graph, const FlowSlots *slots)
{
    FlowInput input = {.noise = slot_read(graph, slots->noise)};
    if (slots->flow.has_ramp) {
        input.paces = slot_read(graph, slots->paces);
    } else {
        input.earlier = slot_read(graph, slots->earlier);
        input.gains = slot_read(graph, slots->gains);
    }
    return input;
}

void limit_flow_slots(const FlowSlots *slots, SlotLimits *limits)
{
    Grid chunk = sequence(slots->rows);
    limits->of[slots->noise.index] = limits->of[slots->actions.index] = chunk;
    if (slots->flow.has_ramp)
        limits->of[slots->paces.index] = chunk;
    else
        limits->of[slots->earlier.index] = limits->of[slots->gains.index] = chunk;
}

/* From 0 just before the delay to 1 at the horizon. */
static double share_past_delay(const Overlap *overlap, size_t row)
{
    if (row < overlap->delay)
        return 0;
    return fmin(1, (double)(row + 1 - overlap->delay) /
                       (double)(overlap->guidance.horizon + 1 - overlap->delay));
}

static double row_weight(const Overlap *overlap, size_t row)
{
    double left = 1 - share_past_delay(overlap, row);
    switch (overlap->guidance.schedule) {
    case SINEW_SCHEDULE_EXPONENTIAL:
        return left * (exponential(left) - 1) / (exponential(1) - 1);
    case SINEW_SCHEDULE_ZEROS:
        return row < overlap->delay;
    case SINEW_SCHEDULE_ONES:
        return row < overlap->guidance.horizon;
    default:
        return left;
    }
}

/* It is the same whichever way time runs. */
static double step_gain(const Overlap *overlap, size_t step, size_t steps)
{
    double t = (double)step / (double)steps;
    double weight = overlap->guidance.max_weight;
    if (step > 0)
        weight = fmin(weight, (t * t + (1 - t) * (1 - t)) / (t * (1 - t)));
    return weight / (double)steps;
}

static double row_pace(const Overlap *overlap, size_t row, double rate)
{
    const double least_divisor = 1e-8;
    if (row >= overlap->guidance.horizon)
        return 1;
    return (1 - exponential(-rate * share_past_delay(overlap, row))) /
           fmax(1 - exponential(-rate), least_divisor);
}

static void fill_with(float *values, size_t count, double value)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)value;
}

/* Upstream pads the earlier rows with zeros, and treats those columns like the rest. */
static void copy_earlier_rows(const FlowSlots *slots, const Overlap *overlap, float *values)
{
    for (size_t row = 0; row < smaller(overlap->guidance.horizon, slots->rows); row++) {
        fill_with(values + row * slots->width, slots->width, 0);
        memcpy(values + row * slots->width, overlap->actions + row * overlap->width,
               overlap->width * sizeof(float));
    }
}

static void fill_ramp(Runner *runner, const FlowSlots *slots, const Overlap *overlap, float *noise)
{
    copy_earlier_rows(slots, overlap, noise);
    float *paces = runner_fill(runner, slots->paces, sequence(slots->rows));
    for (size_t row = 0; paces && row < slots->rows; row++)
        fill_with(paces + row * slots->width, slots->width,
                  row_pace(overlap, row, slots->flow.ramp_rate));
}

static void fill_guidance(Runner *runner, const FlowSlots *slots, const Overlap *overlap)
{
    float *earlier = runner_fill(runner, slots->earlier, sequence(slots->rows));
    float *gains = runner_fill(runner, slots->gains, sequence(slots->rows));
    if (!earlier || !gains)
        return;

    fill_with(earlier, slots->rows * slots->width, 0);
    copy_earlier_rows(slots, overlap, earlier);
    for (size_t row = 0; row < slots->rows; row++) {
        double weight = row_weight(overlap, row);
        for (size_t step = 0; step < slots->flow.steps; step++, gains += slots->width)
            fill_with(gains, slots->width, weight * step_gain(overlap, step, slots->flow.steps));
    }
}

void fill_flow_slots(Runner *runner, const FlowSlots *slots, const PolicyInput *input)
{
    float *noise = runner_fill(runner, slots->noise, sequence(slots->rows));
    if (!noise)
        return;

    memcpy(noise, input->noise, slots->rows * slots->width * sizeof(float));
    if (slots->flow.has_ramp)
        fill_ramp(runner, slots, &input->overlap, noise);
    else
        fill_guidance(runner, slots, &input->overlap);
}
