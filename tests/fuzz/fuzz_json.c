/* JSON's text. What both accept, we and json-c's own parser must read alike. */
#include "fuzz/support/fuzz.h"

#include <string.h>

#include "format/json_syntax.h"

static void write_seeds(void)
{
    seed_files("policies/*/config.json");
    seed_text("['\\ud83e\\udd16\\n', -Infinity, NaN, 1e-3, 18446744073709551616, /* a */ null,]");
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = 1024,
    .short_runs = 5000,
    .words = (const char *const[]){"\\u0000", "\\ud800", "\\udc00", "true", "False", "null", "NaN",
                                   "Infinity", "e+", "/*", "*/", "//", "[[[[[[[[",
                                   "{\"a\":", "9223372036854775808", "\xef\xbb\xbf", NULL},
    .write_seeds = write_seeds};

static void require_same_in_json_c(json_object *ours, const char *text, size_t size)
{
    json_tokener *tokener = json_tokener_new_ex(MAX_JSON_DEPTH);
    json_object *theirs = json_tokener_parse_ex(tokener, text, (int)size);
    if (theirs)
        require(strcmp(json_object_to_json_string(ours), json_object_to_json_string(theirs)) == 0,
                "json-c reads it otherwise");
    json_object_put(theirs);
    json_tokener_free(tokener);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error error = {0};
    json_object *value;
    const char *text = (const char *)data;
    if (!check_outcome(json_parse_value(text, size, "input", &value, &error), &error))
        return 0;

    /* json-c does not see that a comment ends with two stars. */
    if (!memmem(text, size, "**", 2))
        require_same_in_json_c(value, text, size);
    json_object_put(value);
    return 0;
}
