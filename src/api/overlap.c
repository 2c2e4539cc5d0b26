#include "api/overlap.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "api/boundary.h"
#include "base/vector_check.h"

enum {
    USUAL_HORIZON = 10,
    USUAL_MAX_WEIGHT = 10
};

static sinew_schedule read_schedule(Json name)
{
    static const char *const names[] = {[SINEW_SCHEDULE_DEFAULT] = "",
                                        [SINEW_SCHEDULE_LINEAR] = "LINEAR",
                                        [SINEW_SCHEDULE_EXPONENTIAL] = "EXP",
                                        [SINEW_SCHEDULE_ZEROS] = "ZEROS",
                                        [SINEW_SCHEDULE_ONES] = "ONES"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(json_text(name, ""), names[i]) == 0)
            return (sinew_schedule)i;

    json_refuse(name, SINEW_UNSUPPORTED, "it must be LINEAR, EXP, ZEROS or ONES");
    return SINEW_SCHEDULE_DEFAULT;
}

sinew_guidance read_guidance(Json config)
{
    Json rtc = json_field(config, "rtc_config");
    Json weight = json_field(rtc, "max_guidance_weight");
    return (sinew_guidance){.horizon = json_size(json_field(rtc, "execution_horizon"), 0),
                            .schedule = read_schedule(json_field(rtc, "prefix_attention_schedule")),
                            .max_weight = weight.value ? read_positive(weight, 1) : 0};
}

bool check_guidance(const sinew_guidance *guidance, Error *error)
{
    if ((unsigned)guidance->schedule > SINEW_SCHEDULE_ONES)
        return fail(error, SINEW_UNSUPPORTED, "unknown schedule %d", (int)guidance->schedule);
    return (isfinite(guidance->max_weight) && guidance->max_weight >= 0) ||
           fail(error, SINEW_BAD_INPUT, "max_weight is %g, but it must be positive and finite",
                (double)guidance->max_weight);
}

bool check_takes_overlap(const sinew_model *model, Error *error)
{
    const sinew_model_info *info = &model->info;
    if (info->takes_overlap)
        return true;

    const char *cause =
        model->traits.adds_state ? "has actions relative to each chunk's own start"
        : model->traits.is_flow
            ? "changes its solver's actions (adapt_to_pi_aloha or postprocess_action_dim)"
            : "has no flow solver";
    return fail(
        error, SINEW_UNSUPPORTED,
        "real-time chunking cannot guide this %s policy, as it %s; blend its chunks instead",
        info->architecture, cause);
}

sinew_guidance settled_guidance(const sinew_model *model, sinew_guidance guidance, size_t delay)
{
    const sinew_guidance *saved = &model->features.guidance;
    if (guidance.horizon == 0 && saved->horizon > delay)
        guidance.horizon = saved->horizon;
    if (guidance.schedule == SINEW_SCHEDULE_DEFAULT)
        guidance.schedule = saved->schedule;
    if (guidance.max_weight == 0)
        guidance.max_weight = saved->max_weight;

    /* A horizon within the delay guides only rows that are thrown away, and a weight above the
     * count of steps makes the first step overshoot. */
    if (guidance.horizon == 0)
        guidance.horizon = larger(USUAL_HORIZON, size_product(2, delay));
    if (guidance.max_weight == 0)
        guidance.max_weight = (float)smaller(USUAL_MAX_WEIGHT, model->info.solver_steps);
    return guidance;
}

static void move_relative_rows(const sinew_model *model, const float *earlier_state,
                               const float *state, size_t rows, float *actions)
{
    const Processors *steps = &model->processors;
    size_t width = model->features.action_size;
    for (size_t row = 0; row < rows; row++, actions += width) {
        for (size_t joint = 0; joint < width; joint++) {
            if (!steps->is_relative[joint])
                continue;

            float goal = unnormalised(&steps->action, joint, actions[joint]) + earlier_state[joint];
            actions[joint] = normalised(&steps->action, joint, goal - state[joint]);
        }
    }
}

bool take_overlap(sinew_session *session, const sinew_overlap *given, const float *state,
                  PolicyInput *input, Error *error)
{
    const sinew_model *model = session->model;
    const Features *features = &model->features;
    sinew_overlap overlap;
    if (!given)
        return true;
    if (!adopt_struct(&overlap, sizeof overlap, given, "sinew_overlap", error) ||
        !check_takes_overlap(model, error) || !check_guidance(&overlap.guidance, error))
        return false;

    sinew_guidance guidance = settled_guidance(model, overlap.guidance, overlap.delay);
    size_t rows = smaller(guidance.horizon, smaller(overlap.rows, features->chunk_size));
    size_t count = rows * features->action_size;
    if (rows == 0)
        return true;
    if (!overlap.normalised_actions)
        return fail(error, SINEW_BAD_INPUT, "the overlap has %zu rows, but no normalised_actions",
                    overlap.rows);
    if (!check_vector("overlap", overlap.normalised_actions, count, count, error))
        return false;

    /* They may be the session's own normalised_actions, which this prediction overwrites. */
    memcpy(session->earlier, overlap.normalised_actions, count * sizeof(float));
    if (state && model->processors.is_relative) {
        if (!overlap.state)
            return fail(error, SINEW_BAD_INPUT,
                        "the policy's actions are relative, so an overlap needs the state that "
                        "its chunk was predicted from");
        if (!check_vector("overlap's state", overlap.state, features->state_size,
                          features->state_size, error))
            return false;
        move_relative_rows(model, overlap.state, state, rows, session->earlier);
    }

    guidance.horizon = rows;
    input->overlap =
        (Overlap){session->earlier, features->action_size, smaller(overlap.delay, rows), guidance};
    return true;
}
