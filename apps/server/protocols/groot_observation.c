#include "server/protocols/groot_observation.h"

#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "server/cameras.h"
#include "server/limits.h"
#include "server/log.h"

enum {
    PICTURE_AXES = 3
};

typedef struct {
    const char *key;  /* "video.front", in either form */
    const char *name; /* "front" */
    const Packed *value;
} Entry;

typedef struct {
    Entry items[MAX_KEYS];
    size_t count;
} Entries;

typedef struct {
    Request *request;
    Error *error;
    Server *server;
    GrootObservation *result;
    Entries videos, states, tasks;
    NumpyArray first; /* whose batch and time axes all others must have */
} Reader;

/* ---- Keys ---- */

static void add_entry(Reader *r, Entries *entries, const char *key, size_t prefix,
                      const Packed *value)
{
    if (entries->count == MAX_KEYS)
        error_set(r->error, SINEW_BAD_INPUT, "a modality may have at most %d keys", MAX_KEYS);
    else if (key && value->type != MSGPACK_OBJECT_NIL)
        entries->items[entries->count++] = (Entry){key, key + prefix, value};
}

static void add_nested(Reader *r, Entries *entries, const char *prefix, const Packed *map)
{
    for (size_t i = 0; i < packed_pair_count(map) && !failed(r->error); i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        const char *name = packed_text(r->request, "a key", &pair->key);
        if (name)
            add_entry(r, entries,
                      region_format(&r->request->region, r->error, "%s%s", prefix, name),
                      strlen(prefix), &pair->val);
    }
}

/* Other keys, such as a dataset's actions, are passed over, as NVIDIA's server does. */
static void add_flat(Reader *r, const char *key, const Packed *value)
{
    const char *task_key = r->server->info->task_key;
    if (starts_with(key, "video."))
        add_entry(r, &r->videos, key, strlen("video."), value);
    else if (starts_with(key, "state."))
        add_entry(r, &r->states, key, strlen("state."), value);
    else if (starts_with(key, "language."))
        add_entry(r, &r->tasks, key, strlen("language."), value);
    else if (starts_with(key, "annotation.") || strcmp(key, "task") == 0 ||
             (task_key && strcmp(key, task_key) == 0))
        add_entry(r, &r->tasks, key, 0, value);
}

static bool gather_entries(Reader *r, const Packed *map)
{
    const Packed *videos = packed_find(map, "video");
    const Packed *states = packed_find(map, "state");
    r->result->is_nested = (packed_pair_count(videos) > 0 && !encoding_of(videos)) ||
                           (packed_pair_count(states) > 0 && !encoding_of(states));
    if (r->result->is_nested) {
        add_nested(r, &r->videos, "video.", videos);
        add_nested(r, &r->states, "state.", states);
        add_nested(r, &r->tasks, "language.", packed_find(map, "language"));
    }
    for (size_t i = 0; i < packed_pair_count(map) && !failed(r->error); i++) {
        const char *key = packed_text(r->request, "a key", &map->via.map.ptr[i].key);
        if (key)
            add_flat(r, key, &map->via.map.ptr[i].val);
    }

    return !failed(r->error) &&
           (r->videos.count + r->states.count > 0 ||
            fail(r->error, SINEW_BAD_INPUT,
                 "the observation has no video.NAME or state.NAME, flat or nested; its keys: %s",
                 packed_keys(map).text));
}

static const Entry *find_entry(const Entries *entries, const char *name)
{
    for (size_t i = entries->count; name && i-- > 0;)
        if (strcmp(entries->items[i].name, name) == 0)
            return &entries->items[i];
    return NULL;
}

static Listing list_entries(const Entries *entries)
{
    Listing names = {0};
    for (size_t i = 0; i < entries->count; i++)
        listing_add(&names, "%s", entries->items[i].name);
    if (entries->count == 0)
        listing_add(&names, "none");
    return names;
}

/* ---- The batch and time axes ---- */

static bool check_axes(Reader *r, const NumpyArray *array, size_t batch, size_t moments)
{
    size_t steps = r->server->info->observation_steps;
    if (batch == 0 || batch > MAX_GROOT_BATCH)
        return fail(r->error, SINEW_BAD_INPUT, "%.200s has a batch of %zu; it must be from 1 to %d",
                    array->name, batch, MAX_GROOT_BATCH);
    if (moments != 1 && moments != steps)
        return fail(
            r->error, SINEW_BAD_INPUT,
            "%.200s has the shape [%s], with %zu on the time axis, but the policy takes %zu",
            array->name, numpy_shape(array).text, moments, steps);
    return moments == steps || batch == 1 ||
           fail(r->error, SINEW_BAD_INPUT,
                "the server keeps one history for a client, so a batch must have all the policy's "
                "%zu moments on its time axis",
                steps);
}

