#include "models/policies/diffusion/config.h"

#include "base/file.h"

enum {
    MAX_ENCODERS = MAX_STAGES - 1,
    MAX_OBSERVATION_STEPS = 64,
    MAX_TRAINING_STEPS = 10000,
    MAX_SIDE = 8192,
    MAX_KEYPOINTS = 2048,
    MAX_STEP_WIDTH = 4096
};

const char *const DIFFUSION_OPTIONS[] = {
    "horizon", "vision_backbone", "resize_shape", "crop_ratio", "crop_shape", "use_group_norm",
    "spatial_softmax_num_keypoints", "use_separate_rgb_encoder_per_camera", "down_dims",
    "kernel_size", "n_groups", "diffusion_step_embed_dim", "use_film_scale_modulation",
    "noise_scheduler_type", "num_train_timesteps", "beta_schedule", "beta_start", "beta_end",
    "prediction_type", "clip_sample", "clip_sample_range", "num_inference_steps",
    /* Only for training, or for PyTorch's own execution. */
    "drop_n_last_frames", "crop_is_random", "pretrained_backbone_weights", "gradient_checkpointing",
    "do_mask_loss_for_padding", "compile_model", "compile_mode", NULL};

/* After a resize, LeRobot works out the crop from the ratio, whatever crop_shape says. */
static void read_framing(DiffusionConfig *c, Json config, Grid declared)
{
    Json crop = json_field(config, "crop_shape");
    Json ratio = json_field(config, "crop_ratio");
    double share = json_number(ratio, 1);
    c->resize = read_sides(json_field(config, "resize_shape"), MAX_SIDE);
    if (!(share > 0 && share <= 1)) {
        json_refuse(ratio, SINEW_BAD_FILE, "it must be above 0 and at most 1");
    } else if (c->resize.height > 0) {
        c->crop = (Grid){(size_t)((double)c->resize.height * share),
                         (size_t)((double)c->resize.width * share)};
        if (grid_rows(c->crop) == 0)
            json_refuse(ratio, SINEW_BAD_FILE, "it leaves no pixel of resize_shape");
    } else {
        c->crop = read_sides(crop, MAX_SIDE);
        if (c->crop.height > declared.height || c->crop.width > declared.width)
            json_refuse(crop, SINEW_BAD_FILE, "it must fit within the cameras' shape");
    }
}

static void read_encoders(DiffusionConfig *c, Json config, const Features *features)
{
    Grid declared = features->cameras[0].frame;
    for (const Camera *camera = features->cameras;
         camera < features->cameras + features->camera_count; camera++)
        if (camera->frame.height != declared.height || camera->frame.width != declared.width)
            error_set(config.error, SINEW_BAD_FILE,
                      "%s: Diffusion Policy's cameras must have one shape, but %s differs from %s",
                      config.file, camera->name, features->cameras[0].name);
    read_framing(c, config, declared);

    c->backbone = read_resnet(json_field(config, "vision_backbone"));
    c->backbone.has_numbered_parts = true;
    c->backbone.has_group_norm = json_flag(json_field(config, "use_group_norm"), false);
    c->map = resnet_grid(&c->backbone, c->crop.height > 0 ? c->crop : declared);
    c->keypoints =
        read_count(json_field(config, "spatial_softmax_num_keypoints"), 32, MAX_KEYPOINTS);

    Json separate = json_field(config, "use_separate_rgb_encoder_per_camera");
    c->shares_encoder = !json_flag(separate, true);
    if (!c->shares_encoder && features->camera_count > MAX_ENCODERS)
        json_refuse(separate, SINEW_UNSUPPORTED,
                    path_format("sinew runs at most %d separate encoders", MAX_ENCODERS).text);
}

static UnetConfig read_unet(Json config)
{
    Json widths = json_field(config, "down_dims");
    Json horizon = json_field(config, "horizon");
    Json kernel = json_field(config, "kernel_size");
    Json groups = json_field(config, "n_groups");
    UnetConfig unet = {.widths = {512, 1024, 2048},
                       .levels = widths.value ? json_length(widths) : 3,
                       .rows = read_count(horizon, 64, MAX_CHUNK_SIZE),
                       .kernel_size = json_size(kernel, 5),
                       .groups = json_size(groups, 8),
                       .modulates_scale =
                           json_flag(json_field(config, "use_film_scale_modulation"), true)};
    if (unet.levels == 0 || unet.levels > MAX_UNET_LEVELS) {
        json_refuse(widths, SINEW_BAD_FILE, "it must list 1 to 12 widths");
        return unet;
    }

    for (size_t level = 0; level < unet.levels; level++) {
        if (widths.value)
            unet.widths[level] = json_size(json_item(widths, level), 1);
        if (unet.widths[level] % unet.groups != 0)
            json_refuse(groups, SINEW_BAD_FILE, "it must divide each of down_dims");
    }
    if (unet.widths[0] % LAST_NORM_GROUPS != 0)
        json_refuse(widths, SINEW_BAD_FILE, "the first must be a multiple of 8");
    if (unet.rows % ((size_t)1 << unet.levels) != 0)
        json_refuse(horizon, SINEW_BAD_FILE, "it must halve once for each of down_dims");
    if (unet.kernel_size % 2 == 0)
        json_refuse(kernel, SINEW_UNSUPPORTED, "it must be odd, as LeRobot cannot run an even one");
    return unet;
}

