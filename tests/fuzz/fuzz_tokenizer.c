/* Tokenizers' files. The first byte picks a kind, and the parts are a text to encode, the file,
 * its tokenizer_config.json and its merges.txt. Seeds keep few tokens, so that changes hit the
 * rest. */
#include <stdio.h>

#include "fuzz/support/encoding.h"
#include "fuzz/support/parts.h"
#include "support/gguf_draft.h"
#include "support/spelled.h"
#include "support/temporary.h"

#include "base/sizes.h"
#include "format/hub.h"
#include "format/protobuf.h"

#define SAMPLE " the Red cub\u00e9<s> [CLS]aa\u0301b 12,\n\u65b9\ufdfa<|endoftext|>  \u2581t"
#define KEY(name) "tokenizer.ggml." name

enum {
    KEPT_MERGES = 6,
    KEPT_TOKENS = 24,
    PIECE_FIELD = 1
};

static const char *const FILE_NAMES[] = {"tokenizer.json", "tokenizer.model", "spiece.model",
                                         "tokenizer.gguf", "vocab.json",      "vocab.txt"};

static char *read_sibling(const char *path, const char *name)
{
    Path sibling = sibling_path(path, name);
    return is_file(sibling.text) ? read_whole_file(sibling.text, NULL) : strdup("");
}

static void seed_tokenizer(const char *path, const void *bytes, size_t size)
{
    size_t kind = 0;
    while (strcmp(FILE_NAMES[kind], base_name(path)) != 0)
        kind++;

    char *settings = read_sibling(path, "tokenizer_config.json");
    char *merges = read_sibling(path, "merges.txt");
    seed_parts(kind, (Text[]){text_of(SAMPLE), {bytes, size}, text_of(settings), text_of(merges)},
               4);
    free(settings);
    free(merges);
}

static void shorten(json_object *list, size_t length)
{
    if (json_object_is_type(list, json_type_array) && json_object_array_length(list) > length)
        json_object_array_del_idx(list, length, json_object_array_length(list) - length);
}

/* The first tokens stay, with those that the merges spell. */
static void thin_table(Json table, json_object *merges)
{
    Path spelled = path_format("%s", merges ? json_object_get_string(merges) : "");
    char *end = spelled.text;
    for (const char *letter = spelled.text; *letter; letter++)
        if (!strchr("\", ", *letter))
            *end++ = *letter;
    *end = '\0';

    size_t count = 0;
    for (JsonCursor cursor = json_fields(table); json_next(&cursor);)
        if (++count > KEPT_TOKENS && !strstr(spelled.text, cursor.field.key) &&
            !strcasestr(cursor.field.key, "unk"))
            json_object_object_del(table.value, cursor.field.key);
}

static void seed_json(const char *path)
{
    Error error = {0};
    Json root = json_open(path, &error);
    Json model = json_has(root, "model") ? json_field(root, "model") : root;
    Json tokens = json_has(root, "model") ? json_field(model, "vocab") : root;
    json_object *merges = json_field(model, "merges").value;
    shorten(merges, KEPT_MERGES);
    shorten(json_field(root, "added_tokens").value, KEPT_MERGES);
    shorten(tokens.value, KEPT_TOKENS);
    if (tokens.value != root.value && json_object_is_type(tokens.value, json_type_object))
        thin_table(tokens, merges);

    const char *text = json_object_to_json_string_ext(root.value, JSON_C_TO_STRING_PLAIN);
    require(!failed(&error), "%s", error.message);
    seed_tokenizer(path, text, strlen(text));
    json_close(root);
}

static void seed_pieces(const char *path)
{
    size_t size;
    uint8_t *bytes = (uint8_t *)read_whole_file(path, &size);
    size_t kept = 0;
    size_t count = 0;
    const uint8_t *start = bytes;
    for (ProtobufCursor field = {.rest = {bytes, size}}; protobuf_next(&field);
         start = field.rest.bytes) {
        /* The special pieces come first, and single letters last. */
        if (field.number == PIECE_FIELD && ++count > KEPT_TOKENS && count % KEPT_TOKENS != 0)
            continue;
        memmove(bytes + kept, start, (size_t)(field.rest.bytes - start));
        kept += (size_t)(field.rest.bytes - start);
    }
    seed_tokenizer(path, bytes, kept);
    free(bytes);
}

static void seed_words(const char *path)
{
    char *text = read_whole_file(path, NULL);
    seed_tokenizer(path, text, strlen(text));
    free(text);
}

