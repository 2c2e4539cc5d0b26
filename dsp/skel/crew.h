/* The DSP's threads, for parallel loops. */
#ifndef SINEW_SKEL_CREW_H
#define SINEW_SKEL_CREW_H

#include <stdint.h>

typedef struct Crew Crew;

/* `worker` is below crew_size(), and no two tasks that run at once share it. */
typedef void CrewTask(const void *context, uint32_t task, uint32_t worker);

/* NULL if the firmware refuses memory or threads. */
Crew *crew_create(uint32_t size);
void crew_free(Crew *crew);

/* Runs a function on the crew's first thread, which has a vector unit and a large stack, and waits
 * for it. Only that function may call crew_run. */
void crew_lead(Crew *crew, void (*function)(void *), void *argument);

/* The caller counts as one. A NULL crew is the caller alone. */
uint32_t crew_size(const Crew *crew);

/* Runs the tasks from 0 to count - 1. When it returns, all that they stored is visible. */
void crew_run(Crew *crew, uint32_t count, CrewTask *function, const void *context);

#endif