static double read_beta(Json beta, double fallback)
{
    double value = json_number(beta, fallback);
    if (!(value > 0 && value < 1))
        json_refuse(beta, SINEW_BAD_FILE, "it must lie between 0 and 1");
    return value;
}

static DenoisingConfig read_scheduler(Json config)
{
    static const char *const schedulers[] = {"DDPM", "DDIM", NULL};
    static const char *const predictions[] = {"epsilon", "sample", NULL};
    static const char *const schedules[] = {[BETAS_COSINE] = "squaredcos_cap_v2",
                                            [BETAS_LINEAR] = "linear",
                                            [BETAS_SCALED_LINEAR] = "scaled_linear",
                                            [BETAS_SIGMOID] = "sigmoid",
                                            [BETAS_LAPLACE] = "laplace",
                                            NULL};

    Json schedule = json_field(config, "beta_schedule");
    DenoisingConfig c = {0};
    c.draws_noise = read_choice(json_field(config, "noise_scheduler_type"), schedulers,
                                "it must be DDPM or DDIM") == 0;
    c.predicts_clean = read_choice(json_field(config, "prediction_type"), predictions,
                                   "it must be epsilon or sample") == 1;
    c.schedule = (BetaSchedule)read_choice(
        schedule, schedules,
        "it must be squaredcos_cap_v2, linear, scaled_linear, sigmoid or laplace");
    if (!c.draws_noise && (c.schedule == BETAS_SIGMOID || c.schedule == BETAS_LAPLACE))
        json_refuse(schedule, SINEW_UNSUPPORTED, "diffusers has it only for DDPM");

    if (c.schedule != BETAS_COSINE && c.schedule != BETAS_LAPLACE) {
        c.beta_start = read_beta(json_field(config, "beta_start"), 0.0001);
        c.beta_end = read_beta(json_field(config, "beta_end"), 0.02);
    }
    c.training_steps =
        read_count(json_field(config, "num_train_timesteps"), 100, MAX_TRAINING_STEPS);
    c.clips = json_flag(json_field(config, "clip_sample"), true);
    if (c.clips)
        c.clip_range = read_positive(json_field(config, "clip_sample_range"), 1);
    return c;
}

/* The horizon starts at the oldest observation, and the chunk at the newest. */
static void read_timeline(Json config, size_t horizon, Features *features)
{
    features->observation_steps =
        read_count(json_field(config, "n_obs_steps"), 2, smaller(horizon, MAX_OBSERVATION_STEPS));
    size_t wanted = json_size(json_field(config, "n_action_steps"), 32);
    features->chunk_size = smaller(wanted, horizon - features->observation_steps + 1);
    features->action_steps = features->chunk_size;
}

DiffusionConfig read_diffusion_config(const PolicySource *source, Features *features)
{
    Json config = source->config;
    if (features->state_size == 0 || features->camera_count + features->environment_size == 0)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: Diffusion Policy needs a state, and a camera or an environment state",
                  config.file);

    DiffusionConfig c = {0};
    c.unet = read_unet(config);
    read_timeline(config, c.unet.rows, features);
    if (features->camera_count > 0)
        read_encoders(&c, config, features);

    Json width = json_field(config, "diffusion_step_embed_dim");
    c.step_width = read_count(width, 128, MAX_STEP_WIDTH);
    if (c.step_width % 2 != 0 || c.step_width < 4)
        json_refuse(width, SINEW_BAD_FILE, "it must be even, and at least 4");

    c.denoising = read_scheduler(config);
    size_t most = c.denoising.training_steps;
    c.trained_steps = read_count(json_field(config, "num_inference_steps"), most, most);
    c.denoising.steps = source->solver_steps ? source->solver_steps : c.trained_steps;
    if (c.denoising.steps > most)
        error_set(config.error, SINEW_BAD_INPUT,
                  "--steps (solver_steps) is %zu, but this policy's num_train_timesteps is %zu",
                  c.denoising.steps, most);
    return c;
}
