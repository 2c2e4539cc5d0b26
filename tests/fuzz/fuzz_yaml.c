/* YAML, which must read the same after an editor on Windows has saved it. */
#include <string.h>

#include "fuzz/support/fuzz.h"

#include "base/strings.h"
#include "format/json_write.h"
#include "format/yaml.h"

static void write_seeds(void)
{
    seed_files("policies/*/config.yaml");
    seed_text(
        "---\n# note\na:\n  b: 'it''s' # why\n  \"c\\\"\": 1.0e-08\nd:\n- 1\ne: one\n  two\n");
}

const FuzzPlan FUZZ_PLAN = {.longest_input = 4096,
                            .short_runs = 30000,
                            .words = (const char *const[]){": ", ":\n ", "\n  ", "- ", " #", "<<",
                                                           "null", "true", "''", "\\\"", "1e999",
                                                           "-9223372036854775809", NULL},
                            .write_seeds = write_seeds};

static Json parse_as_from_windows(const uint8_t *data, size_t size, Error *error)
{
    char *text = malloc(2 * size + sizeof "\xef\xbb\xbf");
    require(text, "out of memory");

    char *end = stpcpy(text, byte_order_mark_size(data, size) ? "" : "\xef\xbb\xbf");
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n')
            *end++ = '\r';
        *end++ = (char)data[i];
    }
    Json root = yaml_parse(text, (size_t)(end - text), "config.yaml", error);
    free(text);
    return root;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error error = {0};
    Error other_error = {0};
    Json root = yaml_parse((const char *)data, size, "config.yaml", &error);
    Json other = parse_as_from_windows(data, size, &other_error);

    require(strcmp(error.message, other_error.message) == 0, "\"%s\" became \"%s\"", error.message,
            other_error.message);
    if (check_outcome(root.value, &error))
        require(strcmp(json_spelling(root), json_spelling(other)) == 0, "the values differ");
    json_close(root);
    json_close(other);
    return 0;
}
