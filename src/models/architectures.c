/* The table of every architecture. */
#include <string.h>

#include "base/strings.h"
#include "models/policy.h"

static const Architecture *const ARCHITECTURES[] = {
    &ACT_ARCHITECTURE,       &DIFFUSION_ARCHITECTURE, &EVO1_ARCHITECTURE, &GROOT_N15_ARCHITECTURE,
    &GROOT_N17_ARCHITECTURE, &OLD_PI0_ARCHITECTURE,   &PI0_ARCHITECTURE,  &PI05_ARCHITECTURE,
    &SMOLVLA_ARCHITECTURE,   &VLA_JEPA_ARCHITECTURE};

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
        if (architecture->recognises ? architecture->recognises(folder, config)
                                     : strcmp(type, architecture->type) == 0)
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
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES); i++)
        if (i == 0 || strcmp(ARCHITECTURES[i]->type, ARCHITECTURES[i - 1]->type) != 0)
            listing_add(&known, "%s", ARCHITECTURES[i]->type);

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
