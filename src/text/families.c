#include "text/families.h"

#include "base/sizes.h"
#include "text/split.h"

/* GPT-4's pattern, of which the models vary what counts as a letter and how digits are grouped. */
#define GPT4_PATTERN(letters, digits)                                                              \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?[" letters "]+|" digits "| ?[^\\s" letters \
    "\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

static const Family FAMILIES[] = {
    {.names = "llama-bpe llama3 llama-v3 falcon3 falcon-h1 pixtral midm-2.0 lfm2 jina-v5-nano",
     .patterns = {GPT4_PATTERN("\\p{L}", "\\p{N}{1,3}")},
     .ignore_merges = true,
     .adds_start = true},
    {.names = "dbrx smaug-bpe", .patterns = {GPT4_PATTERN("\\p{L}", "\\p{N}{1,3}")}},
    {.names = "qwen2 deepseek-r1-qwen",
     .patterns = {GPT4_PATTERN("\\p{L}", "\\p{N}")},
     .composes = true},
    {.names = "qwen35", .patterns = {GPT4_PATTERN("\\p{L}\\p{M}", "\\p{N}")}, .composes = true},
    {.names = "minicpm5",
     .patterns = {"\\p{N}{1,3}", GPT4_PATTERN("\\p{L}", "\\p{N}+")},
     .ignore_merges = true},
    {.names = "smollm starcoder refact", .patterns = {DIGIT_PATTERN, GPT2_PATTERN}},
    {.names = "gpt-2 phi-2", .patterns = {GPT2_PATTERN}},
};

static bool has_name(const Family *family, Text name)
{
    for (const char *next = family->names; *next; next += *next == ' ') {
        Text candidate = {next, strcspn(next, " ")};
        if (texts_equal(candidate, name))
            return true;
        next += candidate.length;
    }
    return false;
}

const Family *family_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        if (has_name(&FAMILIES[i], text_of(name)))
            return &FAMILIES[i];
    return NULL;
}

const Family *family_find(Json name)
{
    if (!name.value) {
        error_set(name.error, SINEW_UNSUPPORTED,
                  "%s has no %s to say how text is split; convert the model again with a recent "
                  "llama.cpp, or give its tokenizer.json with --tokenizer",
                  name.file, name.key);
        return NULL;
    }

    Text text = field_text(name);
    Listing known = {0};
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        if (has_name(&FAMILIES[i], text))
            return &FAMILIES[i];
        listing_add(&known, "%.*s", (int)strcspn(FAMILIES[i].names, " "), FAMILIES[i].names);
    }

    error_set(name.error, SINEW_UNSUPPORTED, "%s: %s is \"%.100s\", but sinew knows only %s",
              name.file, name.key, text.bytes, known.text);
    return NULL;
}
