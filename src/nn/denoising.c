#include "nn/denoising.h"

#include <math.h>

#include "base/elementary.h"

#define MOST_BETA 0.999

/* The share of the signal's variance that is left at a time from 0 to 1. */
static double signal_left(BetaSchedule schedule, double time)
{
    if (schedule == BETAS_COSINE) {
        const double offset = 0.008;
        double cosine = sine_cosine((time + offset) / (1 + offset) * PI / 2).cosine;
        return cosine * cosine;
    }

    double nearness = 1 - 2 * fabs(0.5 - time) + 1e-6;
    double ratio = time <= 0.5 ? 1 / sqrt(nearness) : sqrt(nearness);
    return sqrt(ratio / (1 + ratio));
}

double beta_at(const DenoisingConfig *c, size_t time)
{
    double count = (double)c->training_steps;
    double progress = count > 1 ? (double)time / (count - 1) : 0;
    if (c->schedule == BETAS_LINEAR)
        return c->beta_start + (c->beta_end - c->beta_start) * progress;
    if (c->schedule == BETAS_SIGMOID)
        return c->beta_start + (c->beta_end - c->beta_start) / (1 + exponential(6 - 12 * progress));
    if (c->schedule == BETAS_SCALED_LINEAR) {
        double root = sqrt(c->beta_start) + (sqrt(c->beta_end) - sqrt(c->beta_start)) * progress;
        return root * root;
    }

    double kept = signal_left(c->schedule, (double)(time + 1) / count) /
                  signal_left(c->schedule, (double)time / count);
    return fmin(1 - kept, MOST_BETA);
}

/* From the signal's shares at this step's time and at the next step's. Upstream subtracts them from
 * 1 in f32, which shows in the last steps, where they are near it. */
static DenoisingStep plan_step(const DenoisingConfig *c, size_t time, float now, float next)
{
    float noise_now = 1 - now;
    float noise_next = 1 - next;
    DenoisingStep step = {.time = time};
    float *factors = step.factors;
    if (!c->predicts_clean) {
        factors[CLEAN_PER_SAMPLE] = 1 / sqrtf(now);
        factors[CLEAN_PER_OUTPUT] = -sqrtf(noise_now) / sqrtf(now);
    }

    if (c->draws_noise) {
        float beta = 1 - now / next;
        factors[NEXT_PER_CLEAN] = sqrtf(next) * beta / noise_now;
        factors[NEXT_PER_SAMPLE] = sqrtf(now / next) * noise_next / noise_now;
        step.spread = sqrtf(noise_next / noise_now * beta);
    } else if (c->predicts_clean) {
        factors[NEXT_PER_CLEAN] = sqrtf(next);
        factors[NEXT_PER_SAMPLE] = sqrtf(noise_next / noise_now);
        factors[NEXT_PER_OUTPUT] = -factors[NEXT_PER_SAMPLE] * sqrtf(now);
    } else {
        factors[NEXT_PER_CLEAN] = sqrtf(next);
        factors[NEXT_PER_OUTPUT] = sqrtf(noise_next);
    }
    return step;
}

bool plan_denoising(const DenoisingConfig *c, DenoisingStep *steps)
{
    size_t stride = c->training_steps / c->steps;
    double signal = 1;
    float next = 1;
    float total = 0;
    for (size_t time = 0; time <= (c->steps - 1) * stride; time++) {
        signal *= 1 - (float)beta_at(c, time);
        if (time % stride != 0)
            continue;

        DenoisingStep *step = &steps[c->steps - 1 - time / stride];
        *step = plan_step(c, time, (float)signal, next);
        next = (float)signal;
        total += step->spread;
        for (size_t i = 0; i < FACTOR_COUNT; i++)
            total += step->factors[i];
    }
    return isfinite(total);
}

Value denoise(Graph *g, const DenoisingConfig *c, Value sample, Value output,
              const Value factors[FACTOR_COUNT], Value noise)
{
    Value rest = multiply(g, sample, factors[NEXT_PER_SAMPLE]);
    rest = add(g, rest, c->draws_noise ? noise : multiply(g, output, factors[NEXT_PER_OUTPUT]));

    Value clean = output;
    if (!c->predicts_clean) {
        Value of_sample = multiply(g, sample, factors[CLEAN_PER_SAMPLE]);
        clean = add(g, multiply(g, output, factors[CLEAN_PER_OUTPUT]), of_sample);
    }
    if (c->clips)
        clean = clip(g, clean, -c->clip_range, c->clip_range);
    return add(g, multiply(g, clean, factors[NEXT_PER_CLEAN]), rest);
}
