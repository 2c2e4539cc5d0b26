/* Diffusion Policy.
 *
 *     for each frame:        features = relu(linear(keypoints(ResNet(crop(resize(frame))))))
 *     for each observation:  summary  = [state, each camera's features, environment state]
 *     for each step:         x = denoise(x, U-Net(x, [step's embedding, summaries]))
 *
 * x starts as noise, of horizon x action_size. The summaries are those of the last n_obs_steps
 * observations, oldest first, and the chunk starts at the newest one's row. */
#include <string.h>

#include "models/policies/diffusion/config.h"
#include "nn/keypoints.h"
#include "nn/layers.h"
#include "nn/sinusoid.h"

enum {
    MAP_STRIDE = 32,
    STEPS_IN_ONE_CALL = 100 /* which bounds an NPU's list of commands */
};

typedef struct {
    const Features *features;
    DiffusionConfig config;
    DenoisingStep *steps;
    Grid canvas; /* the largest picture that an encoder takes */
    size_t feature_width, summary_width;

    Stage camera_stages[MAX_CAMERAS], step_stage;
    Slot pixels, new_features, summaries, order, step, factors[FACTOR_COUNT], noise, sample,
        actions;
} Diffusion;

/* An observation in the session's history. Its pictures wait until a prediction needs their
 * features, as most ticks make none. */
typedef struct {
    bool has_features;
    Grid pictures[MAX_CAMERAS];
    float values[]; /* the summary, and then a canvas for each camera */
} Moment;

static size_t canvas_start(const Diffusion *d, size_t camera)
{
    return d->summary_width + camera * grid_rows(d->canvas) * COLOURS;
}

static size_t condition_width(const Diffusion *d)
{
    return d->config.step_width + d->features->observation_steps * d->summary_width;
}

static Stage build_camera_stage(const Diffusion *d, Scope s, const char *name)
{
    Graph *g = s.graph;
    const DiffusionConfig *c = &d->config;
    Stage stage = stage_begin(g, name);
    Value pixels = tap(g, "pixels", slot_read(g, d->pixels));
    Value map = tap(g, "tower", resnet(scope(s, "backbone"), &c->backbone, pixels));

    /* A detector's bias is the same at every pixel, so the softmax cancels it. */
    ignore_parameters(s, "pool.nets.bias");
    Shape shape = SHAPE(c->keypoints, channels_of(g, map), 1, 1);
    Value detectors = parameter(s, "pool.nets.weight", shape);
    Value places = parameter(s, "pool.pos_grid", SHAPE(grid_rows(c->map), 2));
    Value x = tap(g, "keypoints", keypoints(g, map, detectors, c->keypoints, places));

    x = tap(g, "features", activate(g, MAP_RELU, linear(scope(s, "out"), x, d->feature_width)));
    slot_append(g, d->new_features, x);
    slot_append(g, d->summaries, reshape(g, x, 1));
    return stage;
}

/* A constant, with a row for each step. */
static Value embed_steps(const Diffusion *d, Scope s)
{
    Graph *g = s.graph;
    size_t count = d->config.denoising.steps;
    size_t width = d->config.step_width;
    float *times = graph_floats(g, count, 1);
    for (size_t i = 0; times && i < count; i++)
        times[i] = (float)d->steps[i].time;

    Value x = sinusoid(g, (Sinusoid){width, SINES_FIRST, true}, (Span){0, d->steps[0].time + 1});
    x = gather(g, x, constant_floats(g, times, count, 1));
    x = activate(g, MAP_MISH, linear(scope(s, "1"), x, 4 * width));
    return linear(scope(s, "3"), x, width);
}

