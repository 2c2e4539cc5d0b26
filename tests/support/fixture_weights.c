#include "support/fixture_test.h"

#include "support/fixture_weights.h"

#include <glob.h>
#include <json-c/json.h>
#include <stdio.h>

#include "base/bits.h"
#include "base/strings.h"
#include "base/tensor.h"
#include "format/peft.h"
#include "support/temporary.h"
#include "support/zip_draft.h"

enum {
    MAX_TENSORS = 512,
    OUTLIER_GAIN = 8,
    BATCH = 4096,

    HALF_SIGN = 0x8000,
    HALF_DROPPED_BITS = 13,
    HALF_REBIAS = (127 - 15) << 10,
    HALF_SMALLEST_NORMAL = 1 << 10
};

typedef struct {
    const char *name, *type_name;
    ElementType type;
    uint32_t checksum;
    double centre, spread;
    size_t outlier_period;
    Shape shape;
} Recipe;

static char *next_word(char **line)
{
    char *word = strsep(line, " ");
    require(word, "a line of weights.txt is too short");
    return word;
}

static Recipe parse_recipe(char *line)
{
    Recipe recipe = {.name = next_word(&line), .type = ELEMENT_F32};
    recipe.type_name = next_word(&line);
    if (strcmp(recipe.type_name, "F32") != 0)
        recipe.type = strcmp(recipe.type_name, "F16") == 0 ? ELEMENT_F16 : ELEMENT_BF16;

    recipe.centre = strtod(next_word(&line), NULL);
    recipe.spread = strtod(next_word(&line), NULL);
    recipe.outlier_period = strtoul(next_word(&line), NULL, 10);
    recipe.checksum = (uint32_t)strtoul(next_word(&line), NULL, 10);
    while (line && recipe.shape.rank < MAX_RANK)
        recipe.shape.sides[recipe.shape.rank++] = strtoul(next_word(&line), NULL, 10);
    return recipe;
}

static uint32_t mix(uint32_t number)
{
    number = (number ^ (number >> 15)) * 0x9E3779B1U;
    number = (number ^ (number >> 15)) * 0x85EBCA77U;
    return number ^ (number >> 15);
}

/* Rounds towards zero, and has no subnormals. */
static uint32_t stored_bits(float value, ElementType type)
{
    uint32_t bits = bits_from_float(value);
    if (type == ELEMENT_F32)
        return bits;
    if (type == ELEMENT_BF16)
        return bits >> 16;

    uint32_t magnitude = (bits & INT32_MAX) >> HALF_DROPPED_BITS;
    if (magnitude < HALF_REBIAS + HALF_SMALLEST_NORMAL)
        return 0;
    return ((bits >> 16) & HALF_SIGN) | (magnitude - HALF_REBIAS);
}

static void write_tensor(FILE *file, Recipe recipe, uint32_t line)
{
    size_t count = shape_elements(recipe.shape);
    size_t width = element_bytes(recipe.type, 1);
    size_t period = recipe.outlier_period;
    uint32_t start = mix(line + 1);
    uint32_t checksum = 0;
    uint8_t batch[BATCH * sizeof(uint32_t)];

    for (uint32_t i = 0; i < count; i++) {
        double value = recipe.centre + recipe.spread * (mix(start + i) * 0x1p-31 - 1);
        if (period && i % period == line % period)
            value *= OUTLIER_GAIN;

        /* Little-endian: the next element overwrites the unused upper half. */
        uint32_t bits = stored_bits((float)value, recipe.type);
        memcpy(batch + i % BATCH * width, &bits, sizeof bits);
        checksum += bits * (2 * i + 1);

        size_t filled = i % BATCH + 1;
        if (filled == BATCH || i + 1 == count)
            require(fwrite(batch, width, filled, file) == filled, "cannot write %s", recipe.name);
    }
    require(checksum == recipe.checksum, "%s is not what seeded_weights.py derived", recipe.name);
}

static json_object *size_array(const size_t *sizes, size_t count)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        json_object_array_add(array, json_object_new_uint64(sizes[i]));
    return array;
}

