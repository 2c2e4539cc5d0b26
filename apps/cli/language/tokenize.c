/* `sinew tokenize`. */
#include <stdio.h>

#include "cli/json_writer.h"
#include "cli/text_file.h"

static void print_ids(const Context *context, const int32_t *ids, size_t count)
{
    if (context->arguments->json) {
        JsonWriter writer = {0};
        write_open(&writer, NULL, '{');
        write_ids(&writer, "ids", ids, count);
        end_result(&writer);
        return;
    }

    for (size_t i = 0; i < count; i++)
        printf(i ? " %d" : "%d", (int)ids[i]);
    putchar('\n');
}

static bool tokenize(const Context *context, const sinew_tokenizer *tokenizer, const char *text,
                     size_t length)
{
    /* Normalising can make more tokens than there are bytes, which then takes a second try. */
    for (size_t capacity = length, count;; capacity = count) {
        int32_t *ids = region_allocate(context->region, capacity, sizeof *ids, context->error);
        if (!ids || sinew_tokenize(tokenizer, text, length, ids, capacity, &count,
                                   context->error) != SINEW_OK)
            return false;

        if (count <= capacity) {
            print_ids(context, ids, count);
            return true;
        }
    }
}

bool run_tokenize(const Context *context)
{
    size_t length;
    sinew_tokenizer *tokenizer;
    const char *text = read_text(context, context->arguments->text_path, &length);
    if (!text || sinew_tokenizer_load(context->path, &context->arguments->load, &tokenizer,
                                      context->error) != SINEW_OK)
        return false;

    bool succeeded = tokenize(context, tokenizer, text, length);
    sinew_tokenizer_free(tokenizer);
    return succeeded;
}