static void build_step_stage(Diffusion *d, Scope s)
{
    Graph *g = s.graph;
    const DiffusionConfig *c = &d->config;
    d->step_stage = stage_begin(g, "denoising");

    Value embeddings = embed_steps(d, scope(s, "diffusion_step_encoder"));
    Value step = reshape(g, gather(g, embeddings, slot_read(g, d->step)), 1);
    Value condition =
        gather(g, concatenate(g, step, slot_read(g, d->summaries)), slot_read_row(g, d->order));

    Value factors[FACTOR_COUNT];
    for (size_t i = 0; i < FACTOR_COUNT; i++)
        factors[i] = slot_read_row(g, d->factors[i]);
    Value noise = slot_read(g, d->noise);
    Value x = slot_read(g, d->sample);
    Value output = tap(g, "denoiser", unet(s, &c->unet, x, condition));
    x = denoise(g, &c->denoising, x, output, factors, noise);

    Span chunk = {d->features->observation_steps - 1, d->features->needed_rows};
    slot_replace(g, d->actions, take_rows(g, x, chunk));
    slot_replace(g, d->sample, x);
}

static void declare_slots(Diffusion *d, Graph *g)
{
    size_t action_size = d->features->action_size;
    d->pixels = slot_declare(g, "frame", COLOURS);
    d->new_features = slot_declare(g, "camera features", d->feature_width);
    d->summaries = slot_declare(g, "observations", 1);
    d->order = slot_declare(g, "order of conditions", condition_width(d));
    d->step = slot_declare(g, "step", 1);
    for (size_t i = 0; i < FACTOR_COUNT; i++)
        d->factors[i] = slot_declare(g, "step's factor", action_size);
    d->noise = slot_declare(g, "step's noise", action_size);
    d->sample = slot_declare(g, "sample", action_size);
    d->actions = slot_declare(g, "actions", action_size);
}

static void prepare(void *policy, const PolicySource *source, Features *features,
                    TokenizerPlan *tokenizer)
{
    (void)tokenizer;
    Diffusion *d = policy;
    const DiffusionConfig *c = &d->config;
    Error *error = source->config.error;
    d->features = features;
    d->config = read_diffusion_config(source, features);
    d->canvas = c->crop.height > 0 ? c->crop
                                   : (Grid){c->map.height * MAP_STRIDE, c->map.width * MAP_STRIDE};
    d->feature_width = 2 * c->keypoints;
    d->summary_width = features->state_size + features->camera_count * d->feature_width +
                       features->environment_size;

    d->steps = region_allocate(source->region, c->denoising.steps, sizeof *d->steps, error);
    if (!failed(error) && !plan_denoising(&c->denoising, d->steps))
        error_set(error, SINEW_BAD_FILE,
                  "%s: beta_start and beta_end leave a step with no signal or no noise",
                  source->config.file);
}

static PolicyTraits build(void *policy, const PolicySource *source)
{
    Diffusion *d = policy;
    const DiffusionConfig *c = &d->config;
    size_t cameras = d->features->camera_count;
    Scope s = scope(source->weights, "diffusion");
    declare_slots(d, s.graph);

    for (size_t camera = 0; camera < cameras; camera++) {
        Stage *stage = &d->camera_stages[camera];
        if (!c->shares_encoder) {
            const char *name =
                region_format(source->region, source->config.error, "camera %zu", camera + 1);
            *stage = build_camera_stage(d, scope(s, "rgb_encoder.%zu", camera), name);
        } else {
            *stage = camera > 0 ? d->camera_stages[0]
                                : build_camera_stage(d, scope(s, "rgb_encoder"), "camera");
        }
    }
    build_step_stage(d, scope(s, "unet"));

    return (PolicyTraits){.noise_rows = c->unet.rows,
                          .noise_width = d->features->action_size,
                          .steps = {c->denoising.steps, c->trained_steps},
                          .resizes_frames = true,
                          .has_step_noise = c->denoising.draws_noise,
                          .moment_bytes =
                              sizeof(Moment) + canvas_start(d, cameras) * sizeof(float)};
}

