/* Typed text: a hub name must not lead out of the cache, and numbers must survive being printed. */
#include "fuzz/support/fuzz.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "cli/hub/name.h"
#include "cli/numbers.h"

enum {
    LONGEST_TEXT = 2 * NAME_CAPACITY,
    LONGEST_NUMBER = 24
};

static void write_seeds(void)
{
    seed_text("owner/model/folder/file.gguf@refs/pr/1");
    seed_text("owner/model@main:Q4_0");
    seed_text("https://www.huggingface.co/owner/model/tree/main/a%20b/c?download=true");
    seed_text("hf.co/owner/model/blob/v1/onnx/model_q4.onnx#top");
    seed_text("tensor([[1., -2.5e3, nan]], device='cuda:0')");
    seed_text("[np.float32(0.5); \u22121\u00a02]");
}

const FuzzPlan FUZZ_PLAN = {.longest_input = LONGEST_TEXT,
                            .short_runs = 30000,
                            .words = (const char *const[]){"/../", "%2e", "%2f", "%00", "resolve/",
                                                           "refs/", ".gguf", ".onnx", "--", "...",
                                                           "inf", "0x1p", "\u2013", NULL},
                            .write_seeds = write_seeds};

static void require_stays_below(const char *part)
{
    Path enclosed = path_format("/%s/", part);
    require(part[0] != '/' && !strstr(enclosed.text, "/../"), "\"%s\" leads out", part);
}

static void try_as_name(const char *text)
{
    HubName name;
    if (!parse_hub_name(text, &name))
        return;

    const char *slash = strchr(name.repository, '/');
    require(slash && !strchr(slash + 1, '/'), "\"%s\" is no repository", name.repository);
    require(name.revision[0], "the revision is empty");
    require_stays_below(name.repository);
    require_stays_below(name.revision);
    require_stays_below(name.folder);
    require_stays_below(name.file);
}

static void require_same_when_printed(const float *values, size_t count)
{
    static char printed[LONGEST_TEXT * LONGEST_NUMBER];
    static float again[sizeof printed];
    char *end = stpcpy(printed, "[");
    for (size_t i = 0; i < count; i++)
        end += snprintf(end, LONGEST_NUMBER, "%.9g, ", (double)values[i]);
    stpcpy(end, "]");

    size_t count_again;
    const char *fault = read_number_list(printed, again, &count_again);
    require(!fault && count_again == count, "%s is not read back", printed);
    for (size_t i = 0; i < count; i++)
        require(again[i] == values[i] || (isnan(again[i]) && isnan(values[i])), "%s changed",
                printed);
}

static void try_as_numbers(const char *text)
{
    /* Exactly the room that is promised, so that ASan sees one value more. */
    float *values = calloc(larger(strlen(text), 1), sizeof(float));
    require(values, "out of memory");

    size_t count;
    if (!read_number_list(text, values, &count))
        require_same_when_printed(values, count);
    free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, smaller(size, LONGEST_TEXT));
    require(text, "out of memory");
    try_as_name(text);
    try_as_numbers(text);
    free(text);
    return 0;
}
