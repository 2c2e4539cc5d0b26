#include "models/policies/octo/modules.h"

#include "base/strings.h"

bool is_module(Json spec, const char *name)
{
    return starts_with(json_text(json_required(spec, "module"), ""), "octo.") &&
           reads_as(json_required(spec, "name"), name);
}

void refuse_module(Json spec, const char *supported)
{
    error_set(spec.error, SINEW_UNSUPPORTED,
              "%s: %s is %.100s:%.100s, but sinew has only Octo's %s", spec.file, spec.key,
              json_text(json_field(spec, "module"), ""), json_text(json_field(spec, "name"), ""),
              supported);
}

void require_options(Json options, const char *const *known)
{
    require_known(options, known, "sinew does not know that option of Octo");
}

Json module_options(Json spec, const char *const *known)
{
    Json positional = json_field(spec, "args");
    if (json_length(positional) > 0)
        json_refuse(positional, SINEW_UNSUPPORTED, "sinew needs them by name, under kwargs");

    Json options = json_required(spec, "kwargs");
    require_options(options, known);
    return options;
}
