/* `sinew bench`. */
#include "cli/bench/bench.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "cli/bench/measures.h"
#include "cli/inputs.h"
#include "cli/settings.h"

static void keep_timing(void *context, const Timing *timing)
{
    Side *side = context;
    if (side->tally)
        profile_add(&side->tally->profile, timing, &side->profiling);
}

static bool add_side(Bench *bench, const Context *context)
{
    Side *side = &bench->sides[bench->side_count++];
    side->context = *context;
    sinew_session_options options = session_options(context, &bench->workload.observation);
    options.diagnostics =
        &(Diagnostics){.on_timing = context->arguments->profile ? keep_timing : NULL};
    options.observer_context = side;

    double start = clock_seconds();
    sinew_status status =
        sinew_session_create(context->model, &options, &side->session, context->error);
    side->load_ms = (context->load_seconds + clock_seconds() - start) * 1e3;
    return status == SINEW_OK;
}

static void free_side(Side *side)
{
    sinew_session_free(side->session);
    for (Part part = 0; part < PART_COUNT; part++)
        free(side->tallies[part].profile.rows);
}

/* The model is the caller's to free, even after a failure. */
static bool add_rival(Bench *bench, const Context *context, sinew_model **model)
{
    Arguments *arguments = region_allocate(context->region, 1, sizeof *arguments, context->error);
    if (!arguments)
        return false;

    *arguments = *context->arguments;
    Context rival = *context;
    rival.arguments = arguments;
    if (apply_changes(context, arguments->versus, arguments) && load_model(&rival, model) &&
        add_side(bench, &rival))
        return true;

    Error cause = *context->error;
    *context->error = (Error){0};
    return fail(context->error, cause.status, "--versus: %s", cause.message);
}

static bool fit_language_workload(Bench *bench, const Context *context)
{
    size_t room = SIZE_MAX;
    for (size_t i = 0; i < bench->side_count; i++)
        room = smaller(room, sinew_session_describe(bench->sides[i].session)->context_length);
    if (!make_language_workload(context, room, &bench->workload))
        return false;

    /* Only --versus mmproj=FILE can give one side a tower of its own. */
    const sinew_language_info *last = bench->sides[bench->side_count - 1].context.info->language;
    bench->workload.has_part[PART_VISION] &= last->view_tokens > 0;
    return true;
}

/* The sides take turns, and each goes first in every other round, so that a machine that heats up
 * or gets busy slows both alike. */
static bool measure(Bench *bench, const Context *context, Part part)
{
    size_t runs = bench->workload.runs;
    size_t warm_up = context->arguments->warm_up;
    for (size_t i = 0; i < bench->side_count; i++)
        bench->sides[i].tallies[part].seconds =
            region_allocate(context->region, runs, sizeof(double), context->error);
    if (failed(context->error))
        return false;

    for (size_t round = 0; round < warm_up + runs; round++) {
        for (size_t turn = 0; turn < bench->side_count; turn++) {
            Side *side = &bench->sides[(round + turn) % bench->side_count];
            Tally *tally = round < warm_up ? NULL : &side->tallies[part];
            if (!run_part(&bench->workload, side, part, tally, round - warm_up))
                return false;
        }
    }

    for (size_t i = 0; i < bench->side_count; i++) {
        Tally *tally = &bench->sides[i].tallies[part];
        tally->median = sort_for_median(tally->seconds, runs);
        profile_sort(&tally->profile);
    }
    return true;
}

bool run_bench(const Context *context)
{
    Bench bench = {0};
    sinew_model *rival = NULL;
    bool is_policy = !context->info->language;
    bool is_fine = (!is_policy || make_policy_workload(context, &bench.workload)) &&
                   add_side(&bench, context) &&
                   (context->arguments->versus.count == 0 || add_rival(&bench, context, &rival)) &&
                   (is_policy || fit_language_workload(&bench, context));

    for (Part part = 0; is_fine && part < PART_COUNT; part++)
        is_fine = !bench.workload.has_part[part] || measure(&bench, context, part);
    if (is_fine)
        report_bench(&bench);

    for (size_t i = 0; i < bench.side_count; i++)
        free_side(&bench.sides[i]);
    sinew_model_free(rival);
    return is_fine;
}
