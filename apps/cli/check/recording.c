/* The format is in docs/checking.md. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/check/trace.h"
#include "cli/language/turns.h"
#include "format/safetensors.h"

#define POLICY_FORMAT "sinew-recording-1"
#define ANSWER_FORMAT "sinew-answer-1"
#define FRAME_PREFIX "frame."
#define STAGE_PREFIX "stage."

static const char *after_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static bool require_form(const Context *context, const Tensor *tensor, bool holds, const char *form)
{
    return holds || fail(context->error, SINEW_BAD_FILE, "%s: %s must be %s",
                         context->arguments->reference, tensor->name, form);
}

static const float *read_floats(const Context *context, const TensorSet *set, const char *name,
                                size_t *count)
{
    const Tensor *tensor = tensor_set_find(set, name);
    if (!tensor || !require_form(context, tensor, element_is_real(tensor->type), "floats"))
        return NULL;

    *count = shape_elements(tensor->shape);
    float *values = region_allocate(context->region, *count, sizeof(float), context->error);
    if (values)
        tensor_read(tensor, values);
    return values;
}

static void read_frame(const Context *context, const Tensor *tensor, sinew_frame *frame)
{
    Shape shape = tensor->shape;
    bool is_frame = tensor->type == ELEMENT_U8 && shape.rank == 3 && shape.sides[2] == 3;
    if (!require_form(context, tensor, is_frame, "bytes of shape [height, width, 3]"))
        return;

    uint8_t *pixels = region_allocate(context->region, shape_elements(shape), 1, context->error);
    if (pixels)
        memcpy(pixels, tensor->data, shape_elements(shape));

    const char *camera = after_prefix(tensor->name, FRAME_PREFIX);
    *frame = (sinew_frame){.camera = region_format(context->region, context->error, "%s", camera),
                           .pixels = pixels,
                           .width = shape.sides[1],
                           .height = shape.sides[0]};
}

static void read_stage(const Context *context, const Tensor *tensor, Trace *trace)
{
    Shape shape = tensor->shape;
    if (!require_form(context, tensor, element_is_real(tensor->type) && shape.rank == 2,
                      "a matrix of floats"))
        return;

    const char *name = after_prefix(tensor->name, STAGE_PREFIX);
    float *values = trace_append(context, trace, name, shape.sides[0], shape.sides[1]);
    if (values)
        tensor_read(tensor, values);
}

static const char *keep_metadata(const Context *context, const Safetensors *file, const char *key)
{
    const char *text = safetensors_metadata(file, key);
    return text ? region_format(context->region, context->error, "%s", text) : NULL;
}

static bool is_whole(const Safetensors *file, const char *format, const char *first,
                     const char *second)
{
    const char *found = safetensors_metadata(file, "format");
    return found && strcmp(found, format) == 0 && tensor_set_find(&file->set, first) &&
           tensor_set_find(&file->set, second);
}

static bool read_observation(const Context *context, const Safetensors *file, sinew_frame *frames,
                             sinew_observation *o)
{
    const TensorSet *set = &file->set;
    if (!is_whole(file, POLICY_FORMAT, STAGE_PREFIX "normalised_actions", STAGE_PREFIX "actions"))
        return fail(context->error, SINEW_BAD_FILE,
                    "%s is not a whole " POLICY_FORMAT " file; make one with tools/record.py",
                    set->source);

    *o = (sinew_observation){.size = sizeof *o, .frames = frames};
    o->task = keep_metadata(context, file, "task");
    o->state = read_floats(context, set, "state", &o->state_size);
    o->environment_state =
        read_floats(context, set, "environment_state", &o->environment_state_size);
    o->noise = read_floats(context, set, "noise", &o->noise_size);

    for (size_t i = 0; i < set->count; i++)
        if (after_prefix(set->tensors[i].name, FRAME_PREFIX))
            read_frame(context, &set->tensors[i], &frames[o->frame_count++]);
    return true;
}

static void read_recorded_pictures(const Context *context, const Safetensors *file,
                                   Question *question)
{
    question->texts =
        region_allocate(context->region, file->set.count, sizeof *question->texts, context->error);
    for (size_t i = 0; question->texts; i++) {
        char name[40];
        snprintf(name, sizeof name, FRAME_PREFIX "%zu", i);
        const Tensor *picture = tensor_set_find(&file->set, name);
        if (!picture)
            return;

        read_frame(context, picture, &question->pictures[question->picture_count++]);
        snprintf(name, sizeof name, "text.%zu", i);
        question->texts[i] = keep_metadata(context, file, name);
    }
}

/* A recording has the processor's own budget where a GGUF file would lose it. */
static size_t read_budget(const TensorSet *set)
{
    const Tensor *budget = tensor_set_find(set, "picture_tokens");
    int32_t count = 0;
    if (budget && budget->type == ELEMENT_I32 && shape_elements(budget->shape) == 1)
        memcpy(&count, budget->data, sizeof count);
    return count > 0 ? (size_t)count : SIZE_MAX;
}

static bool read_question(const Context *context, const Safetensors *file, sinew_frame *frames,
                          sinew_request *request, Trace *trace)
{
    const TensorSet *set = &file->set;
    const Tensor *answer = tensor_set_find(set, "answer");
    Question question = {.system = keep_metadata(context, file, "system"),
                         .text = keep_metadata(context, file, "prompt"),
                         .pictures = frames};
    if (!is_whole(file, ANSWER_FORMAT, STAGE_PREFIX "tokens", STAGE_PREFIX "logits") ||
        !question.text || !answer || answer->type != ELEMENT_I32 ||
        shape_elements(answer->shape) == 0)
        return fail(context->error, SINEW_BAD_FILE,
                    "%s is not a whole " ANSWER_FORMAT
                    " file; make one with tools/record_answer.py",
                    set->source);

    read_recorded_pictures(context, file, &question);
    trace->answer_count = shape_elements(answer->shape);
    trace->answer =
        region_allocate(context->region, trace->answer_count, sizeof(int32_t), context->error);
    if (trace->answer)
        memcpy(trace->answer, answer->data, trace->answer_count * sizeof(int32_t));

    *request = (sinew_request){.size = sizeof *request, .max_picture_tokens = read_budget(set)};
    return pose_question(context, question, request);
}

static bool read_contents(const Context *context, const Safetensors *file, Inputs *inputs,
                          Trace *trace)
{
    const TensorSet *set = &file->set;
    sinew_frame *frames =
        region_allocate(context->region, set->count, sizeof *frames, context->error);
    if (!frames ||
        !(context->info->language ? read_question(context, file, frames, &inputs->request, trace)
                                  : read_observation(context, file, frames, &inputs->observation)))
        return false;

    for (size_t i = 0; i < set->count; i++)
        if (after_prefix(set->tensors[i].name, STAGE_PREFIX))
            read_stage(context, &set->tensors[i], trace);

    size_t count = 0;
    const float *spread = read_floats(context, set, "spread", &count);
    if (spread && require_form(context, tensor_set_find(set, "spread"),
                               count == 1 && isfinite(*spread), "one finite number"))
        trace->spread = *spread;

    const char *framework = keep_metadata(context, file, "framework");
    trace->origin = framework ? framework : "a recording";
    return !failed(context->error);
}

bool read_recording(const Context *context, const char *path, Inputs *inputs, Trace *trace)
{
    Safetensors file;
    bool is_read = safetensors_open(&file, path, context->error) &&
                   read_contents(context, &file, inputs, trace);
    safetensors_close(&file);
    return is_read;
}
