/* `sinew bench`. */
#include <stdio.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "cli/inputs.h"
#include "cli/language/commands.h"
#include "cli/measures.h"
#include "cli/placement.h"
#include "cli/profile.h"

enum {
    DEFAULT_RUNS = 10
};

typedef struct {
    size_t runs;
    double min_ms, median_ms, p99_ms, load_ms;
    double total_seconds;
} Timings;

static bool measure(const Context *context, sinew_session *session,
                    const sinew_observation *observation, Profile *profile, Timings *timings)
{
    size_t runs = timings->runs;
    double *ms = region_allocate(context->region, runs, sizeof *ms, context->error);
    float *chunk = allocate_chunk(context);
    profile->is_paused = true;
    if (!ms || !predict_chunk(context, session, observation, chunk))
        return false;

    profile->is_paused = false;
    for (size_t run = 0; run < runs; run++) {
        double start = clock_seconds();
        if (!predict_chunk(context, session, observation, chunk))
            return false;
        ms[run] = (clock_seconds() - start) * 1e3;
        timings->total_seconds += ms[run] / 1e3;
    }

    timings->median_ms = sort_for_median(ms, runs);
    timings->min_ms = ms[0];
    timings->p99_ms = ms[divide_up(runs * 99, 100) - 1];
    return true;
}

static void print_result(const Context *context, const sinew_session_info *session,
                         const Timings *timings, Profile *profile)
{
    const Arguments *arguments = context->arguments;
    if (!arguments->json) {
        const sinew_model_info *info = context->info;
        printf("%s on %s: %s, %s, threads: %zu, runs: %zu\n", info->architecture, info->device,
               info->isa, info->precision, session->threads, timings->runs);
        printf("min %.2f ms, median %.2f ms, p99 %.2f ms; load %.0f ms; peak memory %.0f MB\n",
               timings->min_ms, timings->median_ms, timings->p99_ms, timings->load_ms,
               peak_memory_mb());
        if (arguments->profile)
            profile_print(profile, timings->runs, timings->total_seconds);
        return;
    }

    JsonWriter writer = begin_result(context, session->threads);
    write_count(&writer, "runs", timings->runs);
    write_count(&writer, "task_tokens", session->task_tokens);
    write_number(&writer, "min_ms", timings->min_ms);
    write_number(&writer, "median_ms", timings->median_ms);
    write_number(&writer, "p99_ms", timings->p99_ms);
    write_number(&writer, "load_ms", timings->load_ms);
    write_number(&writer, "peak_memory_mb", peak_memory_mb());
    if (arguments->profile)
        profile_write(profile, timings->runs, &writer);
    end_result(&writer);
}

bool run_bench(const Context *context)
{
    if (context->info->language)
        return bench_language(context);

    sinew_observation observation;
    Profile *profile = region_allocate(context->region, 1, sizeof *profile, context->error);
    if (!profile || !made_up_observation(context, &observation))
        return false;

    sinew_session_options options = session_options(context, &observation);
    options.on_timing = context->arguments->profile ? profile_record : NULL;
    options.observer_context = profile;

    sinew_session *session;
    double start = clock_seconds();
    if (sinew_session_create(context->model, &options, &session, context->error) != SINEW_OK)
        return false;

    Timings timings = {.runs = context->arguments->runs ? context->arguments->runs : DEFAULT_RUNS,
                       .load_ms = (context->load_seconds + clock_seconds() - start) * 1e3};
    bool measured = measure(context, session, &observation, profile, &timings);
    if (measured)
        print_result(context, sinew_session_describe(session), &timings, profile);
    sinew_session_free(session);
    return measured;
}
