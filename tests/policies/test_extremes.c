/* Black, white and saturated frames, and channels 1,000 times the size of the rest, in i16 on the
 * CPU and on the stand-in. The reference is sinew's own f32, which the parity tests hold to
 * upstream. SINEW_SWEEP=1 takes every fixture, and all of them on the stand-in. */
#include "support/subject.h"

#include <math.h>
#include <string.h>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "support/spoiling.h"
#include "support/stand_in.h"
#include "support/stored_tensors.h"
#include "support/temporary.h"
#include "support/trace.h"

#define KL_TOLERANCE 1e-4
#define OUTLIER_GAIN 1000

enum {
    COLOURS = 3,
    FORCED_TOKENS = 3,
    DEMO_SIDE = 64
};

typedef enum {
    BLACK,
    WHITE,
    RED,
    CYAN,
    PATCHES, /* of the eight colours whose bytes are 0 or 255 */
    RECORDED
} Scene;

static const char *const SCENES[] = {"black", "white", "red", "cyan", "patches", "recorded"};

static void paint(Fixture *fixture, sinew_frame *frame, Scene scene)
{
    static const unsigned colours[] = {[BLACK] = 0, [WHITE] = 7, [RED] = 1, [CYAN] = 6};
    uint8_t *pixels = fixture_allocate(fixture, frame->width * frame->height, COLOURS);
    for (size_t i = 0; i < frame->width * frame->height; i++) {
        size_t colour =
            scene == PATCHES ? i % frame->width / 5 * 3 + i / frame->width / 7 : colours[scene];
        for (size_t c = 0; c < COLOURS; c++)
            pixels[i * COLOURS + c] = colour >> c & 1 ? UINT8_MAX : 0;
    }
    frame->pixels = pixels;
}

static bool trace_logits(void *trace, const float *logits, size_t count)
{
    trace_add(trace, "next_token", logits, count);
    return true;
}

/* A session whose observers add to its trace. */
typedef struct {
    Runner runner;
    Trace trace;
} Watched;

static void watch(Watched *watched, const Subject *subject, sinew_load_options options)
{
    options.threads = 1;
    sinew_model *model = subject_load(subject, options);
    sinew_session_options observers = {.threads = 1,
                                       .on_tap = trace_tap,
                                       .observer_context = &watched->trace,
                                       .diagnostics =
                                           &(Diagnostics){.on_rounding = trace_rounding}};
    *watched = (Watched){.runner = {model, create_session(model, observers)}};
}

static void run(Watched *watched, const Subject *subject, const Trace *guide)
{
    trace_free(&watched->trace);
    watched->trace = (Trace){.guide = guide};
    if (!subject->language || !subject->asking) {
        predict(watched->runner.session, &subject->files->observation);
        return;
    }

    sinew_request request = subject->asking->request;
    request.forced_tokens = subject->language->answer.ids;
    request.forced_token_count = smaller(subject->language->answer.count, FORCED_TOKENS);
    request.on_logits = trace_logits;
    request.context = &watched->trace;
    generate(watched->runner.session, &request);
}

static double log_total(Traced logits)
{
    double total = 0;
    for (size_t i = 0; i < logits.count; i++)
        total += exp((double)logits.values[i]);
    return log(total);
}

static double divergence(Traced found, Traced exact)
{
    double found_total = log_total(found);
    double exact_total = log_total(exact);
    double sum = 0;
    for (size_t i = 0; i < exact.count; i++) {
        double share = exact.values[i] - exact_total;
        sum += exp(share) * (share - (found.values[i] - found_total));
    }
    return sum;
}

/* A solver's steps have no tolerance of their own, as the actions follow from them. Nor have the
 * actions of Octo's random denoiser, which is chaotic: see docs/policies/octo.md. */
static double share_of_tolerance(Traced found, Traced exact, bool is_chaotic)
{
    if (strcmp(exact.name, "velocity") == 0 || strcmp(exact.name, "denoiser") == 0)
        return 0;
    if (strcmp(exact.name, "next_token") == 0)
        return divergence(found, exact) / KL_TOLERANCE;
    if (strcmp(exact.name, "normalised_actions") != 0)
        return traced_error(found, exact, 0) / I16_STAGE_TOLERANCE;

    if (is_chaotic)
        return 0;

    Rows actions = {(float *)exact.values, 1, exact.count};
    return largest_difference(found.values, actions) / I16_ACTION_TOLERANCE;
}

/* Of the actions or the next tokens, and of each stage on the way. */
static double worst_share(const char *what, const Trace *found, const Trace *exact, bool is_chaotic)
{
    double worst = 0;
    const char *name = NULL;
    require(!failed(&found->error) && !failed(&exact->error), "out of memory");
    for (size_t i = 0; i < exact->count && !isnan(worst); i++) {
        const Traced *own = trace_counterpart(exact, i, found);
        require(own, "%s lacks %s", what, exact->of[i].name);
        double share = share_of_tolerance(*own, exact->of[i], is_chaotic);
        if (!(share <= worst)) {
            worst = share;
            name = own->name;
        }
    }

    require(name, "%s is f32 to the bit", what);
    print_message("%s, at %s: %.2f of the tolerance\n", what, name, worst);
    return worst;
}

