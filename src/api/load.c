/* From a path to a model that is ready to run. */
#include <stdlib.h>

#include "api/boundary.h"
#include "api/language/model.h"
#include "api/language/onnx_folder.h"
#include "api/model.h"
#include "base/float_mode.h"
#include "base/watch.h"

typedef struct {
    sinew_model *model;
    const sinew_load_options *options;
    Error *error;
} Load;

static bool refuse_policy_options(const Load *load)
{
    const sinew_load_options *options = load->options;
    const struct {
        bool is_given;
        const char *name;
    } choices[] = {{options->solver_steps > 0, "--steps (solver_steps)"},
                   {options->action_rows > 0, "--actions (action_rows)"},
                   {options->base != NULL, "--base"},
                   {options->embodiment != NULL, "--embodiment"},
                   {options->statistics != NULL, "--statistics"},
                   {options->rename != NULL, "--rename"},
                   {options->trained_with != NULL, "--trained-with (trained_with)"}};

    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (choices[i].is_given)
            return fail(load->error, SINEW_BAD_INPUT,
                        "%s is for robot policies, but this is a language model", choices[i].name);
    return true;
}

static bool check_folder(const Load *load, const Location *location)
{
    const char *path = location->path.text;
    if (load->options->mmproj)
        return fail(load->error, SINEW_BAD_INPUT,
                    "an mmproj goes only with a GGUF file, but %s is a folder", path);

    if (!has_file(path, "config.json") && takes_onnx(location, load->error))
        return fail(load->error, SINEW_BAD_FILE,
                    "%s has ONNX files but no config.json; copy it there from the model that they "
                    "were exported from",
                    path);
    return true;
}

static bool read_model(const Load *load, const char *name)
{
    Location location;
    if (!locate_model(name, &location, load->error))
        return false;

    const char *path = location.path.text;
    bool is_imported = import_checkpoint(load->model, &location, load->options, load->error);
    if (failed(load->error))
        return false;
    if (!is_imported && location.is_gguf)
        return read_language_gguf(load->model, path, load->options, load->error);
    if (!is_imported && !check_folder(load, &location))
        return false;

    Path config_path = path_format("%s/config.json", path);
    Json config = open_config(load->model, &config_path, load->error);
    bool is_read = !is_imported && (is_language_config(path, config) || *location.onnx.text)
                       ? read_language_folder(load->model, &location, config, load->options)
                       : read_policy(load->model, path, config, load->options);
    json_close(config);
    return is_read;
}

static bool read_under_watch(const Load *load, const char *name)
{
    Watch watch = {load->error, name};
    bool is_read = watch_begin(&watch) && read_model(load, name);
    watch_end();
    return is_read && !failed(load->error);
}

/* Dropping the file's pages as weights are packed keeps each weight resident only once. */
static bool on_packed(void *context, double fraction)
{
    const Load *load = context;
    release_policy_pages(&load->model->weights);
    if (load->model->language)
        language_release_pages(load->model->language);
    return !load->options->progress ||
           load->options->progress(load->options->progress_context, fraction);
}

static bool choose_cpu(Cpu *cpu, const sinew_load_options *options, Error *error)
{
    static const Arithmetic arithmetics[] = {[SINEW_PRECISION_DEFAULT] = IN_I16,
                                             [SINEW_PRECISION_F32] = IN_F32,
                                             [SINEW_PRECISION_I16] = IN_I16,
                                             [SINEW_PRECISION_I8] = IN_I8};
    if ((unsigned)options->precision >= COUNT_OF(arithmetics))
        return fail(error, SINEW_UNSUPPORTED, "unknown precision %d", (int)options->precision);

    cpu->arithmetic = arithmetics[options->precision];
    return kernels_select(&cpu->kernels, options->isa, error);
}

static bool compile_model(const Load *load, ProgramOptions compile)
{
    sinew_model *model = load->model;
    Device *device = &model->device;
    SlotLimits limits;
    if (!planned_npu_limits(model, load->options->npu_session, &limits, load->error) ||
        !device_choose(device, load->options, &compile, load->error))
        return false;

    compile.npu = (NpuOptions){.link = device->link,
                               .is_optional = load->options->device == SINEW_DEVICE_AUTO,
                               .pool_bytes = device->pool_bytes,
                               .limits = &limits};
    if (!program_compile(&model->program, model->graph, &compile))
        return false;

    if (failed(&model->program.npu.refusal))
        device_fall_back(device, model->program.npu.refusal.message);
    return true;
}

static bool load_model(Load *load, const char *path)
{
    const sinew_load_options *options = load->options;
    Diagnostics diagnostics = diagnostics_or_none(options->diagnostics);
    ProgramOptions compile = {.fuse = !diagnostics.no_fusion,
                              .bundle = !diagnostics.no_fusion && !diagnostics.no_reordering,
                              .on_packed = on_packed,
                              .context = load};
    load->model->warnings.region = &load->model->region;
    if (!choose_cpu(&compile.cpu, options, load->error) ||
        !check_device_options(options, load->error) || !read_under_watch(load, path))
        return false;

    sinew_model *model = load->model;
    if (model->language && !refuse_policy_options(load))
        return false;
    if (!model->language && options->chat_template)
        return fail(load->error, SINEW_BAD_INPUT,
                    "--chat-template (chat_template) is for language models, but this is a policy");
    if (model->language && options->precision == SINEW_PRECISION_DEFAULT)
        compile.cpu.byte_stages = 1U << model->language->network.text.stage.index;

    compile.pool = pool_create(options->threads, load->error);
    bool is_compiled = compile.pool && compile_model(load, compile);
    pool_free(compile.pool);
    return is_compiled && describe_model(model, load->error);
}

sinew_status sinew_model_load(const char *path, const sinew_load_options *options,
                              sinew_model **model, sinew_error *error)
{
    Error outcome = {0};
    if (model)
        *model = NULL;
    if (!path || !model) {
        error_set(&outcome, SINEW_BAD_INPUT, "sinew_model_load needs a path and a model to set");
        return report(&outcome, error);
    }

    sinew_load_options own;
    Load load = {.options = &own, .error = &outcome};
    if (adopt_struct(&own, sizeof own, options, "sinew_load_options", &outcome))
        load.model = allocate(1, sizeof(sinew_model), &outcome);

    FloatMode mode = float_mode_enter();
    if (load.model && load_model(&load, path)) {
        load.model->graph->error = NULL; /* it is about to go out of scope */
        *model = load.model;
    } else {
        sinew_model_free(load.model);
    }
    float_mode_restore(&mode);
    return report(&outcome, error);
}

void sinew_model_free(sinew_model *model)
{
    if (!model)
        return;

    program_free(&model->program);
    device_close(&model->device);
    graph_free(model->graph);
    close_policy_weights(&model->weights);
    language_close(model->language);
    tokenizer_free(model->tokenizer);
    region_free(&model->region);
    free(model);
}
