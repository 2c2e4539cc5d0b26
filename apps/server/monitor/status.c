#include "server/monitor/status.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "server/cameras.h"
#include "server/log.h"
#include "server/monitor/findings.h"
#include "server/protocol.h"
#include "server/wire/strict_json.h"

/* `before` is JSON, such as a comma and a key. */
static void put_number(FILE *file, const char *before, double number)
{
    fprintf(file, isfinite(number) ? "%s%.9g" : "%snull", before, number);
}

static void put_flag(FILE *file, const char *before, bool flag)
{
    fprintf(file, "%s%s", before, flag ? "true" : "false");
}

static void put_floats(FILE *file, const char *before, const float *values, size_t count)
{
    fprintf(file, "%s[", before);
    for (size_t i = 0; i < count; i++)
        put_number(file, i > 0 ? "," : "", values[i]);
    fputc(']', file);
}

static void put_range(FILE *file, const sinew_range *range, size_t size)
{
    put_floats(file, ",\"low\":", range ? range->low : NULL, range ? size : 0);
    put_floats(file, ",\"high\":", range ? range->high : NULL, range ? size : 0);
}

static void put_findings(FILE *file, const Situation *s)
{
    Findings findings;
    diagnose(s, &findings);
    fputs(",\"findings\":[", file);
    for (size_t i = 0; i < findings.count; i++) {
        const Finding *finding = &findings.items[i];
        put_json_text(file, i > 0 ? ",{\"kind\":" : "{\"kind\":", finding->kind);
        put_json_text(file, ",\"level\":", finding->level);
        put_json_text(file, ",\"title\":", finding->title);
        put_json_text(file, ",\"detail\":", finding->detail);
        fputc('}', file);
    }
    fputc(']', file);
}

static void put_failure(FILE *file, const char *key, const Failure *failure, const char *message,
                        double now)
{
    if (!failed(&failure->error))
        return;

    fprintf(file, ",\"%s\":{", key);
    put_json_text(file, "\"message\":", message);
    put_json_text(file, ",\"action\":", failure->action);
    put_json_text(file, ",\"client\":", failure->host);
    put_number(file, ",\"age\":", now - failure->time);
    fputc('}', file);
}

static void put_traffic(FILE *file, const Situation *s)
{
    const Traffic *traffic = &s->seen.traffic;
    put_failure(file, "error", &traffic->failure, shown_error(s), s->now);
    put_failure(file, "stray", &traffic->stray, traffic->stray.error.message, s->now);

    size_t count = traffic->answers < KEPT_LATENCIES ? traffic->answers : KEPT_LATENCIES;
    fprintf(file, ",\"clients\":%zu,\"answers\":%" PRIu64 ",\"latencies\":[", s->clients,
            traffic->answers);
    for (size_t i = 0; i < count; i++)
        put_number(file, i > 0 ? "," : "", latency_at(traffic, count - 1 - i));
    fputc(']', file);

    if (s->serves_language && count > 0)
        fprintf(file, ",\"tokens\":{\"prompt\":%zu,\"cached\":%zu,\"answer\":%zu}",
                traffic->prompt_tokens, traffic->cached_tokens, traffic->answer_tokens);
}

static void put_warnings(FILE *file, Notices *notices, const sinew_model_info *info)
{
    size_t count = 0;
    fputs(",\"warnings\":[", file);
    for (; notice_at(notices, count); count++)
        put_json_text(file, count > 0 ? "," : "", notice_at(notices, count));
    for (size_t i = 0; info && i < info->warning_count; i++)
        put_json_text(file, count + i > 0 ? "," : "", info->warnings[i]);
    fputc(']', file);
}

static void put_cameras(FILE *file, const sinew_model_info *info, const Record *record)
{
    fputs(",\"cameras\":[", file);
    for (size_t i = 0; i < info->camera_count; i++) {
        const sinew_frame *frame = recorded_frame(record, info->cameras[i]);
        put_json_text(file, i > 0 ? ",{\"name\":" : "{\"name\":", robot_name(info->cameras[i]));
        put_flag(file, ",\"is_optional\":", info->cameras[i]->is_optional);
        if (frame)
            fprintf(file, ",\"width\":%zu,\"height\":%zu", frame->width, frame->height);
        fputc('}', file);
    }
    fputc(']', file);
}

static void put_state(FILE *file, const Situation *s)
{
    const sinew_observation *observation = &s->seen.record->observation;
    const sinew_range *range = range_of_state(s);
    put_floats(file, ",\"state\":{\"values\":", observation->state, observation->state_size);
    put_flag(file, ",\"is_normalised\":", observation->has_normalised_state);
    put_range(file, range, observation->state_size);

    fputs(",\"is_outside\":[", file);
    for (size_t i = 0; i < observation->state_size; i++)
        put_flag(file, i > 0 ? "," : "", range && is_outside(range, i, observation->state[i]));
    fputs("]}", file);
}

static void put_chunk(FILE *file, const sinew_model_info *info, const Record *record)
{
    size_t width = info->action_size;
    bool is_normalised = record->observation.wants_normalised_actions;
    fputs(",\"chunk\":{\"rows\":[", file);
    for (size_t row = 0; row < record->rows; row++)
        put_floats(file, row > 0 ? "," : "", record->chunk + row * width, width);
    put_flag(file, "],\"is_normalised\":", is_normalised);
    put_range(file, is_normalised ? NULL : info->action_range, width);
    fputc('}', file);
}

static void put_policy(FILE *file, const Situation *s)
{
    const sinew_model_info *info = s->info;
    const Record *record = s->seen.record;
    fprintf(file, ",\"budget\":{\"fps\":%zu,\"action_steps\":%zu", s->fps, budget_rows(s));
    put_number(file, ",\"seconds\":", budget_seconds(s));
    fputc('}', file);
    if (record->number == 0)
        return;

    fprintf(file, ",\"prediction\":{\"number\":%" PRIu64, record->number);
    put_number(file, ",\"age\":", s->now - record->time);
    put_json_text(file, ",\"task\":", record->observation.task);
    put_json_text(file, ",\"default_task\":", info->default_task);
    put_flag(file, ",\"reads_task\":", info->needs_task);
    fprintf(file, ",\"task_tokens\":%zu", record->observation.token_count);
    put_cameras(file, info, record);
    put_state(file, s);
    put_chunk(file, info, record);
    fputc('}', file);
}

void status_write(Server *server, FILE *file)
{
    JobCounts jobs = engine_job_counts(server->engine);
    Situation s = {.seen = snapshot_glimpse(server->snapshot),
                   .serves_language = server->protocol->serves_language,
                   .url = server_url(server),
                   .clients = atomic_load(&server->connections),
                   .jobs = jobs.waiting + jobs.running,
                   .fps = server->settings.fps};
    s.now = clock_seconds();
    s.phase = atomic_load(&server->phase);
    s.info = s.phase == PHASE_READY ? server->info : NULL;

    put_json_text(file, "{\"model\":", server->settings.model_name);
    put_json_text(file, ",\"protocol\":", server->protocol->name);
    put_findings(file, &s);
    put_traffic(file, &s);
    put_warnings(file, server->notices, s.info);
    if (s.info) {
        put_json_text(file, ",\"architecture\":", s.info->architecture);
        put_json_text(file, ",\"device\":", s.info->device);
        put_json_text(file, ",\"precision\":", s.info->precision);
    }
    if (s.info && !s.serves_language)
        put_policy(file, &s);

    fputs("}\n", file);
    snapshot_release(server->snapshot);
}
