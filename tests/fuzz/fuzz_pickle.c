/* Pickles, whose values must keep to the rules that their reader was given. */
#include <string.h>

#include "fuzz/support/fuzz.h"

#include "format/pickle.h"

static const PickleRules RULES = {
    .name = "the input",
    .globals = (const char *const[]){"collections.OrderedDict", "builtins.set", "__builtin__.set",
                                     "_codecs.encode", "argparse.Namespace", "a.b", NULL},
    .max_items = 2000,
    .max_nesting = 16,
    .max_memo = 1000};

static void write_seeds(void)
{
    seed_files("pickle/*.pkl");
    seed_text("\x80\2ca\nb\n)R}NNsbQ.");
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = 8192,
    .short_runs = 30000,
    .words = (const char *const[]){"ca\nb\n", ")R", "q\1", "h\1", "\x94", "(NNu", "(Ne", NULL},
    .write_seeds = write_seeds};

/* Returns how many values it met. */
static size_t walk(const Pickle *value, size_t depth) /* NOLINT(misc-no-recursion) */
{
    if (!value)
        return 0;

    require(depth <= RULES.max_nesting, "it is nested too deep");
    require(pickle_describe(value), "a value has no description");
    require(!value->is_keyed || value->count % 2 == 0, "a key has no value");
    require(value->kind != PICKLE_TEXT || strlen(value->text) <= value->size, "a text has no end");
    require(value->kind != PICKLE_OBJECT || pickle_is(value->arguments, PICKLE_TUPLE),
            "an object has no arguments");
    pickle_field(value, "key");

    size_t count = 1 + walk(value->arguments, depth + 1) + walk(value->state, depth + 1);
    for (size_t i = 0; i < value->count; i++) {
        require(value->items[i], "an item is missing");
        count += walk(value->items[i], depth + 1);
    }
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error error = {0};
    Region region = {0};
    size_t used = 0;
    const Pickle *value = pickle_read(data, size, size % 2 ? &used : NULL, &RULES, &region, &error);
    if (check_outcome(value, &error))
        require(used <= size && walk(value, 0) <= RULES.max_items, "it is over its limits");
    region_free(&region);
    return 0;
}
