/* Runs a text through the stages of a tokenizer. */
#include <stdlib.h>

#include "text/pipeline.h"

struct TokenizerScratch {
    size_t max_text_bytes;
    NormalizerScratch normalizing;
    uint8_t *normal_flags;
    Words words;
    TokenModelScratch model;
    int32_t *ids;
    size_t count;
    Buffers buffers;
};

static bool reserve(TokenizerScratch *scratch, const Tokenizer *tokenizer, Error *error)
{
    Buffers *buffers = &scratch->buffers;
    size_t bytes = normalizer_bound(&tokenizer->normalizer, scratch->max_text_bytes);
    size_t word_bytes = splitter_bound(&tokenizer->splitter, bytes);
    if (word_bytes >= UINT32_MAX)
        return fail(error, SINEW_BAD_INPUT, "a text of %zu bytes is too long for this tokenizer",
                    scratch->max_text_bytes);

    /* At worst each byte stands alone, gains all that it can, and gives a token for each byte. */
    size_t growth =
        normalizer_bound(&tokenizer->normalizer, 1) * splitter_bound(&tokenizer->splitter, 1);
    size_t most_ids = size_product(scratch->max_text_bytes, growth);
    scratch->ids = buffers_add(buffers, most_ids + MAX_FRAMING_IDS, sizeof(int32_t), error);
    scratch->normal_flags = buffers_add(buffers, bytes, 1, error);

    scratch->words.splitter = &tokenizer->splitter;
    scratch->words.matcher = matcher_create(buffers, error);
    scratch->words.masked = buffers_add(buffers, bytes, 1, error);
    scratch->words.prefixed = buffers_add(buffers, word_bytes, 2, error);

    return !failed(error) &&
           token_model_scratch_create(&scratch->model, &tokenizer->model, word_bytes, buffers,
                                      error) &&
           normalizer_scratch_create(&scratch->normalizing, &tokenizer->normalizer,
                                     scratch->max_text_bytes, buffers, error);
}

TokenizerScratch *tokenizer_scratch_create(const Tokenizer *tokenizer, size_t max_text_bytes,
                                           Error *error)
{
    if (max_text_bytes > MAX_TEXT_BYTES) {
        error_set(error, SINEW_BAD_INPUT, "the tokenizer takes at most %d bytes of text, not %zu",
                  MAX_TEXT_BYTES, max_text_bytes);
        return NULL;
    }

    TokenizerScratch *scratch = allocate(1, sizeof *scratch, error);
    if (!scratch)
        return NULL;

    scratch->max_text_bytes = max_text_bytes;
    if (reserve(scratch, tokenizer, error))
        return scratch;

    tokenizer_scratch_free(scratch);
    return NULL;
}

void tokenizer_scratch_free(TokenizerScratch *scratch)
{
    if (!scratch)
        return;

    matcher_free(scratch->words.matcher);
    buffers_free(&scratch->buffers);
    free(scratch);
}

static void encode_words(const Tokenizer *tokenizer, TokenizerScratch *scratch, Text text,
                         bool is_start, Error *error)
{
    Text word;
    for (words_start(&scratch->words, text, is_start); words_next(&scratch->words, &word, error);)
        scratch->count += token_model_encode(&tokenizer->model, &scratch->model, word,
                                             scratch->ids + scratch->count);
}

/* The second search for added tokens, in the text between those of the first. */
static void encode_normalized(const Tokenizer *tokenizer, TokenizerScratch *scratch, Text text,
                              const uint8_t *is_typed, bool is_start, Error *error)
{
    Text normal = normalize(&tokenizer->normalizer, &scratch->normalizing, text);
    AddedScan scan = {&tokenizer->added.normalized, normal, .is_typed = is_typed};
    if (is_typed && normal.bytes != text.bytes && scan.set->count > 0) {
        normalize_flags(&tokenizer->normalizer, text, is_typed, normal, scratch->normal_flags);
        scan.is_typed = scratch->normal_flags;
    }

    Text plain;
    int32_t id;
    for (; added_scan_next(&scan, &plain, &id); is_start = false) {
        encode_words(tokenizer, scratch, plain, is_start, error);
        scratch->ids[scratch->count++] = id;
    }
    encode_words(tokenizer, scratch, plain, is_start, error);
}

static void encode_raw(const Tokenizer *tokenizer, TokenizerScratch *scratch, AddedScan scan,
                       Error *error)
{
    for (bool has_token = true; has_token;) {
        Text plain;
        int32_t id;
        has_token = added_scan_next(&scan, &plain, &id);

        size_t start = (size_t)(plain.bytes - scan.text.bytes);
        const uint8_t *is_typed = scan.is_typed ? scan.is_typed + start : NULL;
        encode_normalized(tokenizer, scratch, plain, is_typed, start == 0, error);
        if (has_token)
            scratch->ids[scratch->count++] = id;
    }
}

/* The text's ids start at `framing->leading`, so the special tokens always fit before them. */
static Encoding truncate_and_frame(TokenizerScratch *scratch, const Framing *framing,
                                   EncodeOptions options)
{
    size_t trailing = framing->count - framing->leading;
    size_t total = scratch->count + trailing;
    size_t dropped = 0;
    if (options.max_tokens > 0 && total > options.max_tokens)
        dropped = total - options.max_tokens;

    int32_t *ids = scratch->ids + (options.truncate_left ? dropped : 0);
    size_t count = total - dropped;
    memcpy(ids, framing->ids, framing->leading * sizeof *ids);
    memcpy(ids + count - trailing, framing->ids + framing->leading, trailing * sizeof *ids);
    return (Encoding){ids, count, dropped};
}

static bool check_text(Text text, size_t max_bytes, Error *error)
{
    if (text.length > max_bytes)
        return fail(error, SINEW_BAD_INPUT, "the text has %zu bytes, but the limit is %zu",
                    text.length, max_bytes);

    size_t valid = text_valid_length(text);
    if (valid < text.length)
        return fail(error, SINEW_BAD_INPUT, "the text is not valid UTF-8 at byte %zu (0x%02x)",
                    valid, (unsigned)(uint8_t)text.bytes[valid]);
    return true;
}

bool tokenizer_encode(const Tokenizer *tokenizer, TokenizerScratch *scratch, const char *text,
                      size_t length, EncodeOptions options, Encoding *encoding, Error *error)
{
    static const Framing no_framing = {0};
    const Framing *framing = options.add_special_tokens ? &tokenizer->framing : &no_framing;
    AddedScan scan = {.set = &tokenizer->added.raw,
                      .text = {length > 0 ? text : "", length},
                      .is_typed = options.is_typed};

    *encoding = (Encoding){0};
    if (!check_text(scan.text, scratch->max_text_bytes, error))
        return false;
    if (options.max_tokens > 0 && options.max_tokens < framing->count)
        return fail(error, SINEW_BAD_INPUT,
                    "the limit of %zu tokens is below the %zu that the tokenizer always adds",
                    options.max_tokens, framing->count);

    scratch->count = framing->leading;
    matcher_begin_text(scratch->words.matcher, length);
    encode_raw(tokenizer, scratch, scan, error);
    if (failed(error))
        return false;

    *encoding = truncate_and_frame(scratch, framing, options);
    return true;
}
