/* Fills in what sinew_model_describe returns. */
#include "api/model.h"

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
        bool is_optional = camera->is_optional || (!model->architecture->needs_every_camera &&
                                                   has_evidence && !steps[i].was_trained_on);
        cameras[i] = (sinew_camera_info){camera->name, steps[i].alias, camera->frame.width,
                                         camera->frame.height, is_optional};
        list[i] = &cameras[i];
    }

    model->info.cameras = list;
    model->info.camera_count = count;
    return true;
}

static double mebibytes(size_t bytes)
{
    return (double)bytes / (1 << 20);
}

static const char *placement_reason(sinew_model *model, size_t index, bool is_on_npu, Error *error)
{
    const Device *device = &model->device;
    const NpuShare *npu = &model->program.npu;
    const StagePlan *stage = &model->program.stages[index];
    if (npu->pool && stays_on_cpu(&model->program, index))
        return "it runs seldom, and would magnify the NPU's rounding";
    if (!npu->pool || npu->whole_bytes <= device->pool_bytes)
        return device->reason;
    if (is_on_npu)
        return region_format(
            &model->region, error, "%s; with a session, the layers there take %.2f of %.2f MiB",
            device->reason, mebibytes(npu->info.pool_bytes), mebibytes(device->pool_bytes));

    return region_format(&model->region, error,
                         "%s: the model and a session need %.2f MiB, and the pool has %.2f MiB",
                         stage->only_gathers ? "its table would crowd out layers" : "does not fit",
                         mebibytes(npu->whole_bytes), mebibytes(device->pool_bytes));
}

static bool describe_stages(sinew_model *model, Error *error)
{
    const Graph *graph = model->graph;
    size_t most = 2 * graph->stage_count;
    sinew_stage_info *parts = region_allocate(&model->region, most, sizeof *parts, error);
    const sinew_stage_info **list = region_allocate(&model->region, most, sizeof(void *), error);
    if (!parts || !list)
        return false;

    size_t count = 0;
    for (size_t i = 0; i < most; i++) {
        const StagePlan *stage = &model->program.stages[i / 2];
        bool is_on_npu = i % 2 == 0;
        StagePart part = is_on_npu ? stage->npu : stage->cpu;
        if (part.operations == 0)
            continue;

        parts[count] =
            (sinew_stage_info){.name = graph->stages[i / 2],
                               .device = is_on_npu ? NPU_NAME : CPU_NAME,
                               .operations = part.operations,
                               .weight_bytes = part.weight_bytes,
                               .reason = placement_reason(model, i / 2, is_on_npu, error)};
        list[count] = &parts[count];
        count++;
        model->info.weight_bytes += part.weight_bytes;
    }

    model->info.stages = list;
    model->info.stage_count = count;
    return !failed(error);
}

static const float *typical_values(sinew_model *model, const Scaling *scaling, size_t size,
                                   Error *error)
{
    float *values = region_allocate(&model->region, size, sizeof(float), error);
    for (size_t i = 0; values && i < size; i++)
        values[i] = unnormalised(scaling, i, 0);
    return values;
}

/* LeRobot may save groups for only a part of a vector. */
static size_t count_if_covering(GroupList groups, size_t size)
{
    size_t total = 0;
    for (size_t i = 0; i < groups.count; i++)
        total += groups.items[i].size;
    return total == size ? groups.count : 0;
}

static bool describe_policy(sinew_model *model, Error *error)
{
    const Features *features = &model->features;
    sinew_model_info *info = &model->info;
    info->architecture = model->architecture->type;
    info->needs_every_camera = model->architecture->needs_every_camera;
    info->spare_camera_count = info->needs_every_camera ? 0 : features->unused_placeholders;
    if (features->has_unnamed_cameras)
        info->spare_camera_count = features->camera_count - 1;
    info->needs_task = model->architecture->reads_text;
    info->default_task = model->traits.default_task;
    if (!info->default_task)
        info->default_task = model->architecture->default_task;
    info->state_size = features->state_size;
    info->environment_state_size = features->environment_size;
    info->typical_state = model->traits.typical_state;
    if (!info->typical_state)
        info->typical_state =
            typical_values(model, &model->processors.state, info->state_size, error);
    info->typical_environment_state =
        typical_values(model, &model->processors.environment, info->environment_state_size, error);

    info->chunk_size = model->action_rows;
    info->trained_chunk_size = features->chunk_size;
    info->action_size = features->action_size;
    info->action_steps = features->action_steps;
    info->resizes_frames = model->traits.resizes_frames;
    info->has_relative_actions = model->processors.is_relative || model->traits.adds_state;
    info->takes_overlap =
        model->traits.is_flow && !model->traits.adds_state && !model->traits.adapts_actions;
    info->ensembles = features->ensembles;
    info->noise_rows = model->traits.noise_rows;
    info->noise_width = model->traits.noise_width;
    info->noise_steps = model->traits.has_step_noise ? model->traits.steps.taken : 0;
    info->observation_steps = larger(features->observation_steps, 1);
    info->solver_steps = model->traits.steps.taken;
    info->trained_solver_steps = model->traits.steps.trained;

    info->state_groups = features->state_groups.items;
    info->state_group_count = count_if_covering(features->state_groups, info->state_size);
    info->action_groups = features->action_groups.items;
    info->action_group_count = count_if_covering(features->action_groups, info->action_size);
    info->task_key = features->task_key;
    return !failed(error) && describe_ranges(model, error) && describe_cameras(model, error);
}

bool describe_model(sinew_model *model, Error *error)
{
    static const char *const precisions[] = {[IN_F32] = "f32", [IN_I16] = "i16", [IN_I8] = "i8"};
    const Program *program = &model->program;
    sinew_model_info *info = &model->info;
    info->device = program->npu.pool ? NPU_NAME : CPU_NAME;
    info->npu_passed_test = model->device.passed_test;
    info->npu = program->npu.pool ? &program->npu.info : NULL;
    info->isa = program->cpu.kernels.isa;
    info->precision = precisions[program_arithmetic(program)];
    bool is_described =
        describe_stages(model, error) && (model->language || describe_policy(model, error));

    info->warnings = model->warnings.texts;
    info->warning_count = model->warnings.count;
    return is_described;
}

const sinew_model_info *sinew_model_describe(const sinew_model *model)
{
    return model ? &model->info : NULL;
}
