/* Answers the shell's questions, and stages the faults that the settings ask for. */
#ifndef SINEW_SIM_SERVICE_H
#define SINEW_SIM_SERVICE_H

#include <sys/types.h>

#include "protocol.h"

/* Returns when the shell has ended. */
void service_run(int socket, pid_t shell);

/* Around each call, so that the DSP's maintenance can be told apart by role. */
void service_begin_call(size_t channel, const Parcel *parcel);
void service_end_call(size_t channel);

void service_restart_count(void);

#endif
