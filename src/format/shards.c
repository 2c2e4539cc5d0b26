#include "format/shards.h"

#include <stdlib.h>
#include <string.h>

#include "format/json.h"
#include "format/limits.h"

/* One line of the index. */
typedef struct {
    const char *tensor, *file;
} Placement;

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const Placement *)a)->file, ((const Placement *)b)->file);
}

/* Sorted by file. */
static Placement *read_placements(Json map, size_t *count, Region *region)
{
    *count = 0;
    for (JsonCursor cursor = json_fields(map); json_next(&cursor);)
        ++*count;
    if (*count == 0)
        json_refuse(map, SINEW_BAD_FILE, "it must list the tensors");

    Placement *placements = region_allocate(region, *count, sizeof *placements, map.error);
    if (!placements)
        return NULL;

    Placement *next = placements;
    for (JsonCursor cursor = json_fields(map); json_next(&cursor); next++) {
        *next = (Placement){cursor.field.key, json_text(cursor.field, "")};
        if (next->file[strspn(next->file, ".")] == '\0' || strchr(next->file, '/'))
            json_refuse(cursor.field, SINEW_BAD_FILE, "it must name a file in the same folder");
    }
    qsort(placements, *count, sizeof *placements, compare_files);
    return failed(map.error) ? NULL : placements;
}

/* `tensors` counts those of all shards so far. */
static bool open_shard(Shards *shards, const char *folder, const char *name, Json index,
                       size_t *tensors)
{
    Path path = path_format("%s/%s", folder, name);
    if (!is_file(path.text))
        return fail(index.error, SINEW_BAD_FILE, "%s lists the shard %.200s, which is missing",
                    index.file, name);

    Safetensors *file = &shards->files[shards->file_count++];
    if (!safetensors_open(file, path.text, index.error))
        return false;

    *tensors += file->set.count;
    return check_limit(index.file, *tensors, MAX_TENSORS, "tensors", index.error);
}

static bool open_listed(Shards *shards, const char *folder, Json index)
{
    Error *error = index.error;
    size_t count;
    Placement *lines = read_placements(json_required(index, "weight_map"), &count, &shards->region);
    if (!lines)
        return false;

    size_t files = 1;
    for (size_t i = 1; i < count; i++)
        files += compare_files(&lines[i - 1], &lines[i]) != 0;
    if (!check_limit(index.file, files, MAX_WEIGHT_FILES, "shards", error))
        return false;

    shards->files = region_allocate(&shards->region, files, sizeof(Safetensors), error);
    if (!shards->files)
        return false;

    for (size_t i = 0, tensors = 0; i < count; i++) {
        bool is_new = i == 0 || compare_files(&lines[i - 1], &lines[i]) != 0;
        if (is_new && !open_shard(shards, folder, lines[i].file, index, &tensors))
            return false;

        const TensorSet *set = &shards->files[shards->file_count - 1].set;
        if (!tensor_set_find(set, lines[i].tensor))
            return fail(error, SINEW_BAD_FILE, "%s lacks tensor %.200s, which the index puts there",
                        set->source, lines[i].tensor);
    }
    return true;
}

static bool refuse_duplicate(const Shards *shards, const char *name, Error *error)
{
    Listing holders = {0};
    for (size_t i = 0; i < shards->file_count; i++)
        if (tensor_set_find(&shards->files[i].set, name))
            listing_add(&holders, "%s", base_name(shards->files[i].set.source));
    return fail(error, SINEW_BAD_FILE, "%s: tensor %.200s is in more than one shard: %s",
                shards->set.source, name, holders.text);
}

static bool join_sets(Shards *shards, const char *source, Error *error)
{
    size_t total = 0;
    for (size_t i = 0; i < shards->file_count; i++)
        total += shards->files[i].set.count;

    TensorSet *set = &shards->set;
    set->source = region_format(&shards->region, error, "%s", source);
    set->tensors = region_allocate(&shards->region, total, sizeof(Tensor), error);
    if (!set->source || !set->tensors)
        return false;

    for (size_t i = 0; i < shards->file_count; i++) {
        const TensorSet *part = &shards->files[i].set;
        memcpy(set->tensors + set->count, part->tensors, part->count * sizeof(Tensor));
        set->count += part->count;
    }

    tensor_set_sort(set);
    const char *repeated = tensor_set_repeated(set);
    return !repeated || refuse_duplicate(shards, repeated, error);
}

static bool refuse_folder(const char *folder, Error *error)
{
    if (is_file(path_format("%s/pytorch_model.bin", folder).text) ||
        is_file(path_format("%s/pytorch_model.bin.index.json", folder).text))
        return fail(error, SINEW_UNSUPPORTED,
                    "%s has its weights only as pytorch_model.bin, which sinew does not read; "
                    "save the model as safetensors",
                    folder);
    return fail(error, SINEW_BAD_FILE,
                "%s has neither model.safetensors nor model.safetensors.index.json", folder);
}

bool holds_weights(const char *folder)
{
    return has_file(folder, "model.safetensors") ||
           has_file(folder, "model.safetensors.index.json");
}

bool shards_open(Shards *shards, const char *folder, Error *error)
{
    *shards = (Shards){0};

    Path path = path_format("%s/model.safetensors", folder);
    if (is_file(path.text)) {
        shards->files = region_allocate(&shards->region, 1, sizeof(Safetensors), error);
        return shards->files &&
               safetensors_open(&shards->files[shards->file_count++], path.text, error) &&
               join_sets(shards, path.text, error);
    }

    path = path_format("%s/model.safetensors.index.json", folder);
    if (!is_file(path.text))
        return refuse_folder(folder, error);

    Json index = json_open(path.text, error);
    bool opened = open_listed(shards, folder, index) && join_sets(shards, path.text, error);
    json_close(index);
    return opened;
}

void shards_close(Shards *shards)
{
    for (size_t i = 0; i < shards->file_count; i++)
        safetensors_close(&shards->files[i]);
    region_free(&shards->region);
    *shards = (Shards){0};
}

void shards_release_pages(const Shards *shards)
{
    for (size_t i = 0; i < shards->file_count; i++)
        file_release_pages(&shards->files[i].file);
}
