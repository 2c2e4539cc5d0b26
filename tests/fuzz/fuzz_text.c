/* Any text through the fixtures' tokenizers. The first byte picks one, and the second options. */
#include "fuzz/support/encoding.h"
#include "fuzz/support/parts.h"
#include "support/spelled.h"

#include "base/strings.h"

#define TOKENIZERS                                                                                 \
    "{text,sentencepiece,text_encoders,gguf}/*/{tokenizer.{json,model,gguf},vocab.txt,spiece.*}"

enum {
    MOST_TOKENIZERS = 128,
    CASES_FOR_EACH = 4
};

static struct {
    Tokenizer *tokenizer;
    bool is_lossless;
} subjects[MOST_TOKENIZERS];
static size_t subject_count;

static void seed_cases(const char *path)
{
    Error error = {0};
    Json root =
        json_open(path_format("%.*scases.json", (int)(base_name(path) - path), path).text, &error);
    Json cases = json_required(root, "cases");
    for (size_t i = 0; i < CASES_FOR_EACH; i++) {
        Json one = json_item(cases, (subject_count + 1) * (i + 1) % json_length(cases));
        Path text = path_format("%c%s", (int)('a' + i), json_text(json_field(one, "text"), ""));
        seed_parts(subject_count, (Text[]){text_of(text.text)}, 1);
    }
    require(!failed(&error), "%s", error.message);
    json_close(root);
    subject_count++;
}

static void write_seeds(void)
{
    for_each_fixture_file(TOKENIZERS, seed_cases);
}

static void load_subject(const char *path)
{
    Error error = {0};
    require(subject_count < MOST_TOKENIZERS, "there are too many tokenizers");
    subjects[subject_count].tokenizer = any_tokenizer(path, &error);
    require(!failed(&error), "%s", error.message);

    /* These go by bytes, and all but Qwen's leave a text as it is. */
    const char *name = path + strlen(SOURCE_DIR "/tests/fixtures/");
    subjects[subject_count++].is_lossless = starts_with(name, "gguf/") && !strstr(name, "qwen");
}

static void set_up(void)
{
    for_each_fixture_file(TOKENIZERS, load_subject);
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = 1024,
    .short_runs = 1500,
    .words = (const char *const[]){"<|endoftext|>", "<s>",        "</s>",       "[CLS]",  "<0x41>",
                                   "<extra_id_0>",  "##",         "'ll",        "\r\n",   "\u2581",
                                   "\u0301",        "\u0323",     "\ufdfa",     "\u0130", "\u023a",
                                   "\u1100\u1161",  "\u11a7",     "\uac01",     "\u200d", "\u3000",
                                   "\u65b9",        "\U0001d160", "\U0001f916", "\u0897", "\ufffd",
                                   "\U00011de0",    "\U0001171e", NULL},
    .write_seeds = write_seeds,
    .set_up = set_up};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Text text = {(const char *)data, size};
    size_t index = take_byte(&text) % subject_count;
    unsigned choices = take_byte(&text);
    check_encoding(subjects[index].tokenizer, text.bytes, text.length, choices,
                   subjects[index].is_lossless);
    return 0;
}