static void write_header(FILE *file, const Recipe *recipes, size_t count)
{
    json_object *header = json_object_new_object();
    size_t offsets[2] = {0};
    for (const Recipe *recipe = recipes; recipe < recipes + count; recipe++) {
        offsets[0] = offsets[1];
        offsets[1] += element_bytes(recipe->type, shape_elements(recipe->shape));

        json_object *entry = json_object_new_object();
        json_object_object_add(entry, "dtype", json_object_new_string(recipe->type_name));
        json_object_object_add(entry, "shape", size_array(recipe->shape.sides, recipe->shape.rank));
        json_object_object_add(entry, "data_offsets", size_array(offsets, 2));
        json_object_object_add(header, recipe->name, entry);
    }

    const char *text = json_object_to_json_string_ext(header, JSON_C_TO_STRING_PLAIN);
    uint64_t length = strlen(text);
    fwrite(&length, sizeof length, 1, file);
    fputs(text, file);
    json_object_put(header);
}

static void write_lines(const char *path, const Recipe *recipes, uint32_t first, uint32_t end)
{
    FILE *file = fopen(path, "wb");
    require(file, "cannot create %s", path);
    write_header(file, recipes + first, end - first);
    for (uint32_t line = first; line < end; line++)
        write_tensor(file, recipes[line], line);
    require(fclose(file) == 0, "cannot write %s", path);
}

static const char *file_of(json_object *index, const char *tensor, const char *whole)
{
    json_object *shards = json_object_object_get(index, "weight_map");
    const char *shard = json_object_get_string(json_object_object_get(shards, tensor));
    return shard ? shard : whole;
}

/* The recipes borrow from the manifest. */
static uint32_t parse_manifest(char *manifest, Recipe recipes[MAX_TENSORS])
{
    uint32_t count = 0;
    for (char *rest = manifest; rest && *rest; count++) {
        require(count < MAX_TENSORS, "a manifest has too many tensors");
        recipes[count] = parse_recipe(strsep(&rest, "\n"));
    }
    return count;
}

static void write_archive(const char *path, const Recipe *recipes, uint32_t count)
{
    size_t size;
    char *pickle = read_whole_file(path_format("%s.pkl", path).text, &size);
    ZipDraft zip;
    zip_begin(&zip, path, false);
    zip_add(&zip, "archive/data.pkl", pickle, size);
    free(pickle);

    for (uint32_t line = 0; line < count; line++) {
        Recipe recipe = recipes[line];
        zip_begin_entry(&zip, path_format("archive/data/%s", recipe.name).text,
                        element_bytes(recipe.type, shape_elements(recipe.shape)));
        write_tensor(zip.file, recipe, line);
    }
    zip_end(&zip);
}

void write_named_weights(const char *folder)
{
    glob_t found;
    glob(path_format("%s/{,*/}*.{pt,pth,safetensors}.txt", folder).text, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        char *manifest = read_whole_file(path, NULL);
        Recipe recipes[MAX_TENSORS];
        uint32_t count = parse_manifest(manifest, recipes);

        path[strlen(path) - strlen(".txt")] = '\0';
        if (ends_with(path, ".safetensors"))
            write_lines(path, recipes, 0, count);
        else
            write_archive(path, recipes, count);
        free(manifest);
    }
    globfree(&found);
}

void write_seeded_weights(const char *folder)
{
    char *manifest = read_whole_file(path_format("%s/weights.txt", folder).text, NULL);
    Recipe recipes[MAX_TENSORS];
    uint32_t count = parse_manifest(manifest, recipes);

    const char *whole = has_file(folder, ADAPTER_CONFIG) ? ADAPTER_WEIGHTS : "model.safetensors";
    json_object *index =
        json_object_from_file(path_format("%s/model.safetensors.index.json", folder).text);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        const char *name = file_of(index, recipes[first].name, whole);
        while (end < count && strcmp(file_of(index, recipes[end].name, whole), name) == 0)
            end++;
        write_lines(path_format("%s/%s", folder, name).text, recipes, first, end);
    }

    json_object_put(index);
    free(manifest);
}
