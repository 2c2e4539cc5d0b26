#include "api/fit.h"

#include "api/language/generator.h"
#include "api/session.h"
#include "base/capacity.h"
#include "runtime/reserve.h"

typedef struct {
    const sinew_model *model;
    Capacity physical, reservable;
} Machine;

/* What a session needs, against the capacity that it passes if there is one. */
typedef struct {
    size_t bytes;
    Capacity capacity;
    bool is_known, fits;
} Need;

static Need need_of(const Machine *machine, const sinew_session_options *options)
{
    const sinew_model *model = machine->model;
    SlotLimits limits = session_limits(model, options, false);
    RunnerSize size;
    if (!measure_runner(&model->program, &limits, options->threads, &size, &(Error){0}))
        return (Need){0};

    size_t all = size_sum(size.used, size.reserved);
    if (model->language)
        all = size_sum(all, generator_bytes(model->tokenizer, limits.cache_rows));
    if (size.used > machine->physical.left || machine->reservable.left == SIZE_MAX)
        return (Need){size.used, machine->physical, true, size.used <= machine->physical.left};
    return (Need){all, machine->reservable, true, all <= machine->reservable.left};
}

/* Halves one setting, or two together, until the session fits. */
static Need halve_to_fit(const Machine *machine, const sinew_session_options *trial, size_t *first,
                         size_t *second)
{
    Need need = {0};
    while (!need.fits && *first > 1) {
        *first /= 2;
        if (second)
            *second = larger(*second / 2, 1);
        need = need_of(machine, trial);
    }
    return need;
}

/* The levers that change no result come first. */
static Listing advise_session(const Machine *machine, const sinew_session_options *given)
{
    Listing advice = {0};
    sinew_session_options trial = *given;
    const struct {
        size_t *value;
        const char *name;
    } levers[] = {{&trial.prefill_chunk, "--prefill-chunk"},
                  {&trial.threads, "--threads"},
                  {&trial.context_length, "--context"}};

    for (size_t i = 0; i < COUNT_OF(levers); i++) {
        Need need = halve_to_fit(machine, &trial, levers[i].value, NULL);
        if (need.fits) {
            listing_add(&advice, "%s %zu would need %zu MB", levers[i].name, *levers[i].value,
                        megabytes_up(need.bytes));
            return advice;
        }
        trial = *given;
    }

    Need need = halve_to_fit(machine, &trial, &trial.max_frame_width, &trial.max_frame_height);
    if (need.fits)
        listing_add(&advice, "frames of %zu x %zu would need %zu MB", trial.max_frame_width,
                    trial.max_frame_height, megabytes_up(need.bytes));
    return advice;
}

/* Fills in the defaults of the settings that this kind of model has, and clears the others. */
static sinew_session_options settled(const sinew_model *model, const sinew_session_options *given,
                                     const Pool *pool)
{
    sinew_session_options options = {.threads = pool_threads(pool)};
    if (model->language) {
        options.context_length = session_limits(model, given, false).cache_rows;
        options.prefill_chunk = given->prefill_chunk;
    } else {
        Grid frame = policy_limits(model, given).frame;
        options.max_frame_width = frame.width;
        options.max_frame_height = frame.height;
    }
    return options;
}

void explain_unfit_session(const sinew_model *model, const sinew_session_options *options,
                           Error *error)
{
    /* The threads' stacks count against a limit on addresses. */
    Pool *pool =
        error->status == SINEW_OUT_OF_MEMORY ? pool_create(options->threads, &(Error){0}) : NULL;
    if (!pool)
        return;

    Machine machine = {model, memory_capacity("", LIMIT_PHYSICAL),
                       memory_capacity("", LIMITS_OF_RESERVING)};
    sinew_session_options given = settled(model, options, pool);
    pool_free(pool);

    Need need = need_of(&machine, &given);
    if (!need.is_known || need.fits)
        return;

    Listing what = {0};
    if (model->language)
        listing_add(&what, "a session with a context of %zu tokens", given.context_length);
    else if (model->traits.resizes_frames || model->features.camera_count == 0)
        listing_add(&what, "a session");
    else
        listing_add(&what, "a session for frames of %zu x %zu", given.max_frame_width,
                    given.max_frame_height);
    Listing advice = advise_session(&machine, &given);
    *error = (Error){0};
    check_fit(need.capacity, what.text, need.bytes, advice.text, error);
}
