/* Real-time chunking for a client that knows nothing of it.
 *
 * An observation carries the timestep of the last action that was executed, and the chunk that
 * answers it is numbered from there. The client then replaces its queue with the rows that are
 * still ahead. So the last chunk that it was sent holds all that it will execute meanwhile. */
#ifndef SINEW_SERVER_LEROBOT_SEAM_H
#define SINEW_SERVER_LEROBOT_SEAM_H

#include "server/protocols/lerobot_robot.h"

typedef struct Seam Seam;

Seam *seam_create(Server *server, Error *error);

/* The rest do nothing for NULL, which is the seam of a server without --rtc. */
void seam_free(Seam *seam);
void seam_reset(Seam *seam);

/* Call it for every observation, even one that is dropped. */
void seam_note_observation(Seam *seam, int64_t timestep);

/* Gives a prediction that is about to begin its overlap, which lasts until the next call. */
void seam_guide(Seam *seam, Request *request, TimedObservation *timed);

/* The first `rows` of that prediction are on their way to the client. */
void seam_keep(Seam *seam, const TimedObservation *timed, size_t rows);

/* The client asks for the next chunk as soon as it has queued the last. */
void seam_note_poll(Seam *seam);

#endif
