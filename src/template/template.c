#include "template/template.h"

#include <stdlib.h>

#include "base/plain_locale.h"
#include "template/interpreter.h"
#include "template/strings.h"

Template *template_parse(const char *source, size_t length, const char *name, Error *error)
{
    if (length > MAX_SOURCE_BYTES)
        error_set(error, SINEW_UNSUPPORTED, "%s has %zu bytes, but a template may have %d", name,
                  length, MAX_SOURCE_BYTES);

    Template *template = failed(error) ? NULL : allocate(1, sizeof *template, error);
    if (!template)
        return NULL;

    template->name = region_format(&template->region, error, "%s", name);
    char *copy = region_allocate(&template->region, length + 1, 1, error);
    if (copy && length > 0)
        memcpy(copy, source, length);

    locale_t own = enter_plain_locale(error);
    bool is_parsed = !failed(error) && syntax_parse(template, copy, length, error) &&
                     syntax_bind(template, error);
    leave_plain_locale(own);
    if (is_parsed)
        return template;

    template_free(template);
    return NULL;
}

void template_free(Template *template)
{
    if (template)
        region_free(&template->region);
    free(template);
}

static void export_text(Value text, Rendering *rendering, Error *error)
{
    rendering->text = allocate(text.length + 1, 1, error);
    rendering->is_typed = allocate(text.length, 1, error);
    if (!rendering->text || !rendering->is_typed) {
        rendering_free(rendering);
        return;
    }

    memcpy(rendering->text, text.bytes, text.length);
    string_copy_marks(text, rendering->is_typed);
    rendering->length = text.length;
}

bool template_render(const Template *template, const TemplateInput *input, Rendering *rendering,
                     Error *error)
{
    *rendering = (Rendering){0};
    Render render = {error, template->name, .line = 1, .now = input->now, .output = of_text("")};
    locale_t own = enter_plain_locale(error);

    read_template_input(&render, template, input);
    Object *frame = frame_open(&render, template->root, NULL);
    if (frame)
        execute_statements(&render, frame, template->root->body);
    if (running(&render))
        export_text(render.output, rendering, error);

    heap_free(&render);
    leave_plain_locale(own);
    return !failed(error);
}

void rendering_free(Rendering *rendering)
{
    free(rendering->text);
    free(rendering->is_typed);
    *rendering = (Rendering){0};
}