/* The first array settles the axes. `rank` is that of one moment. */
static bool read_array(Reader *r, const Entry *entry, size_t rank, NumpyArray *array)
{
    GrootObservation *o = r->result;
    *array = groot_numbers(r->request, entry->key, entry->value);
    if (failed(r->error))
        return false;
    if (array->rank != rank + 1 && array->rank != rank + 2)
        return fail(r->error, SINEW_BAD_INPUT,
                    "%.200s has the shape [%s], but must be [batch, time, %s], or that without the "
                    "batch",
                    entry->key, numpy_shape(array).text,
                    rank == PICTURE_AXES ? "height, width, 3" : "values");

    bool has_batch_axis = array->rank == rank + 2;
    size_t batch = has_batch_axis ? array->shape[0] : 1;
    size_t moments = array->shape[has_batch_axis];
    if (o->observations)
        return (has_batch_axis == o->has_batch_axis && batch == o->batch &&
                moments == o->moments) ||
               fail(r->error, SINEW_BAD_INPUT,
                    "%.200s [%s] and %.200s [%s] differ in their batch or time axes", r->first.name,
                    numpy_shape(&r->first).text, entry->key, numpy_shape(array).text);
    if (!check_axes(r, array, batch, moments))
        return false;

    r->first = *array;
    o->encoding = encoding_of(entry->value);
    o->has_batch_axis = has_batch_axis;
    o->batch = batch;
    o->moments = moments;
    o->observations = request_allocate(r->request, batch * moments, sizeof *o->observations);
    return o->observations;
}

/* One of its batch * time moments. */
static NumpyArray slice(const Reader *r, NumpyArray array, size_t index)
{
    size_t count = r->result->batch * r->result->moments;
    array.shape[0] = array.shape[r->result->has_batch_axis] = 1;
    array.count /= count;
    array.data.size /= count;
    array.data.bytes += index * array.data.size;
    return array;
}

/* ---- States ---- */

static bool refuse_groups(Reader *r, Groups groups, const char *fault)
{
    return fail(r->error, SINEW_BAD_INPUT,
                "%s: the client sent: %s; the policy expects: %s; start the server with --groups "
                "NAME=SIZE,... to name the state's in order",
                fault, list_entries(&r->states).text, list_groups(groups).text);
}

/* A row of `width` for each observation. NULL if there are no groups, or after an error. */
static const float *join_groups(Reader *r, Groups groups, size_t width)
{
    float *rows = NULL;
    size_t column = 0;
    for (const sinew_group *group = groups.items; group < groups.items + groups.count; group++) {
        const Entry *entry = find_entry(&r->states, group->name);
        NumpyArray array;
        if (!(entry ? read_array(r, entry, 1, &array)
                    : refuse_groups(r, groups, "the state's groups do not match")))
            return NULL;
        if (array.shape[array.rank - 1] != group->size) {
            Error fault = {0};
            error_set(&fault, SINEW_BAD_INPUT, "%.200s has %zu values, and not %zu", entry->key,
                      array.shape[array.rank - 1], group->size);
            refuse_groups(r, groups, fault.message);
            return NULL;
        }

        size_t count = r->result->batch * r->result->moments;
        const float *values = numpy_floats(r->request, &array);
        if (!rows)
            rows = request_allocate(r->request, count * width, sizeof *rows);
        if (!rows || !values)
            return NULL;
        for (size_t i = 0; i < count; i++)
            memcpy(rows + i * width + column, values + i * group->size, group->size * sizeof *rows);
        column += group->size;
    }
    return rows;
}

/* A guess must account for every group that was sent, or the order would be in doubt. */
static Layout settle_guess(Reader *r, Layout layout)
{
    const Entry *environment = find_entry(&r->states, ENVIRONMENT_GROUP);
    size_t count = r->states.count - (environment != NULL);
    const Entry *first = r->states.items + (environment == r->states.items);
    if (count == 1)
        return layout_of_one_group(layout, r->server->info, first->name, &r->request->region,
                                   r->error);

    if (count != layout.state.count)
        refuse_groups(r, layout.state, "the checkpoint does not name its groups of joints");
    return layout;
}

static bool read_states(Reader *r, Layout layout)
{
    const sinew_model_info *info = r->server->info;
    GrootObservation *o = r->result;
    if (layout.state.is_guess)
        layout = settle_guess(r, layout);
    o->actions = layout.action;

    sinew_group whole = {ENVIRONMENT_GROUP, info->environment_state_size};
    const float *states =
        layout.state.count ? join_groups(r, layout.state, info->state_size) : NULL;
    const float *environments = join_groups(r, (Groups){&whole, whole.size > 0, false}, whole.size);
    for (size_t i = 0; !failed(r->error) && i < o->batch * o->moments; i++)
        o->observations[i] = (sinew_observation){
            .state = states ? states + i * info->state_size : NULL,
            .state_size = info->state_size,
            .environment_state = environments ? environments + i * whole.size : NULL,
            .environment_state_size = whole.size,
            /* NVIDIA's LIBERO client converts GR00T's gripper. Twice would swap open and shut. */
            .wants_continuous_gripper = strcmp(info->architecture, "groot") == 0};
    return !failed(r->error);
}

