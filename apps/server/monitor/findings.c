#include "server/monitor/findings.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "image/picture.h"
#include "server/log.h"

#define IDLE_SECONDS 3.0
#define STILL_PER_ROW 1e-3 /* of a range's width */

enum {
    STILL_ROWS = 10, /* beyond which a chunk is allowed no more */
    DARKEST_VISIBLE = 16,
    SAMPLES_ACROSS = 64,
    FROZEN_REPEATS = 4,
    JUDGED_LATENCIES = 20
};

static PRINTF_LIKE(4) Finding *add(Findings *findings, const char *kind, const char *level,
                                   const char *title, ...)
{
    Finding *finding = &findings->items[findings->count++];
    *finding = (Finding){kind, level, "", ""};
    va_list arguments;
    va_start(arguments, title);
    vsnprintf(finding->title, sizeof finding->title, title, arguments);
    va_end(arguments);
    return finding;
}

static PRINTF_LIKE(2) void explain(Finding *finding, const char *format, ...)
{
    size_t length = strlen(finding->detail);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->detail + length, sizeof finding->detail - length, format, arguments);
    va_end(arguments);
}

/* ---- Requests ---- */

size_t budget_rows(const Situation *s)
{
    return s->seen.record->executed_rows ? s->seen.record->executed_rows : s->info->action_steps;
}

double budget_seconds(const Situation *s)
{
    return (double)budget_rows(s) / (double)s->fps;
}

const char *shown_error(const Situation *s)
{
    const Error *error = &s->seen.traffic.failure.error;
    bool is_private = s->serves_language && outcome_of(error) == OUTCOME_REFUSED;
    return is_private ? "It was refused. The reason may quote a prompt, so only the log has it."
                      : error->message;
}

static void find_error(const Situation *s, Findings *findings)
{
    const Traffic *traffic = &s->seen.traffic;
    const Failure *failure = &traffic->failure;
    if (failed(&failure->error) && failure->time >= traffic->answer_time) {
        bool has_left = failure->error.status == SINEW_CANCELLED;
        explain(add(findings, "error", has_left ? "waiting" : "bad", "The last request %s",
                    has_left ? "was cancelled" : "failed"),
                "%s", shown_error(s));
    }
}

static void find_silence(const Situation *s, Findings *findings)
{
    const Traffic *traffic = &s->seen.traffic;
    double silence = s->now - fmax(traffic->answer_time, traffic->failure.time);
    if (s->clients == 0)
        explain(add(findings, "no_client", "waiting", "No client is connected"),
                "The server listens on %s. Start the robot's client, and check its address and "
                "protocol.",
                s->url.text);
    else if (traffic->answers == 0 && !failed(&traffic->failure.error))
        explain(add(findings, "idle", "waiting", "No actions have been sent yet"), "%s",
                s->jobs > 0 ? "The first prediction is running."
                            : "A client is connected, but it has not asked for any.");
    else if (s->jobs == 0 && silence > IDLE_SECONDS + 2 * budget_seconds(s))
        explain(add(findings, "idle", "waiting", "No request for %.0f s", silence),
                "A client is connected, but it has stopped asking for actions. It may be waiting "
                "for a camera or a motor.");
}

/* One slow request in ten already makes an arm stutter. */
static void find_slowness(const Situation *s, Findings *findings)
{
    const Traffic *traffic = &s->seen.traffic;
    size_t count = traffic->answers < JUDGED_LATENCIES ? traffic->answers : JUDGED_LATENCIES;
    size_t late = 0;
    double slowest = 0;
    for (size_t age = 0; age < count; age++) {
        late += latency_at(traffic, age) > budget_seconds(s);
        slowest = fmax(slowest, latency_at(traffic, age));
    }

    if (late > 0 && 10 * late >= count)
        explain(add(findings, "slow", "bad", "Predictions are too slow for %zu Hz", s->fps),
                "%zu of the last %zu took longer than their actions last, and up to %.1f ms "
                "against %.1f ms, so the arm has to wait. `sinew bench` shows where the time goes, "
                "and --fps sets the rate.",
                late, count, slowest * 1e3, budget_seconds(s) * 1e3);
}

/* ---- The state ---- */

const sinew_range *range_of_state(const Situation *s)
{
    const sinew_observation *observation = &s->seen.record->observation;
    bool is_comparable =
        observation->state_size == s->info->state_size && !observation->has_normalised_state;
    return is_comparable ? s->info->state_range : NULL;
}

