/* Fills in what sinew_model_describe returns. */
#include <stdarg.h>
#include <stdio.h>

#include "api/model.h"

void add_warning(sinew_model *model, Error *error, const char *format, ...)
{
    char *text = region_allocate(&model->region, sizeof error->message, 1, error);
    if (!text || model->info.warning_count == MAX_WARNINGS)
        return;

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof error->message, format, arguments);
    va_end(arguments);

    make_printable(text);
    model->warnings[model->info.warning_count++] = text;
}

static bool describe_cameras(sinew_model *model, Error *error)
{
    size_t count = model->features.camera_count;
    const CameraSteps *steps = model->processors.cameras;
    sinew_camera_info *cameras = region_allocate(&model->region, count, sizeof *cameras, error);
    const sinew_camera_info **list = region_allocate(&model->region, count, sizeof(void *), error);
    if (!cameras || !list)
        return false;

    /* A fine-tune inherits its base's cameras, whether its own robot had them or not. */
    bool has_evidence = false;
    for (size_t i = 0; i < count; i++)
        has_evidence |= steps[i].was_trained_on;

    for (size_t i = 0; i < count; i++) {
        const Camera *camera = &model->features.cameras[i];
        bool is_optional =
            !model->architecture->needs_every_camera && has_evidence && !steps[i].was_trained_on;
        cameras[i] = (sinew_camera_info){camera->name, steps[i].alias, camera->frame.width,
                                         camera->frame.height, is_optional};
        list[i] = &cameras[i];

        if (steps[i].skips_normalisation)
            add_warning(model, error,
                        "%s is not normalised, as in LeRobot: its statistics kept the name %s",
                        camera->name, steps[i].alias);
    }

    model->info.cameras = list;
    model->info.camera_count = count;
    return true;
}

static bool describe_stages(sinew_model *model, Error *error)
{
    const Graph *graph = model->graph;
    size_t count = graph->stage_count;
    sinew_stage_info *stages = region_allocate(&model->region, count, sizeof *stages, error);
    const sinew_stage_info **list = region_allocate(&model->region, count, sizeof(void *), error);
    if (!stages || !list)
        return false;

    for (size_t i = 0; i < count; i++) {
        stages[i] = (sinew_stage_info){.name = graph->stages[i], .device = model->info.device};
        list[i] = &stages[i];
    }

    const Schedule *schedule = &model->program.schedule;
    for (size_t place = 0; place < schedule->count; place++) {
        const Node *node = &graph->nodes[schedule->order[place].id];
        if (node->op != OP_READ && node->op != OP_TAP && !node->joins_previous)
            stages[node->stage.index].operations++;
    }

    model->info.stages = list;
    model->info.stage_count = count;
    return true;
}

static const float *typical_values(sinew_model *model, const Scaling *scaling, size_t size,
                                   Error *error)
{
    float *values = region_allocate(&model->region, size, sizeof(float), error);
    for (size_t i = 0; values && i < size; i++)
        values[i] = unnormalised(scaling, i, 0);
    return values;
}

/* The coarsest that any product runs in. */
static const char *precision_name(const Program *program)
{
    static const char *const names[] = {[IN_F32] = "f32", [IN_I16] = "i16", [IN_I8] = "i8"};
    for (size_t place = 0; place < program->schedule.count; place++) {
        const Node *node = &program->graph->nodes[program->schedule.order[place].id];
        if (has_weight(node) && cpu_weight_arithmetic(&program->cpu, program->graph, node) == IN_I8)
            return names[IN_I8];
    }
    return names[program->cpu.arithmetic];
}

static bool describe_policy(sinew_model *model, Error *error)
{
    const Features *features = &model->features;
    sinew_model_info *info = &model->info;
    info->architecture = model->architecture->type;
    info->needs_every_camera = model->architecture->needs_every_camera;
    info->needs_task = model->architecture->reads_text;
    info->state_size = features->state_size;
    info->environment_state_size = features->environment_size;
    info->typical_state = typical_values(model, &model->processors.state, info->state_size, error);
    info->typical_environment_state =
        typical_values(model, &model->processors.environment, info->environment_state_size, error);

    info->chunk_size = features->chunk_size;
    info->action_size = features->action_size;
    info->action_steps = features->action_steps;
    info->noise_width = model->traits.noise_width;
    return !failed(error) && describe_cameras(model, error);
}

bool describe_model(sinew_model *model, Error *error)
{
    sinew_model_info *info = &model->info;
    info->device = "cpu";
    info->isa = model->program.cpu.kernels.isa;
    info->precision = precision_name(&model->program);
    info->weight_bytes = model->program.weights.size;
    info->warnings = model->warnings;
    return describe_stages(model, error) && (model->language || describe_policy(model, error));
}

const sinew_model_info *sinew_model_describe(const sinew_model *model)
{
    return model ? &model->info : NULL;
}
