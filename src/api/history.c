#include "api/history.h"

#include "base/sizes.h"

bool history_create(History *history, size_t length, size_t moment_bytes, Region *region,
                    Error *error)
{
    *history = (History){.length = length, .moment_bytes = round_up(moment_bytes, CACHE_LINE)};
    history->moments = region_allocate(region, length, history->moment_bytes, error);
    history->listed = region_allocate(region, length, sizeof *history->listed, error);
    return history->moments && history->listed;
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
