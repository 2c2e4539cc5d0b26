/* Copies of the latest observations, as many as the policy sees at once. Only `letter_write` may be
 * called without the stream's lock. */
#ifndef SINEW_API_STREAM_INBOX_H
#define SINEW_API_STREAM_INBOX_H

#include "api/session.h"

/* A place in an episode. Ticks go on while the robot holds, and rows do not. */
typedef struct {
    uint64_t episode, tick, row;
} Moment;

typedef struct {
    sinew_observation observation; /* which points into the rest */
    sinew_frame frames[MAX_CAMERAS];
    uint8_t *bytes;
    size_t capacity;

    Moment moment;
    bool is_open, is_recent, is_lent; /* it is free if none of these holds */
    bool was_seen;
} Letter;

typedef struct {
    Letter *letters;
    size_t letter_count;
    Letter **recent; /* oldest first */
    size_t recent_count, depth;
    uint64_t dropped;
    bool is_sparse; /* the last two came more than a tick apart */
} Inbox;

bool inbox_create(Inbox *inbox, size_t depth, Region *region, Error *error);
void inbox_free(Inbox *inbox);
void inbox_clear(Inbox *inbox);

/* A free letter, or NULL if another is still open. */
Letter *inbox_open(Inbox *inbox, Error *error);

/* Refuses what is plainly wrong, and leaves the finer checks to the prediction. */
bool letter_write(Letter *letter, const sinew_model *model, const sinew_observation *observation,
                  Error *error);

/* Ends what inbox_open began. A letter that is kept becomes the newest. */
void inbox_close(Inbox *inbox, Letter *letter, bool is_kept);

/* NULL if there is none, or a prediction has had it. */
const Letter *inbox_unseen(const Inbox *inbox);

/* Lists the recent observations, which stay as they are until the next loan. Returns their count.
 */
size_t inbox_lend(Inbox *inbox, sinew_observation *observations);

#endif
