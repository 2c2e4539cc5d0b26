/* The child that plays the DSP's process. Calls to these take turns, except for exchanges. */
#ifndef SINEW_SIM_PROCESS_H
#define SINEW_SIM_PROCESS_H

#include "driver/settings.h"
#include "protocol.h"

/* Fills `path`, of PATH_MAX bytes, with the first program of this name that is not for the other
 * engine: on FastRPC's search path, or else in the engine's own folder. */
bool process_find_program(const Hardware *hardware, const char *name, char *path);

bool process_start(const Hardware *hardware);
void process_kill(void);

/* Kills it, waits for the exchanges that are under way, and frees everything. */
void process_stop(void);

/* Promises an exchange on a channel, which must follow. */
void process_reserve(size_t channel);

/* Returns FastRPC's code. */
int process_exchange(size_t channel, Parcel *parcel);

#endif