static void limit(const void *policy, PolicyLimits limits, SlotLimits *slots)
{
    (void)limits;
    const Diffusion *d = policy;
    const DiffusionConfig *c = &d->config;
    size_t moments = d->features->observation_steps;

    slots->of[d->pixels.index] = d->canvas;
    slots->of[d->new_features.index] = sequence(moments * d->features->camera_count);
    slots->of[d->summaries.index] = sequence(moments * d->summary_width);
    slots->of[d->order.index] = slots->of[d->step.index] = sequence(1);
    for (size_t i = 0; i < FACTOR_COUNT; i++)
        slots->of[d->factors[i].index] = sequence(1);
    slots->of[d->noise.index] = slots->of[d->sample.index] = sequence(c->unet.rows);
    slots->of[d->actions.index] = sequence(d->features->needed_rows);

    for (size_t camera = 0; camera < d->features->camera_count; camera++)
        slots->queued[d->camera_stages[camera].index] += moments;
    slots->queued[d->step_stage.index] = smaller(c->denoising.steps, STEPS_IN_ONE_CALL);
    if (c->resize.height > 0)
        slots->host_bytes = resize_room((Extent){c->resize.width, c->resize.height});
}

static bool check_picture(const Diffusion *d, size_t camera, const Picture *picture, Error *error)
{
    const DiffusionConfig *c = &d->config;
    const Camera *declared = &d->features->cameras[camera];
    Grid map = resnet_grid(&c->backbone, (Grid){picture->height, picture->width});
    bool fits = c->crop.height > 0
                    ? picture->height >= c->crop.height && picture->width >= c->crop.width
                    : map.height == c->map.height && map.width == c->map.width;
    return fits || fail(error, SINEW_BAD_INPUT,
                        "the frame from %s is %zu x %zu, but this policy has no resize_shape and "
                        "was trained on %zu x %zu",
                        declared->name, picture->width, picture->height, declared->frame.width,
                        declared->frame.height);
}

static CameraView view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const Diffusion *d = policy;
    const DiffusionConfig *c = &d->config;
    Picture picture = input->pictures[camera];
    Resize resize = {RESIZE_TORCH_FLOATS, FILTER_BILINEAR,
                     .target = {c->resize.width, c->resize.height}};
    bool is_cropped = input->is_resized && c->crop.height > 0;
    if (is_cropped && (picture.width != c->crop.width || picture.height != c->crop.height))
        error_set(easel->error, SINEW_BAD_INPUT,
                  "the resized frame from %s is %zu x %zu, but the policy's crop is %zu x %zu",
                  d->features->cameras[camera].name, picture.width, picture.height, c->crop.width,
                  c->crop.height);
    if (c->resize.height > 0 && !is_cropped)
        picture = picture_resize(easel, &picture, resize);

    if (!failed(easel->error) && check_picture(d, camera, &picture, easel->error) &&
        c->crop.height > 0)
        picture = picture_crop_centre(&picture, (Extent){c->crop.width, c->crop.height});
    return whole_view_of(picture);
}

static void remember(const void *policy, Runner *runner, const PolicyInput *input, void *memory)
{
    const Diffusion *d = policy;
    const Features *features = d->features;
    Moment *moment = memory;
    moment->has_features = false;
    memcpy(moment->values, input->state, features->state_size * sizeof(float));
    for (size_t i = 0; i < features->environment_size; i++)
        moment->values[d->summary_width - features->environment_size + i] = input->environment[i];

    for (size_t camera = 0; camera < features->camera_count; camera++) {
        Easel easel = runner_easel(runner);
        CameraView seen = view(d, &easel, input, camera);
        if (failed(runner->error))
            return;

        float *canvas = moment->values + canvas_start(d, camera);
        picture_draw(easel.pool, &seen.picture, &seen.layout, canvas);
        moment->pictures[camera] = (Grid){seen.picture.height, seen.picture.width};
    }
}

