/* Checks a stream's options, and fills in their defaults. */
#include <math.h>

#include "api/overlap.h"
#include "api/stream/stream.h"

#define USUAL_ENSEMBLE_COEFFICIENT 0.01 /* that of ACT's paper */

enum {
    USUAL_FPS = 30,
    USUAL_BLEND_ROWS = 10
};

static sinew_seam usual_seam(const sinew_model *model)
{
    if (model->info.takes_overlap)
        return SINEW_SEAM_GUIDED;
    return model->architecture == &ACT_ARCHITECTURE ? SINEW_SEAM_ENSEMBLE : SINEW_SEAM_BLEND;
}

static bool check_unsigned(const char *name, double value, Error *error)
{
    return (isfinite(value) && value >= 0) ||
           fail(error, SINEW_BAD_INPUT, "%s is %g, but it must be finite and not negative", name,
                value);
}

static bool check_seam_options(const sinew_stream_options *o, sinew_seam seam, Error *error)
{
    static const char *const names[] = {[SINEW_SEAM_GUIDED] = "guided",
                                        [SINEW_SEAM_ENSEMBLE] = "an ensemble",
                                        [SINEW_SEAM_BLEND] = "a blend",
                                        [SINEW_SEAM_CUT] = "a cut"};
    bool has_guidance = o->guidance.horizon || o->guidance.schedule || o->guidance.max_weight != 0;
    const char *idle = NULL;
    if (has_guidance && seam != SINEW_SEAM_GUIDED)
        idle = "guidance";
    else if (o->ensemble_coefficient && seam != SINEW_SEAM_ENSEMBLE)
        idle = "ensemble_coefficient";
    else if (o->blend_rows && seam != SINEW_SEAM_BLEND && seam != SINEW_SEAM_GUIDED)
        idle = "blend_rows";

    if (idle)
        return fail(error, SINEW_BAD_INPUT, "%s would have no effect, as the seam is %s", idle,
                    names[seam]);
    if (o->ensemble_coefficient && !isfinite(*o->ensemble_coefficient))
        return fail(error, SINEW_BAD_INPUT, "ensemble_coefficient is not finite");
    return check_guidance(&o->guidance, error);
}

bool settle_rules(StreamRules *rules, const sinew_model *model, const sinew_stream_options *options,
                  Error *error)
{
    const sinew_stream_options *o = options;
    const Features *features = &model->features;
    if (!check_is_policy(model, error))
        return false;
    if ((unsigned)o->seam > SINEW_SEAM_CUT)
        return fail(error, SINEW_UNSUPPORTED, "unknown seam %d", (int)o->seam);

    sinew_seam seam = o->seam ? o->seam : usual_seam(model);
    if ((seam == SINEW_SEAM_GUIDED && !check_takes_overlap(model, error)) ||
        !check_seam_options(o, seam, error) || !check_unsigned("fps", o->fps, error) ||
        !check_unsigned("min_latency", o->min_latency, error))
        return false;
    if (o->interval > features->needed_rows)
        return fail(error, SINEW_BAD_INPUT, "the interval is %zu rows, but a chunk has only %zu",
                    o->interval, features->needed_rows);

    size_t half = larger(features->needed_rows / 2, 1);
    size_t interval = seam == SINEW_SEAM_ENSEMBLE ? 1 : smaller(features->action_steps, half);
    double coefficient =
        features->ensembles ? features->ensemble_coefficient : USUAL_ENSEMBLE_COEFFICIENT;
    *rules = (StreamRules){.fps = o->fps > 0 ? o->fps : USUAL_FPS,
                           .min_latency = o->min_latency,
                           .interval = o->interval ? o->interval : interval,
                           .blend_rows = o->blend_rows ? o->blend_rows : USUAL_BLEND_ROWS,
                           .seam = seam,
                           .guidance = o->guidance,
                           .ensemble_coefficient =
                               o->ensemble_coefficient ? *o->ensemble_coefficient : coefficient};
    return true;
}
