/* Opening and closing a link. */
#include "backend/hexagon/link_state.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/sizes.h"

enum {
    RESERVED_THREADS = 2, /* for FastRPC and the firmware */
    FAST_WORDS_VERSION = 69
};

static const double USUAL_TIMEOUT_SECONDS = 10;
static const double EMULATED_TIMEOUT_SECONDS = 600;

static bool choose_threads(sinew_npu_info *info, size_t wanted, Error *error)
{
    /* Where the firmware gives no count, only one thread is known to be safe. */
    size_t spare = larger(info->hardware_threads, RESERVED_THREADS + 1) - RESERVED_THREADS;
    size_t most = smaller(smaller(spare, info->vector_units), MOST_DSP_THREADS);
    info->threads = wanted ? wanted : most;
    if (wanted <= most)
        return true;

    return fail(error, SINEW_BAD_INPUT,
                "npu_threads is %zu, but at most %zu NPU threads are safe: the NPU reports %zu "
                "hardware threads, of which the system needs %d, and %zu vector units",
                wanted, most, info->hardware_threads, RESERVED_THREADS, info->vector_units);
}

static bool start(Link *link, const LinkSettings *settings, Error *error)
{
    if (!(settings->timeout_seconds >= 0))
        return fail(error, SINEW_BAD_INPUT, "npu_timeout_seconds must not be negative or NaN");

    Chip chip;
    if (!fastrpc_load(&link->rpc, settings->program_folder, error))
        return false;

    double usual = link->rpc.emulator ? EMULATED_TIMEOUT_SECONDS : USUAL_TIMEOUT_SECONDS;
    link->timeout_seconds = settings->timeout_seconds > 0 ? settings->timeout_seconds : usual;
    if (!life_find_chip(link, &chip, error))
        return false;

    link->info = (sinew_npu_info){
        .version = chip.version,
        .program_version = chip.version < FAST_WORDS_VERSION ? chip.version : FAST_WORDS_VERSION,
        .vector_units = chip.vector_units,
        .flushes_everything = settings->flushes_everything,
        .emulator = link->rpc.emulator ? link->rpc.emulator() : NULL};

    return life_begin(link, error) && choose_threads(&link->info, settings->threads, error) &&
           life_start_threads(link, error);
}

Link *link_open(const LinkSettings *settings, Error *error)
{
    Link *link = allocate(1, sizeof *link, error);
    if (!link)
        return NULL;

    pthread_mutex_init(&link->lock, NULL);
    if (!start(link, settings, error)) {
        link_close(link);
        return NULL;
    }
    link->first_info = link->info;
    link->first_generation = link->generation;
    return link;
}

void link_close(Link *link)
{
    if (!link)
        return;

    life_end(link);
    courier_dismiss(link->courier);
    pthread_mutex_destroy(&link->lock);
    free(link);
}

sinew_npu_info link_describe(const Link *link)
{
    return link->first_info;
}

uint64_t link_life(Link *link)
{
    return life_of(link, generation_now());
}
