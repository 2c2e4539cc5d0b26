/* A folder's model.safetensors, or its index of shards.
 *
 * An input that starts with a brace is a header, a zero and the data, so that the header's length
 * stays true as it changes. Without that zero it is an index. Any other input is a whole file. */
#include <stdio.h>
#include <string.h>

#include "fuzz/support/fuzz.h"

#include "format/shards.h"
#include "fuzz/support/tensors.h"
#include "support/temporary.h"

#define ENTRY(name, type, shape, offsets)                                                          \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

enum {
    LONGEST_INPUT = 4096,
    LENGTH_BYTES = 8
};

static void seed_in_parts(const char *path)
{
    size_t size;
    char *bytes = read_whole_file(path, &size);
    uint64_t length;
    memcpy(&length, bytes, sizeof length);
    seed_bytes(bytes, size);

    char *header = memmove(bytes + LENGTH_BYTES - 1, bytes + LENGTH_BYTES, length);
    header[length] = '\0';
    seed_bytes(header, size - LENGTH_BYTES + 1);
    free(bytes);
}

static const char FIRST_SHARD[] = "{" ENTRY("x", "BF16", "[2,1]", "[0,4]") "," ENTRY(
    "y", "F64", "[]", "[4,12]") "}\0twelve bytes";
static const char SECOND_SHARD[] =
    "{\"__metadata__\":{\"task\":\"lift\"}," ENTRY("z", "F16", "[1,2]", "[0,4]") "}\0four";

static void write_seeds(void)
{
    for_each_fixture_file("policies/act_*/policy_post*.safetensors", seed_in_parts);
    seed_bytes(FIRST_SHARD, sizeof FIRST_SHARD - 1);
    seed_bytes(SECOND_SHARD, sizeof SECOND_SHARD - 1);
    seed_text("{\"metadata\":{},\"weight_map\":{\"x\":\"a\",\"y\":\"a\",\"z\":\"b\"}}");
}

static Path write_parts(const char *name, const void *parts, size_t size)
{
    static uint8_t file[LENGTH_BYTES + LONGEST_INPUT];
    uint64_t length = strlen(parts);
    size_t data = smaller(size, LONGEST_INPUT) - length - 1;
    uint8_t *end = mempcpy(mempcpy(file, &length, LENGTH_BYTES), parts, length);
    memcpy(end, (const uint8_t *)parts + length + 1, data);
    return scratch_file(name, file, LENGTH_BYTES + length + data);
}

static void write_shards(void)
{
    write_parts("a", FIRST_SHARD, sizeof FIRST_SHARD - 1);
    write_parts("b", SECOND_SHARD, sizeof SECOND_SHARD - 1);
    write_parts("c", SECOND_SHARD, sizeof SECOND_SHARD - 1);
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = LONGEST_INPUT,
    .short_runs = 8000,
    .words = (const char *const[]){"F32", "U8", "I32", "I64", "BOOL", "null", "[0]", ",0", "-1",
                                   "4294967296", "9223372036854775807", "\\u0000", "../", NULL},
    .write_seeds = write_seeds,
    .set_up = write_shards};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > LONGEST_INPUT)
        return -1;

    Path path = size == 0 || data[0] != '{' ? scratch_file("model.safetensors", data, size)
                : memchr(data, '\0', size)
                    ? write_parts("model.safetensors", data, size)
                    : scratch_file("model.safetensors.index.json", data, size);

    Error error = {0};
    Shards shards;
    if (check_outcome(shards_open(&shards, scratch_folder(), &error), &error)) {
        use_tensors(&shards.set);
        safetensors_metadata(&shards.files[0], "task");
    }
    shards_close(&shards);
    remove(path.text);
    return 0;
}