static void seed_gguf(const char *model, const char *family)
{
    static const struct {
        const char *text;
        uint32_t type;
    } tokens[] = {{"<unk>", 2}, {"<s>", 3},    {"</s>", 4}, {"<0x0A>", 6}, {"t", 1},      {"h", 1},
                  {"th", 1},    {"\u2581", 1}, {"e", 1},    {"the", 1},    {"\u0120", 1}, {"b", 5}};
    Draft draft = draft_begin();
    draft_text(&draft, "general.architecture", family);
    draft_text(&draft, KEY("model"), model);
    draft_text(&draft, KEY("pre"), family);
    draft_u32(&draft, KEY("bos_token_id"), 1);
    draft_u32(&draft, KEY("eos_token_id"), 2);
    draft_key(&draft, KEY("add_eos_token"), GGUF_BOOL);
    draft_number(&draft, true, 1);

    draft_list(&draft, KEY("tokens"), GGUF_STRING, COUNT_OF(tokens));
    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        draft_string(&draft, tokens[i].text);
    for (int is_score = 0; is_score <= 1; is_score++) {
        draft_list(&draft, is_score ? KEY("scores") : KEY("token_type"),
                   is_score ? GGUF_F32 : GGUF_I32, COUNT_OF(tokens));
        for (size_t i = 0; i < COUNT_OF(tokens); i++)
            draft_number(&draft, is_score ? 0 : tokens[i].type, sizeof(uint32_t));
    }
    draft_list(&draft, KEY("merges"), GGUF_STRING, 2);
    draft_string(&draft, "t h");
    draft_string(&draft, "th e");
    seed_tokenizer(SOURCE_DIR "/tokenizer.gguf", draft.bytes, draft.size);
}

static void write_seeds(void)
{
    for_each_fixture_file("{text,sentencepiece,text_encoders}/*/tokenizer.json", seed_json);
    for_each_fixture_file("policies/groot_n15_basic/eagle/vocab.json", seed_json);
    for_each_fixture_file("{sentencepiece,text_encoders}/*/*.model", seed_pieces);
    for_each_fixture_file("text_encoders/*/vocab.txt", seed_words);
    seed_gguf("gpt2", "qwen2");
    seed_gguf("gpt2", "minicpm5");
    seed_gguf("llama", "llama");
    seed_gguf("llama", "nanbeige");
    seed_gguf("gemma4", "gemma4");
}

/* Other words come from the seeds, and from the comparisons that libFuzzer sees. */
const FuzzPlan FUZZ_PLAN = {.longest_input = 12000,
                            .short_runs = 1000,
                            .words = (const char *const[]){PART_SEPARATOR,
                                                           "true",
                                                           "false",
                                                           "null",
                                                           "[]",
                                                           "{}",
                                                           "\"\"",
                                                           "-1e308",
                                                           "\\u0000",
                                                           "\\\\p{L}",
                                                           "\\\\s",
                                                           "(?<=",
                                                           "(?i:",
                                                           "(a*)*",
                                                           "\u2581",
                                                           "\u0301",
                                                           "\ufeff",
                                                           "\r\n",
                                                           "\"legacy\":false,",
                                                           NULL},
                            .write_seeds = write_seeds};

static void put_sibling(const char *name, Text text)
{
    if (text.length > 0)
        scratch_file(name, text.bytes, text.length);
    else
        remove(path_format("%s/%s", scratch_folder(), name).text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Text rest = {(const char *)data, size};
    const char *name = FILE_NAMES[take_byte(&rest) % COUNT_OF(FILE_NAMES)];
    Text text = take_part(&rest);
    Text file = take_part(&rest);
    put_sibling("tokenizer_config.json", take_part(&rest));
    put_sibling("merges.txt", take_part(&rest));

    Error error = {0};
    Tokenizer *tokenizer = any_tokenizer(scratch_file(name, file.bytes, file.length).text, &error);
    if (check_outcome(tokenizer, &error)) {
        /* A character map may ask for thousands of bytes of room for each of the text's. */
        check_encoding(tokenizer, text.bytes, smaller(text.length, 128), (uint8_t)size, false);

        const char *const added[] = {"Red", " ", "<s>"};
        if (check_outcome(tokenizer_add(tokenizer, added, COUNT_OF(added), size % 2, &error),
                          &error))
            check_encoding(tokenizer, SAMPLE, strlen(SAMPLE), (uint8_t)~size, false);
    }
    tokenizer_free(tokenizer);
    return 0;
}
