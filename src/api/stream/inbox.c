#include "api/stream/inbox.h"

#include <stdlib.h>
#include <string.h>

#include "api/frame.h"

/* ---- One observation ---- */

static size_t line_bytes(const sinew_frame *frame, const Picture *picture)
{
    return frame->width * picture->pixel_step * (picture->floats ? sizeof(float) : 1);
}

static bool check_frame(const sinew_model *model, const sinew_frame *frame, Error *error)
{
    Picture picture;
    size_t camera = 0;
    const char *name = frame->camera ? frame->camera : "a camera";
    return (model->features.has_unnamed_cameras ||
            find_camera(&model->info, frame->camera ? frame->camera : "", &camera, error)) &&
           picture_of_frame(frame, name, &picture, error) &&
           check_picture_sides(name, &picture, error);
}

static bool check_observation(const sinew_model *model, const sinew_observation *o, Error *error)
{
    if (o->overlap || o->wants_normalised_actions)
        return fail(error, SINEW_BAD_INPUT,
                    "a stream joins its own chunks and gives the robot's units, so `overlap` and "
                    "wants_normalised_actions are only for sinew_predict");
    if (o->frame_count > MAX_CAMERAS)
        return fail(error, SINEW_BAD_INPUT, "there are %zu frames, but the policy has %zu cameras",
                    o->frame_count, model->features.camera_count);

    for (size_t i = 0; o->frames && i < o->frame_count; i++)
        if (!check_frame(model, &o->frames[i], error))
            return false;
    return check_states(model, o, error);
}

/* With no bytes, it only counts. */
typedef struct {
    uint8_t *bytes;
    size_t used;
} Packer;

static uint8_t *make_room(Packer *packer, size_t size)
{
    uint8_t *room = packer->bytes ? packer->bytes + packer->used : NULL;
    packer->used = size_sum(packer->used, size_product(size / sizeof(float) + 1, sizeof(float)));
    return room;
}

static const void *pack(Packer *packer, const void *values, size_t count, size_t size)
{
    uint8_t *room = values ? make_room(packer, size_product(count, size)) : NULL;
    return room ? memcpy(room, values, count * size) : NULL;
}

static const char *pack_text(Packer *packer, const char *text)
{
    return pack(packer, text, text ? strlen(text) + 1 : 0, 1);
}

static sinew_frame pack_frame(Packer *packer, const sinew_frame *frame)
{
    Picture picture;
    Error already_checked = {0};
    picture_of_frame(frame, "", &picture, &already_checked);
    size_t line = line_bytes(frame, &picture);
    size_t stride = frame->stride ? frame->stride : line;

    uint8_t *pixels = make_room(packer, size_product(line, frame->height));
    for (size_t y = 0; pixels && y < frame->height; y++)
        memcpy(pixels + y * line, frame->pixels + y * stride, line);
    return (sinew_frame){pack_text(packer, frame->camera), pixels, frame->width, frame->height,
                         .format = frame->format};
}

static size_t pack_observation(Letter *letter, uint8_t *bytes, const sinew_observation *o)
{
    Packer packer = {bytes, 0};
    sinew_observation *copy = &letter->observation;
    *copy = *o;
    copy->frames = o->frames ? letter->frames : NULL;
    for (size_t i = 0; o->frames && i < o->frame_count; i++)
        letter->frames[i] = pack_frame(&packer, &o->frames[i]);

    copy->state = pack(&packer, o->state, o->state_size, sizeof(float));
    copy->environment_state =
        pack(&packer, o->environment_state, o->environment_state_size, sizeof(float));
    copy->noise = pack(&packer, o->noise, o->noise_size, sizeof(float));
    copy->tokens = pack(&packer, o->tokens, o->token_count, sizeof(int32_t));
    copy->task = pack_text(&packer, o->task);
    return packer.used;
}

bool letter_write(Letter *letter, const sinew_model *model, const sinew_observation *observation,
                  Error *error)
{
    if (!check_observation(model, observation, error))
        return false;

    size_t size = pack_observation(letter, NULL, observation);
    if (size > letter->capacity) {
        /* There is room for any task, so that a new one costs no allocation. */
        size_t capacity = size_sum(size, MAX_TASK_BYTES);
        uint8_t *bytes = allocate(capacity, 1, error);
        if (!bytes)
            return false;

        free(letter->bytes);
        letter->bytes = bytes;
        letter->capacity = capacity;
    }
    pack_observation(letter, letter->bytes, observation);
    return true;
}

/* ---- The latest ones ---- */

bool inbox_create(Inbox *inbox, size_t depth, Region *region, Error *error)
{
    size_t lent_recent_and_open = 2 * depth + 1;
    *inbox = (Inbox){.depth = depth};
    inbox->letters = region_allocate(region, lent_recent_and_open, sizeof(Letter), error);
    inbox->recent = region_allocate(region, depth, sizeof(Letter *), error);
    inbox->letter_count = inbox->letters ? lent_recent_and_open : 0;
    return inbox->letters && inbox->recent;
}

void inbox_free(Inbox *inbox)
{
    for (size_t i = 0; i < inbox->letter_count; i++)
        free(inbox->letters[i].bytes);
}

static void forget_oldest(Inbox *inbox)
{
    inbox->dropped += !inbox->recent[0]->was_seen;
    inbox->recent[0]->is_recent = false;
    inbox->recent_count--;
    memmove(inbox->recent, inbox->recent + 1, inbox->recent_count * sizeof(Letter *));
}

void inbox_clear(Inbox *inbox)
{
    while (inbox->recent_count > 0)
        forget_oldest(inbox);
}

Letter *inbox_open(Inbox *inbox, Error *error)
{
    Letter *found = NULL;
    for (size_t i = 0; i < inbox->letter_count; i++) {
        Letter *letter = &inbox->letters[i];
        if (letter->is_open) {
            error_set(error, SINEW_BAD_INPUT, "two threads are handing in observations at once");
            return NULL;
        }
        if (!found && !letter->is_recent && !letter->is_lent)
            found = letter;
    }

    if (found)
        found->is_open = true;
    return found;
}

void inbox_close(Inbox *inbox, Letter *letter, bool is_kept)
{
    letter->is_open = false;
    if (!is_kept)
        return;

    if (inbox->recent_count > 0)
        inbox->is_sparse =
            letter->moment.tick - inbox->recent[inbox->recent_count - 1]->moment.tick > 1;
    if (inbox->recent_count == inbox->depth)
        forget_oldest(inbox);
    letter->is_recent = true;
    letter->was_seen = false;
    inbox->recent[inbox->recent_count++] = letter;
}

const Letter *inbox_unseen(const Inbox *inbox)
{
    const Letter *newest = inbox->recent_count > 0 ? inbox->recent[inbox->recent_count - 1] : NULL;
    return newest && !newest->was_seen ? newest : NULL;
}

size_t inbox_lend(Inbox *inbox, sinew_observation *observations)
{
    for (size_t i = 0; i < inbox->letter_count; i++)
        inbox->letters[i].is_lent = inbox->letters[i].is_recent;

    for (size_t i = 0; i < inbox->recent_count; i++) {
        inbox->recent[i]->was_seen = true;
        observations[i] = inbox->recent[i]->observation;
    }
    return inbox->recent_count;
}