static void find_strange_state(const Situation *s, Findings *findings)
{
    const sinew_range *range = range_of_state(s);
    const float *state = s->seen.record->state;
    size_t size = s->info->state_size;
    size_t count = 0;
    size_t first = 0;
    for (size_t i = 0; range && i < size; i++)
        if (is_outside(range, i, state[i]) && count++ == 0)
            first = i;

    if (count > 0)
        explain(add(findings, "range", "bad", "The state is outside the training range"),
                "That is so for %zu of its %zu values: state[%zu] is %.4g, and its range is %.4g "
                "to %.4g. %s",
                count, size, first, (double)state[first], (double)range->low[first],
                (double)range->high[first], guess_units(range, state, size));
}

/* ---- Cameras ---- */

static bool is_black(const sinew_frame *frame)
{
    size_t down = divide_up(frame->height, SAMPLES_ACROSS);
    size_t across = divide_up(frame->width, SAMPLES_ACROSS);
    for (size_t y = 0; y < frame->height; y += down) {
        for (size_t x = 0; x < frame->width; x += across) {
            const uint8_t *pixel = frame->pixels + (y * frame->width + x) * pixel_bytes(frame);
            for (size_t colour = 0; colour < COLOURS; colour++) {
                float level = frame->format == SINEW_PIXELS_RGB_FLOATS
                                  ? ((const float *)pixel)[colour] * UINT8_MAX
                                  : (float)pixel[colour];
                if (level >= DARKEST_VISIBLE)
                    return false;
            }
        }
    }
    return true;
}

static void find_dead_cameras(const Record *record, Findings *findings)
{
    Listing black = {0};
    Listing frozen = {0};
    for (size_t i = 0; i < record->observation.frame_count; i++) {
        const sinew_frame *frame = &record->frames[i];
        if (frame->pixels && is_black(frame))
            listing_add(&black, "%s", frame->camera);
        else if (record->repeats[i] >= FROZEN_REPEATS)
            listing_add(&frozen, "%s (%zu times)", frame->camera, record->repeats[i] + 1);
    }

    if (black.text[0])
        explain(add(findings, "black", "bad", "A camera is black"),
                "Nothing can be seen in %s. Check the lens cap and the exposure, and that bytes "
                "run to 255, not to 1.",
                black.text);
    if (frozen.text[0])
        explain(add(findings, "frozen", "bad", "A camera is frozen"),
                "The very same picture keeps coming from %s. A real camera has noise, so its "
                "stream has probably stopped.",
                frozen.text);
}

/* ---- Actions ---- */

static void find_stillness(const Situation *s, Findings *findings)
{
    const Record *record = s->seen.record;
    const sinew_observation *observation = &record->observation;
    const sinew_range *range = range_of_state(s);
    size_t joints = s->info->action_size;
    if (record->rows == 0 || observation->state_size < joints ||
        observation->has_normalised_state || observation->wants_normalised_actions)
        return;

    double share = STILL_PER_ROW * (double)smaller(record->rows, STILL_ROWS);
    for (size_t joint = 0; joint < joints; joint++) {
        double width = range && isfinite(width_of(range, joint)) ? width_of(range, joint) : 1;
        for (size_t row = 0; row < record->rows; row++)
            if (fabsf(record->chunk[row * joints + joint] - record->state[joint]) > share * width)
                return;
    }

    explain(add(findings, "still", "bad", "The actions barely differ from the state"),
            "The policy asks the arm to stay where it is. It may take the task for done, or not "
            "know this scene or this wording of the task.");
}

static void find_nothing_wrong(const Situation *s, Findings *findings)
{
    if (s->serves_language)
        explain(add(findings, "fine", "good", "The model is ready"), "It answers on %s/v1.",
                s->url.text);
    else
        explain(add(findings, "fine", "good", "Actions are being sent"),
                "Nothing looks wrong from here. If the arm still does not move, check that each "
                "picture is from the camera that it is named after, and that the motors have "
                "torque.");
}

void diagnose(const Situation *s, Findings *findings)
{
    findings->count = 0;
    if (s->phase == PHASE_STOPPING) {
        add(findings, "stopping", "waiting", "The server is stopping");
        return;
    }

    if (s->phase == PHASE_LOADING)
        explain(add(findings, "loading", "waiting", "The model is loading"),
                "Requests wait until it is ready.");

    /* LeRobot's rules drop observations all the time, which must not hide a fault. */
    bool was_cancelled = s->seen.traffic.failure.error.status == SINEW_CANCELLED;
    if (!was_cancelled)
        find_error(s, findings);
    if (s->info && !s->serves_language) {
        find_silence(s, findings);
        find_strange_state(s, findings);
        find_dead_cameras(s->seen.record, findings);
        find_stillness(s, findings);
        find_slowness(s, findings);
    }
    if (was_cancelled)
        find_error(s, findings);
    if (findings->count == 0)
        find_nothing_wrong(s, findings);
}