static void compare_scenes(Subject *subject, Scene first, Scene last, bool has_npu)
{
    const sinew_load_options options[] = {
        {.device = SINEW_DEVICE_CPU, .precision = SINEW_PRECISION_F32},
        {.device = SINEW_DEVICE_CPU, .precision = SINEW_PRECISION_I16},
        ON_NPU(.precision = SINEW_PRECISION_I16)};
    Watched watched[COUNT_OF(options)];
    size_t count = COUNT_OF(options) - !has_npu;
    for (size_t i = 0; i < count; i++)
        watch(&watched[i], subject, options[i]);

    const sinew_model_info *info = sinew_model_describe(watched[0].runner.model);
    bool is_chaotic = strcmp(info->architecture, "octo") == 0 && info->noise_rows > 0;
    size_t beyond = 0;
    sinew_frame *frames = subject->asking ? subject->asking->pictures : subject->files->frames;
    for (Scene scene = first; scene <= last; scene++) {
        for (size_t i = 0; scene != RECORDED && i < subject->files->observation.frame_count; i++)
            paint(subject->files, &frames[i], scene);

        run(&watched[0], subject, NULL);
        for (size_t i = 1; i < count; i++) {
            run(&watched[i], subject, &watched[0].trace);
            Path what = path_format("%s on the %s", SCENES[scene], i == 1 ? "CPU" : "NPU");
            double share = worst_share(what.text, &watched[i].trace, &watched[0].trace, is_chaotic);
            beyond += !(share <= 1);
        }
    }

    for (size_t i = 0; i < count; i++) {
        runner_close(watched[i].runner);
        trace_free(&watched[i].trace);
    }
    assert_int_equal(beyond, 0);
}

/* Tensors whose names end in one of these have one channel changed. */
typedef struct {
    const char *ends[8];
    bool is_constant; /* it becomes OUTLIER_GAIN, where the rest are about 1; or else is scaled */
    size_t count;
} Outliers;

/* The same channel of the residual stream is large in every row, as in trained transformers. */
static const Outliers BIASES = {{"fc2.bias", "linear2.bias", "out_proj.bias", "Dense_1.bias",
                                 "down_proj.bias", "block.0.bias", "position_embedding_table"},
                                .is_constant = true};

/* VLA-Adapter's head reads this channel of the pictures' rows without a norm. */
static const Outliers PICTURE_BIAS = {{"projector.fc3.bias"}, .is_constant = true};

/* These give a channel that changes its sign, and whose error is as large as the rest where it
 * passes zero. The trained policy stays within tolerance, but several random ones do not. */
static const Outliers GAINS = {.ends = {"post_attention_layernorm.weight", "norm2.weight"}};
static const Outliers ROWS = {.ends = {"fc2.weight", "down_proj.weight"}};

static void enlarge(void *context, const char *file, const Tensor *tensor)
{
    const char *chosen = getenv("SINEW_CHANNEL");
    size_t channel = chosen ? strtoul(chosen, NULL, 10) : 5;
    Outliers *outliers = context;
    (void)file;

    bool is_named = false;
    for (const char *const *end = outliers->ends; *end; end++)
        is_named |= ends_with(tensor->name, *end);
    if (!is_named)
        return;

    /* A bias or a table has its channels along the last axis, and a weight along the first. */
    size_t count = shape_elements(tensor->shape);
    size_t width = tensor->shape.sides[outliers->is_constant ? tensor->shape.rank - 1 : 0];
    Matrix flat = matrix_dense(tensor->type, tensor->data, 1, count);
    for (size_t i = 0; i < count; i++) {
        if ((outliers->is_constant ? i % width : i / (count / width)) != channel % width)
            continue;

        float value = 1;
        if (!outliers->is_constant)
            matrix_read_part(&flat, 0, (Span){i, 1}, &value);
        store_float(tensor->type, (void *)tensor->data, i, value * OUTLIER_GAIN);
    }
    outliers->count++;
}

static bool add_outliers(const Subject *subject, Outliers outliers)
{
    visit_stored_tensors(subject->files->folder.text, true, enlarge, &outliers);
    return outliers.count > 0;
}

