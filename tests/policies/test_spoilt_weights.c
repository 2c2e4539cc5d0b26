/* NaN or infinity in each tensor of a checkpoint in turn, statistics too. Loading or running must
 * fail, unless the number does not reach the result and the bytes are the same. The precision, the
 * kernels and the device change from tensor to tensor. SINEW_SWEEP=1 takes every fixture but
 * those in ONNX, whose blocks the random graphs have. */
#include "support/subject.h"

#include <string.h>

#include "base/strings.h"
#include "kernels/kernels.h"
#include "support/converted.h"
#include "support/spoiling.h"
#include "support/stand_in.h"
#include "support/stored_tensors.h"

enum {
    MOST_SETTINGS = 16,

    /* A model with more bytes than this is slow to load, and has only every seventh tensor tried.
     */
    MOST_BYTES = 4 << 20,
    SPARSE_STEP = 7
};

typedef struct {
    Subject subject;
    sinew_load_options settings[MOST_SETTINGS];
    Attempt clean[MOST_SETTINGS]; /* each is made when it is first needed */
    size_t setting_count;
    size_t bytes, seen, tried, refused, hidden;
} Sweep;

static Attempt attempt(const Sweep *sweep, size_t setting)
{
    Attempt result = {0};
    sinew_model *model = subject_try_load(&sweep->subject, sweep->settings[setting], &result.error);
    if (model) {
        sinew_session *session = create_session(model, (sinew_session_options){.threads = 1});
        result = subject_attempt(&sweep->subject, session);
        sinew_session_free(session);
    }
    sinew_model_free(model);
    return result;
}

static void list_settings(Sweep *sweep, sinew_load_options options)
{
    options.threads = 1;
    for (options.precision = SINEW_PRECISION_F32; options.precision <= SINEW_PRECISION_I8;
         options.precision++) {
        options.device = SINEW_DEVICE_CPU;
        for (options.isa = SINEW_ISA_PORTABLE; options.isa <= SINEW_ISA_NEON; options.isa++)
            if (kernels_select(&(Kernels){0}, options.isa, &(Error){0}))
                sweep->settings[sweep->setting_count++] = options;

        options.isa = SINEW_ISA_BEST;
        options.device = SINEW_DEVICE_HEXAGON;
        if (options.precision != SINEW_PRECISION_F32)
            sweep->settings[sweep->setting_count++] = options;
    }
}

static void measure_tensor(void *sweep, const char *file, const Tensor *tensor)
{
    (void)file;
    ((Sweep *)sweep)->bytes += element_bytes(tensor->type, shape_elements(tensor->shape));
}

static bool names_the_cause(const Error *error)
{
    return error->status == SINEW_NOT_FINITE ||
           (failed(error) &&
            (strstr(error->message, "finite") || strstr(error->message, "has a scale of")));
}

static void spoil_tensor(void *context, const char *file, const Tensor *tensor)
{
    Sweep *sweep = context;
    if (sweep->seen++ % SPARSE_STEP != 0 && sweep->bytes > MOST_BYTES)
        return;

    /* Infinity is how Gemma 4 says that a projection has no bound. */
    size_t trial = sweep->tried++;
    size_t setting = trial % sweep->setting_count;
    bool is_bound = ends_with(tensor->name, "put_min") || ends_with(tensor->name, "put_max");
    float value =
        is_bound ? NAN : NOT_FINITE[(trial + trial / sweep->setting_count) % COUNT_OF(NOT_FINITE)];

    Numbers numbers = {tensor->type, tensor->data, shape_elements(tensor->shape)};
    Spoiling spoiling = spoiling_of(numbers, trial * 7919 % numbers.count, value);
    swap_spoiling(numbers, &spoiling);
    Attempt spoilt = attempt(sweep, setting);
    swap_spoiling(numbers, &spoiling);

    if (names_the_cause(&spoilt.error)) {
        sweep->refused++;
        return;
    }

    if (!sweep->clean[setting].bytes.text[0])
        sweep->clean[setting] = attempt(sweep, setting);
    if (!attempts_agree(&spoilt, &sweep->clean[setting])) {
        sinew_load_options options = sweep->settings[setting];
        print_error("%g in %s of %s, with precision %d, ISA %d and device %d: %s\n", value,
                    tensor->name, file, options.precision, options.isa, options.device,
                    failed(&spoilt.error) ? spoilt.error.message : "another result");
        sweep->hidden++;
    }
}

static void sweep_folder(Subject subject, sinew_load_options options, const char *folder,
                         bool skips_gguf)
{
    Sweep sweep = {subject, .setting_count = 0};
    if (subject.asking)
        subject.asking->request.max_tokens = 2;
    list_settings(&sweep, options);
    sweep.clean[0] = attempt(&sweep, 0);
    require(!failed(&sweep.clean[0].error), "%s", sweep.clean[0].error.message);

    visit_stored_tensors(folder, skips_gguf, measure_tensor, &sweep);
    visit_stored_tensors(folder, skips_gguf, spoil_tensor, &sweep);
    print_message("%zu of %zu tensors were refused\n", sweep.refused, sweep.tried);
    assert_int_equal(sweep.hidden, 0);
    assert_true(sweep.refused > 0);
}

static void each_tensor_is_refused_or_unused(void **state)
{
    const Subject *subject = *state;
    if (starts_with(subject->name, "onnx"))
        skip();

    bool has_folder = !subject->language || subject->language->folder.text[0];
    sweep_folder(*subject, (sinew_load_options){0}, subject->files->folder.text, has_folder);
}

static void each_converted_tensor_is_refused_or_unused(void **state)
{
    const Converted *converted = *state;
    sweep_folder((Subject){.files = converted->fixture}, converted->options, converted->folder.text,
                 false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SUBJECT_TEST(each_tensor_is_refused_or_unused, "act_ensemble_no_images"),
        SUBJECT_TEST(each_tensor_is_refused_or_unused, "turbovla_robotwin"),
        SUBJECT_TEST(each_tensor_is_refused_or_unused, "qwen35_quantised"),
    };
    stand_in_start((StandIn){0});
    if (!getenv("SINEW_SWEEP"))
        return cmocka_run_group_tests(tests, NULL, NULL);

    return run_on_every_subject(each_tensor_is_refused_or_unused) +
           run_on_every_case(CONVERTED_CASES, each_converted_tensor_is_refused_or_unused,
                             converted_set_up, converted_tear_down);
}
