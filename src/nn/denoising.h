/* The steps of diffusers' DDPM and DDIM schedulers. With the network's output y, each is
 *
 *     clean = clip(a x + b y), or clip(y) if the network predicts it
 *     x     = c clean + d x + e y + spread noise
 *
 * The factors are inputs, so one stage serves every step and the graph does not grow with them. */
#ifndef SINEW_NN_DENOISING_H
#define SINEW_NN_DENOISING_H

#include "graph/graph.h"

typedef enum {
    BETAS_COSINE,
    BETAS_LINEAR,
    BETAS_SCALED_LINEAR,
    BETAS_SIGMOID,
    BETAS_LAPLACE
} BetaSchedule;

typedef struct {
    bool draws_noise;    /* DDPM, and not DDIM */
    bool predicts_clean; /* and not the noise */
    bool clips;
    float clip_range;

    BetaSchedule schedule;
    double beta_start, beta_end;
    size_t training_steps, steps; /* the second is no greater */
} DenoisingConfig;

typedef enum {
    CLEAN_PER_SAMPLE,
    CLEAN_PER_OUTPUT,
    NEXT_PER_CLEAN,
    NEXT_PER_SAMPLE,
    NEXT_PER_OUTPUT,
    FACTOR_COUNT
} Factor;

typedef struct {
    size_t time; /* among the training steps */
    float factors[FACTOR_COUNT];
    float spread;
} DenoisingStep;

/* The share of the signal's variance that one of the training steps takes away. */
double beta_at(const DenoisingConfig *c, size_t time);

/* Fills `steps` in the order that they run. Returns whether every factor is finite. */
bool plan_denoising(const DenoisingConfig *c, DenoisingStep *steps);

/* Each factor is a row of equal values. The spread is already in the noise, which DDIM ignores. */
Value denoise(Graph *g, const DenoisingConfig *c, Value sample, Value output,
              const Value factors[FACTOR_COUNT], Value noise);

#endif
