#include "nn/diffusion_head.h"

#include <math.h>

#include "base/elementary.h"
#include "nn/denoising.h"
#include "nn/layers.h"

#define NORM_EPSILON 1e-6f

enum {
    EXPANSION = 4
};

/* The first layer, in a part for each of its inputs. */
typedef struct {
    Value of_times; /* with a row for each, and the bias */
    Value of_condition, sample_weight;
} Entrance;

static Value embed_times(Scope s, const DiffusionHeadConfig *c)
{
    Graph *g = s.graph;
    size_t half = c->time_width / 2;
    const float *rates = parameter_copy(s, "time_preprocess.weight", SHAPE(half, 1));
    float *waves = graph_floats(g, c->steps, 2 * half);
    for (size_t time = 0; rates && waves && time < c->steps; time++) {
        for (size_t i = 0; i < half; i++) {
            SineCosine wave = sine_cosine((float)(2 * PI) * (float)time * rates[i]);
            waves[2 * half * time + i] = (float)wave.cosine;
            waves[2 * half * time + half + i] = (float)wave.sine;
        }
    }

    Value x = constant_floats(g, waves, c->steps, 2 * half);
    x = activate(g, MAP_SILU, linear(scope(s, "cond_encoder.Dense_0"), x, 2 * c->time_width));
    return linear(scope(s, "cond_encoder.Dense_1"), x, c->time_width);
}

static Entrance build_entrance(Scope s, const DiffusionHeadConfig *c, Value times, Value condition)
{
    Graph *g = s.graph;
    Span of_condition = {c->time_width, channels_of(g, condition)};
    Span of_sample = {of_condition.first + of_condition.count, c->rows * c->width};
    size_t inputs = of_sample.first + of_sample.count;

    /* A copy, because a quantised weight has only whole rows. */
    const float *values = parameter_copy(s, "weight", SHAPE(c->hidden, inputs));
    Value weight = constant_floats(g, values, c->hidden, inputs);
    times = project(g, times, slice_channels(g, weight, (Span){0, c->time_width}));
    condition = project(g, condition, slice_channels(g, weight, of_condition));
    return (Entrance){biased(s, times), condition, slice_channels(g, weight, of_sample)};
}

static Value estimate_noise(Scope s, const DiffusionHeadConfig *c, const Entrance *entrance,
                            Value sample, size_t time)
{
    Graph *g = s.graph;
    Value x = add(g, project(g, sample, entrance->sample_weight), entrance->of_condition);
    x = add(g, x, take_rows(g, entrance->of_times, (Span){time, 1}));

    for (size_t index = 0; index < c->blocks; index++) {
        Scope block = scope(s, "MLPResNetBlock_%zu", index);
        Value h = c->has_norms ? layer_norm(scope(block, "LayerNorm_0"), x, NORM_EPSILON) : x;
        h = activate(g, MAP_SILU, linear(scope(block, "Dense_0"), h, EXPANSION * c->hidden));
        x = add(g, x, linear(scope(block, "Dense_1"), h, c->hidden));
    }
    return linear(scope(s, "Dense_1"), activate(g, MAP_SILU, x), c->rows * c->width);
}

static float beta_of(const DiffusionHeadConfig *c, size_t time)
{
    return (float)beta_at(&(DenoisingConfig){.schedule = BETAS_COSINE, .training_steps = c->steps},
                          time);
}

/* The deviation of the noise in a training sample. */
static float noise_level(const DiffusionHeadConfig *c, size_t time)
{
    float signal = 1;
    for (size_t earlier = 0; earlier <= time; earlier++)
        signal *= 1 - beta_of(c, earlier);
    return sqrtf(1 - signal);
}

static Value by_column(Graph *g, const DiffusionHeadConfig *c, float real, float padding)
{
    size_t count = c->rows * c->width;
    float *row = graph_floats(g, 1, count);
    for (size_t i = 0; row && i < count; i++)
        row[i] = i % c->width < c->real_width ? real : padding;
    return constant_floats(g, row, 1, count);
}

Value diffusion_head(Scope s, const DiffusionHeadConfig *c, Value condition, Value noise)
{
    Graph *g = s.graph;
    Scope network = scope(s, "reverse_network");
    Entrance entrance = build_entrance(scope(network, "Dense_0"), c, embed_times(s, c), condition);
    Value x = take_rows(g, noise, (Span){0, 1});

    for (size_t time = c->steps; time-- > 0;) {
        float beta = beta_of(c, time);
        float level = noise_level(c, time);
        float alpha = 1 - beta;
        Value y = estimate_noise(network, c, &entrance, x, time);
        x = scale(g, add(g, scale(g, y, -(1 - alpha) / level), x), 1 / sqrtf(alpha));
        if (time == 0)
            break;

        Value added = take_rows(g, noise, (Span){c->steps - time, 1});
        x = clip(g, add(g, x, scale(g, added, sqrtf(beta))), -c->limit, c->limit);
        if (c->real_width < c->width)
            x = add(g, multiply(g, x, by_column(g, c, 1, 0)),
                    multiply(g, added, by_column(g, c, 0, level)));
    }
    return clip(g, x, -c->limit, c->limit);
}
