/* N1.5's client wants flat keys in a text of JSON, and later ones want bare names in a map. The
 * request is the same from both, so the server has to be told, or go by the checkpoint. */
#include "server/protocols/groot_modalities.h"

#include <stdlib.h>

#include "base/strings.h"
#include "server/wire/memory_file.h"
#include "server/wire/strict_json.h"

#define USUAL_TASK_KEY "annotation.human.task_description"

typedef struct {
    const char *name, *prefix;
    int first_index;
    size_t index_count;
    const char **keys;
    size_t key_count;
} Modality;

static bool wants_flat_keys(const Server *server)
{
    const sinew_model_info *info = server->info;
    if (server->settings.modality_form != MODALITIES_AS_CHECKPOINT)
        return server->settings.modality_form == MODALITIES_FLAT;
    return info->camera_count > 0 && starts_with(info->cameras[0]->name, "video.");
}

static void put_config(Request *request, const Modality *modality, FILE *file)
{
    fputs("{\"delta_indices\": [", file);
    for (size_t i = 0; i < modality->index_count; i++)
        fprintf(file, "%s%d", i > 0 ? ", " : "", modality->first_index + (int)i);

    fputs("], \"modality_keys\": [", file);
    for (size_t i = 0; i < modality->key_count; i++)
        put_json_text(file, i > 0 ? ", " : "",
                      region_format(&request->region, &request->error, "%s%s", modality->prefix,
                                    modality->keys[i]));
    fputs("]}", file);
}

static void pack_as_json(Request *request, const Modality *modality, msgpack_packer *packer)
{
    MemoryFile json;
    if (memory_file_open(&json))
        put_config(request, modality, json.file);
    if (memory_file_close(&json, &request->error))
        pack_text(packer, json.bytes);
    free(json.bytes);
}

static void pack_as_map(const Modality *modality, msgpack_packer *packer)
{
    msgpack_pack_map(packer, 2);
    pack_text(packer, "delta_indices");
    msgpack_pack_array(packer, modality->index_count);
    for (size_t i = 0; i < modality->index_count; i++)
        msgpack_pack_int(packer, modality->first_index + (int)i);

    pack_text(packer, "modality_keys");
    msgpack_pack_array(packer, modality->key_count);
    for (size_t i = 0; i < modality->key_count; i++)
        pack_text(packer, modality->keys[i]);
}

/* Each version looks for its own mark, and ignores the other. */
static void pack_modality(Request *request, Modality modality, msgpack_packer *packer)
{
    pack_text(packer, modality.name);
    msgpack_pack_map(packer, 3);
    pack_text(packer, "__ModalityConfig_class__");
    msgpack_pack_true(packer);
    pack_text(packer, "__ModalityConfig__");
    msgpack_pack_true(packer);
    pack_text(packer, "as_json");
    if (wants_flat_keys(request->client->server))
        pack_as_json(request, &modality, packer);
    else
        pack_as_map(&modality, packer);
}

void pack_modalities(Request *request, Layout layout, msgpack_packer *packer)
{
    const sinew_model_info *info = request->client->server->info;
    const char **videos = request_allocate(request, info->camera_count, sizeof *videos);
    const char **states = request_allocate(request, layout.state.count + 1, sizeof *states);
    const char **actions = request_allocate(request, layout.action.count, sizeof *actions);
    const char *task = info->task_key ? info->task_key : USUAL_TASK_KEY;
    if (!videos || !states || !actions)
        return;

    size_t steps = info->observation_steps;
    Modality video = {"video", "video.", 1 - (int)steps, steps, videos, 0};
    Modality state = {"state", "state.", 1 - (int)steps, steps, states, 0};
    Modality action = {"action", "action.", 0, info->chunk_size, actions, 0};
    for (size_t i = 0; i < info->camera_count; i++)
        if (!info->cameras[i]->is_optional)
            videos[video.key_count++] = video_name(info->cameras[i]);
    for (size_t i = 0; i < layout.state.count; i++)
        states[state.key_count++] = layout.state.items[i].name;
    if (info->environment_state_size > 0)
        states[state.key_count++] = ENVIRONMENT_GROUP;
    for (size_t i = 0; i < layout.action.count; i++)
        actions[action.key_count++] = layout.action.items[i].name;

    msgpack_pack_map(packer, 4);
    pack_modality(request, video, packer);
    pack_modality(request, state, packer);
    pack_modality(request, action, packer);
    pack_modality(request, (Modality){"language", "", 0, 1, &task, 1}, packer);
}
