#include "fuzz/dsp/dsp.h"

uint32_t crew_size(const Crew *crew)
{
    return crew->size;
}

void crew_lead(Crew *crew, void (*function)(void *), void *argument)
{
    (void)crew;
    function(argument);
}

/* From the last worker, whose part is nearest to the end of the region. */
void crew_run(Crew *crew, uint32_t count, CrewTask *function, const void *context)
{
    for (uint32_t task = 0; task < count; task++)
        function(context, task, crew->size - 1 - task % crew->size);
}