static void queue_summary(const Diffusion *d, Runner *runner, const Moment *moment)
{
    const Features *features = d->features;
    size_t known = moment->has_features ? d->summary_width : features->state_size;
    runner_append(runner, d->summaries, moment->values, known);
    if (moment->has_features)
        return;

    for (size_t camera = 0; camera < features->camera_count; camera++) {
        Grid grid = moment->pictures[camera];
        float *pixels = runner_fill(runner, d->pixels, grid);
        if (pixels)
            memcpy(pixels, moment->values + canvas_start(d, camera),
                   grid_rows(grid) * COLOURS * sizeof(float));
        runner_queue(runner, d->camera_stages[camera]);
    }

    size_t rest = features->environment_size;
    if (rest > 0)
        runner_append(runner, d->summaries, moment->values + d->summary_width - rest, rest);
}

/* An episode's first observation stands for those before it, but is summarised only once. */
static void queue_conditions(const Diffusion *d, Runner *runner, void *const *history)
{
    size_t width = d->config.step_width;
    float *order = runner_fill(runner, d->order, sequence(1));
    for (size_t i = 0; order && i < width; i++)
        *order++ = (float)i;

    for (size_t age = 0, end = width; order && age < d->features->observation_steps; age++) {
        if (age == 0 || history[age] != history[age - 1]) {
            queue_summary(d, runner, history[age]);
            end += d->summary_width;
        }
        for (size_t i = end - d->summary_width; i < end; i++)
            *order++ = (float)i;
    }
}

static void keep_features(const Diffusion *d, const Runner *runner, void *const *history)
{
    const float *found = runner_slot(runner, d->new_features).values;
    size_t count = d->features->camera_count * d->feature_width;
    for (size_t age = 0; age < d->features->observation_steps; age++) {
        Moment *moment = history[age];
        if (moment->has_features)
            continue;

        memcpy(moment->values + d->features->state_size, found, count * sizeof(float));
        moment->has_features = true;
        found += count;
    }
}

static void fill_step(const Diffusion *d, Runner *runner, size_t index, const float *noise)
{
    const DenoisingConfig *c = &d->config.denoising;
    const DenoisingStep *step = &d->steps[index];
    size_t width = d->features->action_size;
    runner_fill_row(runner, d->step, &(float){(float)index}, 1);
    for (size_t factor = 0; factor < FACTOR_COUNT; factor++) {
        float *row = runner_fill(runner, d->factors[factor], sequence(1));
        for (size_t i = 0; row && i < width; i++)
            row[i] = step->factors[factor];
    }

    /* The last step adds none. */
    size_t count = d->config.unet.rows * width;
    float *added =
        c->draws_noise ? runner_fill(runner, d->noise, sequence(d->config.unet.rows)) : NULL;
    for (size_t i = 0; added && i < count; i++)
        added[i] = index + 1 < c->steps ? step->spread * noise[(index + 1) * count + i] : 0;
}

static void predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions)
{
    const Diffusion *d = policy;
    size_t last = d->config.denoising.steps - 1;
    queue_conditions(d, runner, input->history);
    runner_append(runner, d->sample, input->noise, d->config.unet.rows);

    for (size_t index = 0; index < last && !failed(runner->error); index++) {
        fill_step(d, runner, index, input->noise);
        runner_queue(runner, d->step_stage);
    }
    fill_step(d, runner, last, input->noise);
    if (!runner_run(runner, d->step_stage))
        return;

    keep_features(d, runner, input->history);
    read_chunk(runner, d->actions, d->features, actions);
}

const Architecture DIFFUSION_ARCHITECTURE = {.type = "diffusion",
                                             .size = sizeof(Diffusion),
                                             .default_chunk_size = MAX_CHUNK_SIZE,
                                             .reads_environment = true,
                                             .needs_every_camera = true,
                                             .options = DIFFUSION_OPTIONS,
                                             .prepare = prepare,
                                             .build = build,
                                             .limit = limit,
                                             .view = view,
                                             .remember = remember,
                                             .predict = predict};