/* ---- Videos ---- */

/* NULL if no camera takes it. A name with dots may have a last part that fits several. */
static const char *camera_key(const Reader *r, const Entry *entry)
{
    const sinew_model_info *info = r->server->info;
    if (camera_for_key(r->server->model, entry->key))
        return entry->key;
    for (size_t i = 0; i < info->camera_count; i++)
        if (strcmp(video_name(info->cameras[i]), entry->name) == 0)
            return robot_name(info->cameras[i]);
    return NULL;
}

/* One that no camera takes is not read, but keeps its place for the message about cameras. */
static bool read_videos(Reader *r)
{
    GrootObservation *o = r->result;
    size_t count = r->videos.count;
    NumpyArray *arrays = request_allocate(r->request, count, sizeof *arrays);
    for (size_t i = 0; i < count && !failed(r->error); i++) {
        const char *key = camera_key(r, &r->videos.items[i]);
        if (key && read_array(r, &r->videos.items[i], PICTURE_AXES, &arrays[i]))
            arrays[i].name = key;
    }
    if (!o->observations && !failed(r->error)) {
        o->batch = o->moments = 1;
        o->observations = request_allocate(r->request, 1, sizeof *o->observations);
    }

    for (size_t index = 0; !failed(r->error) && index < o->batch * o->moments; index++) {
        sinew_frame *frames = request_allocate(r->request, count, sizeof *frames);
        for (size_t i = 0; frames && i < count; i++) {
            frames[i].camera = r->videos.items[i].key;
            if (!arrays[i].name)
                continue;

            NumpyArray picture = slice(r, arrays[i], index);
            frames[i] = numpy_frame(r->request, &picture);
        }
        o->observations[index].frames = frames;
        o->observations[index].frame_count = count;
    }
    return !failed(r->error);
}

/* ---- Tasks ---- */

/* One text for each item: alone, or in an array, a list, or a list of lists of one. */
static const char *task_of_item(Reader *r, const Entry *entry, size_t item)
{
    const Packed *value = entry->value;
    size_t batch = r->result->batch;
    if (encoding_of(value))
        return groot_array_text(r->request, entry->key, value, item, batch);

    bool is_list = value->type == MSGPACK_OBJECT_ARRAY;
    size_t count = is_list ? value->via.array.size : 1;
    if (count != batch) {
        error_set(r->error, SINEW_BAD_INPUT, "%.200s has %zu tasks for a batch of %zu", entry->key,
                  count, batch);
        return NULL;
    }

    if (is_list)
        value = &value->via.array.ptr[item];
    if (value->type == MSGPACK_OBJECT_ARRAY && value->via.array.size == 1)
        value = value->via.array.ptr;
    return packed_text(r->request, entry->key, value);
}

static const char *choose_task(Reader *r, size_t item)
{
    const Entry *trained = find_entry(&r->tasks, r->server->info->task_key);
    if (trained)
        return task_of_item(r, trained, item);

    const char *task = NULL;
    for (size_t i = 0; i < r->tasks.count && !failed(r->error); i++) {
        const char *other = task_of_item(r, &r->tasks.items[i], item);
        if (task && other && strcmp(task, other) != 0)
            error_set(r->error, SINEW_BAD_INPUT, "these give different tasks, so send only one: %s",
                      list_entries(&r->tasks).text);
        task = other;
    }
    return task;
}

static bool read_tasks(Reader *r)
{
    const sinew_model_info *info = r->server->info;
    GrootObservation *o = r->result;
    if (info->default_task && r->tasks.count == 0 && !r->server->settings.task)
        notice(r->server, "a request has no annotation.NAME, so its task is \"%s\"",
               info->default_task);

    for (size_t item = 0; info->needs_task && item < o->batch && !failed(r->error); item++) {
        const char *task = choose_task(r, item);
        for (size_t moment = 0; moment < o->moments; moment++)
            o->observations[item * o->moments + moment].task = task;
    }
    return !failed(r->error);
}

bool read_groot_observation(Request *request, const Packed *map, Layout layout,
                            GrootObservation *observation)
{
    *observation = (GrootObservation){0};
    Reader reader = {request, &request->error, request->client->server, .result = observation};
    return gather_entries(&reader, map) && read_states(&reader, layout) && read_videos(&reader) &&
           read_tasks(&reader);
}
