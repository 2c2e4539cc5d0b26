#include "format/published.h"

#include <string.h>

#include "base/file.h"
#include "format/json_write.h"

AuthorsLayout authors_layout(Json config)
{
    Error ignored = {0};
    config.error = &ignored;
    if (!config.value || json_has(config, "type"))
        return LAYOUT_OTHER;

    const char *model_type = json_text(json_field(config, "model_type"), "");
    if (strcmp(model_type, "openvla") == 0 || strcmp(model_type, "bitvla") == 0)
        return LAYOUT_PRISMATIC;
    if (json_has(config, "per_action_dim"))
        return LAYOUT_EVO1;
    if (json_has(json_field(config, "model"), "observation_tokenizers"))
        return LAYOUT_OCTO;

    /* Its release's config is only an index of the checkpoints. */
    const char *text = json_spelling(config);
    return text && strcasestr(text, "turbovla") ? LAYOUT_TURBOVLA : LAYOUT_OTHER;
}

bool is_vla_cpp_file(Json settings, const char *architecture)
{
    const char *general = json_text(json_field(settings, "general.architecture"), NULL);
    return general ? strcmp(general, architecture) == 0
                   : json_has(settings, path_format("%s.architecture", architecture).text);
}