static void try_extremes(Subject *subject, bool has_npu)
{
    sinew_frame *frames = subject->asking ? subject->asking->pictures : subject->files->frames;
    sinew_frame recorded[MAX_FRAMES];
    memcpy(recorded, frames, sizeof recorded);
    compare_scenes(subject, BLACK, PATCHES, has_npu);

    /* Only floats in the checkpoint's own format are edited. */
    memcpy(frames, recorded, sizeof recorded);
    if (subject->language &&
        (!subject->language->folder.text[0] || starts_with(subject->name, "onnx")))
        return;
    assert_true(add_outliers(subject, BIASES));
    compare_scenes(subject, RECORDED, RECORDED, has_npu);
}

static void extremes_on_the_cpu(void **state)
{
    try_extremes(*state, false);
}

static void extremes_on_both(void **state)
{
    Subject *subject = *state;
    if (subject->files->observation.frame_count == 0)
        skip();
    try_extremes(subject, true);
}

static void large_biases_on_both(void **state)
{
    assert_true(add_outliers(*state, BIASES));
    compare_scenes(*state, RECORDED, RECORDED, true);
}

static void large_picture_bias_on_both(void **state)
{
    assert_true(add_outliers(*state, PICTURE_BIAS));
    compare_scenes(*state, RECORDED, RECORDED, true);
}

static void large_gains_on_both(void **state)
{
    assert_true(add_outliers(*state, GAINS));
    compare_scenes(*state, RECORDED, RECORDED, true);
}

static void large_rows_on_both(void **state)
{
    assert_true(add_outliers(*state, ROWS));
    compare_scenes(*state, RECORDED, RECORDED, true);
}

/* The demo's policy is the one that is trained. */
static int demo_set_up(void **state)
{
    static const float joints[] = {32, 32, 0, 0};
    Subject *subject = *state = calloc(1, sizeof *subject);
    require(subject, "out of memory");
    Fixture *files = subject->files = calloc(1, sizeof *files);
    require(files, "out of memory");

    subject->name = "demo";
    files->model = files->folder = temporary_folder();
    copy_folder(SOURCE_DIR "/examples/tabletop/policy", files->folder.text);
    files->frames[0] = (sinew_frame){.camera = "top", .width = DEMO_SIDE, .height = DEMO_SIDE};
    paint(files, &files->frames[0], PATCHES);
    files->observation = (sinew_observation){.size = sizeof(sinew_observation),
                                             .frames = files->frames,
                                             .frame_count = 1,
                                             .state = joints,
                                             .state_size = COUNT_OF(joints),
                                             .task = "put the red block in the white bowl"};
    return 0;
}

#define DEMO_TEST(test) cmocka_unit_test_setup_teardown(test, demo_set_up, subject_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEMO_TEST(extremes_on_both),
        DEMO_TEST(large_gains_on_both),
        DEMO_TEST(large_rows_on_both),
        SUBJECT_TEST(large_biases_on_both, "turbovla_wide"),
        SUBJECT_TEST(large_biases_on_both, "vla_adapter_pro"),
        SUBJECT_TEST(large_picture_bias_on_both, "vla_adapter_pro"),
        SUBJECT_TEST(extremes_on_the_cpu, "turbovla_robotwin"),
        SUBJECT_TEST(extremes_on_the_cpu, "smolvlm_unsplit"),
        SUBJECT_TEST(extremes_on_the_cpu, "act_basic"),
        SUBJECT_TEST(extremes_on_the_cpu, "bitvla_basic"),
        SUBJECT_TEST(extremes_on_the_cpu, "diffusion_group_norm"),
        SUBJECT_TEST(extremes_on_the_cpu, "evo1_basic"),
        SUBJECT_TEST(extremes_on_the_cpu, "evo1_original"),
        SUBJECT_TEST(extremes_on_the_cpu, "groot_n15_basic"),
        SUBJECT_TEST(extremes_on_the_cpu, "groot_n16_basic"),
        SUBJECT_TEST(extremes_on_the_cpu, "groot_n17_flat"),
        SUBJECT_TEST(extremes_on_the_cpu, "octo_early"),
        SUBJECT_TEST(extremes_on_the_cpu, "openvla_oft_basic"),
        SUBJECT_TEST(extremes_on_the_cpu, "pi05_openpi"),
        SUBJECT_TEST(extremes_on_the_cpu, "pi0_basic"),
        SUBJECT_TEST(extremes_on_the_cpu, "smolvla_basic"),
        SUBJECT_TEST(extremes_on_the_cpu, "vla_adapter_pro"),
        SUBJECT_TEST(extremes_on_the_cpu, "vla_jepa_basic"),
        SUBJECT_TEST(extremes_on_the_cpu, "gemma4"),
        SUBJECT_TEST(extremes_on_the_cpu, "minicpmv4_6"),
        SUBJECT_TEST(extremes_on_the_cpu, "qwen35"),
        SUBJECT_TEST(extremes_on_the_cpu, "qwen3_vl_options"),
    };
    stand_in_start((StandIn){0});
    if (getenv("SINEW_SWEEP"))
        return run_on_every_subject(extremes_on_both);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
