#include "models/policy.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const ProcessorStep *find_step(const PolicySource *source, const char *name)
{
    for (size_t i = 0; i < source->step_count; i++)
        if (strcmp(source->steps[i].name, name) == 0)
            return &source->steps[i];
    return NULL;
}

ProcessorStep required_step(const PolicySource *source, const char *name)
{
    static const TensorSet nothing = {.source = ""};
    const ProcessorStep *step = find_step(source, name);
    if (step)
        return *step;

    Error *error = source->config.error;
    error_set(error, SINEW_BAD_FILE, "%s: the policy needs the processor step \"%s\"",
              source->folder, name);
    return (ProcessorStep){name, {NULL, source->folder, name, error}, &nothing, false};
}

void require_step_order(const PolicySource *source, const char *first, const char *second)
{
    const ProcessorStep *earlier = find_step(source, first);
    const ProcessorStep *later = find_step(source, second);
    if (earlier && later && later < earlier)
        error_set(source->config.error, SINEW_UNSUPPORTED,
                  "%s: misplaced processor step \"%s\": it must follow \"%s\"", later->config.file,
                  second, first);
}

static bool has_room(const Prompt *prompt, size_t length)
{
    return length < prompt->capacity - prompt->length ||
           fail(prompt->error, SINEW_BAD_INPUT, "the task makes a prompt of over %zu bytes",
                prompt->capacity - 1);
}

void prompt_append(Prompt *prompt, const char *text, size_t length)
{
    if (!has_room(prompt, length))
        return;

    memcpy(prompt->text + prompt->length, text, length);
    prompt->length += length;
}

void prompt_format(Prompt *prompt, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = prompt->capacity - prompt->length;
    size_t length = (size_t)vsnprintf(prompt->text + prompt->length, room, format, arguments);
    va_end(arguments);

    if (has_room(prompt, length))
        prompt->length += length;
}

SolverSteps read_solver_steps(const PolicySource *source, Json count, size_t fallback)
{
    size_t trained = read_count(count, fallback, MAX_SOLVER_STEPS);
    return (SolverSteps){source->solver_steps ? source->solver_steps : trained, trained};
}

void read_chunk(const Runner *runner, Slot slot, const Features *features, float *actions)
{
    size_t stride = runner->program->graph->slots[slot.index].channels;
    for (size_t row = 0; row < features->needed_rows; row++)
        memcpy(actions + row * features->action_size,
               runner_slot(runner, slot).values + row * stride,
               features->action_size * sizeof(float));
}

const char *keep_text(const PolicySource *source, const char *text)
{
    return region_format(source->region, source->config.error, "%s", text);
}

Json open_document(const PolicySource *source, const char *name, bool is_needed)
{
    Error *error = source->config.error;
    Json imported = imported_document(source->import, name, error);
    if (imported.value)
        return imported;

    const char *path = region_format(source->region, error, "%s/%s", source->folder, name);
    if (!path)
        return imported;
    return is_needed ? json_open(path, error) : json_open_if_present(path, error);
}
