#include "api/history.h"

#include <string.h>

#include "base/sizes.h"

bool history_create(History *history, size_t length, size_t moment_bytes, Region *region,
                    Error *error)
{
    *history = (History){.length = length, .moment_bytes = round_up(moment_bytes, CACHE_LINE)};
    history->moments = region_allocate(region, length, history->moment_bytes, error);
    history->listed = region_allocate(region, length, sizeof *history->listed, error);
    if (!history->moments || !history->listed)
        return false;

    /* Touching every page now makes the first ticks as fast as the rest. */
    memset(history->moments, 0, history_bytes(history));
    return true;
}

void *const *history_list(History *history)
{
    for (size_t age = 0; age < history->length; age++) {
        size_t time = history->past - smaller(age, history->past);
        history->listed[history->length - 1 - age] =
            history->moments + time % history->length * history->moment_bytes;
    }
    return history->listed;
}
