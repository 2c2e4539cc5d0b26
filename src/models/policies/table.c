/* The table of every architecture. */
#include <string.h>

#include "base/strings.h"
#include "format/published.h"
#include "models/policy.h"

static const Architecture *const ARCHITECTURES[] = {
    &ACT_ARCHITECTURE,         &BITVLA_ARCHITECTURE,        &DIFFUSION_ARCHITECTURE,
    &EVO1_ARCHITECTURE,        &EVO1_ORIGINAL_ARCHITECTURE, &GROOT_N15_ARCHITECTURE,
    &GROOT_N16_ARCHITECTURE,   &GROOT_N17_ARCHITECTURE,     &OCTO_ARCHITECTURE,
    &OPENVLA_OFT_ARCHITECTURE, &OLD_PI0_ARCHITECTURE,       &PI0_ARCHITECTURE,
    &PI05_ARCHITECTURE,        &SMOLVLA_ARCHITECTURE,       &TURBOVLA_ARCHITECTURE,
    &VLA_ADAPTER_ARCHITECTURE, &VLA_JEPA_ARCHITECTURE};

static const char *const OTHER_LEROBOT_TYPES[] = {"eo1",
                                                  "fastwam",
                                                  "gaussian_actor",
                                                  "lingbot_va",
                                                  "molmoact2",
                                                  "multi_task_dit",
                                                  "pi0_fast",
                                                  "pi0fast",
                                                  "sac",
                                                  "reward_classifier",
                                                  "sarm",
                                                  "tdmpc",
                                                  "vqbet",
                                                  "wall_x",
                                                  "xvla",
                                                  NULL};

const Architecture *find_architecture(const char *folder, Json config)
{
    const char *type = json_text(json_field(config, "type"), "");
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES); i++) {
        const Architecture *architecture = ARCHITECTURES[i];
        if (architecture->recognises
                ? architecture->recognises(folder, config)
                : architecture->options && strcmp(type, architecture->type) == 0)
            return architecture;
    }
    return NULL;
}

const Architecture *require_architecture(const char *folder, Json config)
{
    const Architecture *architecture = find_architecture(folder, config);
    if (architecture)
        return architecture;

    /* The versions of one type are neighbours. */
    Listing known = {0};
    const char *last = "";
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES); i++)
        if (ARCHITECTURES[i]->options && strcmp(ARCHITECTURES[i]->type, last) != 0) {
            last = ARCHITECTURES[i]->type;
            listing_add(&known, "%s", last);
        }

    const char *type = json_text(json_field(config, "type"), NULL);
    if (!type)
        error_set(config.error, SINEW_UNSUPPORTED,
                  "%s names no policy type and no model_type, so it is neither LeRobot's nor "
                  "transformers'",
                  config.file);
    else
        error_set(config.error, SINEW_UNSUPPORTED, "%s: %s policy type \"%.100s\"; sinew runs: %s",
                  config.file, is_listed(OTHER_LEROBOT_TYPES, type) ? "unsupported" : "unknown",
                  type, known.text);
    return NULL;
}

static bool try_importing(const Architecture *architecture, Import *import)
{
    if (!imports_gguf(import))
        return architecture->import && architecture->import(import);
    if (!architecture->gguf_name || !is_vla_cpp_file(import->settings, architecture->gguf_name))
        return false;

    architecture->import_gguf(import);
    return true;
}

const Architecture *import_policy(Import *import)
{
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES) && !failed(import->error); i++)
        if (try_importing(ARCHITECTURES[i], import))
            return import_finish(import) ? ARCHITECTURES[i] : NULL;
    return NULL;
}
