/* The DSP's threads, for parallel loops. */
#ifndef SINEW_SKEL_CREW_H
#define SINEW_SKEL_CREW_H

#include <stdint.h>

typedef struct Crew Crew;

/* `worker` is below crew_size(), and no two tasks that run at once share it. */
typedef void CrewTask(const void *context, uint32_t task, uint32_t worker);

/* The caller counts as one. */
uint32_t crew_size(const Crew *crew);

/* Runs the tasks from 0 to count - 1. When it returns, all that they stored is visible. */
void crew_run(Crew *crew, uint32_t count, CrewTask *function, const void *context);

#endif
