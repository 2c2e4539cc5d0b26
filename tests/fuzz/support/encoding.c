#include "fuzz/support/encoding.h"

#include "fuzz/support/fuzz.h"

#include "base/sizes.h"
#include "text/framing.h"
#include "text/text.h"
#include "text/utf8_stream.h"

enum {
    HAS_TYPED_BYTES = 1,
    TRUNCATES_LEFT = 2,
    IS_FRAMED = 4,
    OTHER_CHOICES = 8 /* and above: how many tokens stay, and how long typed runs are */
};

static void *exact_buffer(size_t size)
{
    void *bytes = malloc(larger(size, 1));
    require(bytes, "out of memory");
    return bytes;
}

static void check_decoding(const Tokenizer *tokenizer, Encoding encoding, Text text,
                           bool is_lossless)
{
    Utf8Stream stream = {0};
    char *whole = exact_buffer(3 * (tokenizer_longest(tokenizer) + 3));
    for (size_t i = 0; i < encoding.count; i++) {
        int32_t id = encoding.ids[i];
        require(tokenizer_spelling(tokenizer, id), "id %d has no token", (int)id);

        Text bytes;
        bytes.bytes = tokenizer_bytes(tokenizer, id, &bytes.length);
        Text shown = {whole, utf8_stream_add(&stream, bytes.bytes, bytes.length, whole)};
        require(text_valid_length(shown) == shown.length, "id %d shows broken UTF-8", (int)id);
        if (is_lossless) {
            require(text_starts_with(text, shown), "id %d is not what the text has", (int)id);
            text = text_slice(text, shown.length, text.length);
        }
    }
    require(!is_lossless || text.length == 0, "the end of the text is lost");
    free(whole);
}

/* What truncation leaves is a run of the whole text's ids, within the framing. */
static void check_truncation(Encoding whole, Encoding cut, EncodeOptions options)
{
    require(cut.count <= options.max_tokens && cut.dropped <= whole.count, "the cut is wrong");
    size_t kept = whole.count - cut.dropped;
    require(cut.count >= kept && cut.count - kept <= MAX_FRAMING_IDS, "the framing is wrong");

    const int32_t *run = whole.ids + (options.truncate_left ? cut.dropped : 0);
    require(memmem(cut.ids, cut.count * sizeof *run, run, kept * sizeof *run),
            "truncation changes the ids");
}

static void check_with(const Tokenizer *tokenizer, TokenizerScratch *scratch, Text text,
                       EncodeOptions options, bool is_lossless)
{
    Error error = {0};
    Encoding whole, cut;
    EncodeOptions plain = {.is_typed = options.is_typed};
    if (!check_outcome(
            tokenizer_encode(tokenizer, scratch, text.bytes, text.length, plain, &whole, &error),
            &error))
        return;
    check_decoding(tokenizer, whole, text, is_lossless);

    size_t size = whole.count * sizeof *whole.ids;
    int32_t *ids = memcpy(exact_buffer(size), whole.ids, size);
    whole.ids = ids;
    if (check_outcome(
            tokenizer_encode(tokenizer, scratch, text.bytes, text.length, options, &cut, &error),
            &error))
        check_truncation(whole, cut, options);
    free(ids);
}

void check_encoding(const Tokenizer *tokenizer, const char *text, size_t length, unsigned choices,
                    bool is_lossless)
{
    size_t number = 1 + choices / OTHER_CHOICES;
    char *copy = memcpy(exact_buffer(length), text, length);
    uint8_t *flags = exact_buffer(length);
    for (size_t i = 0; i < length; i++)
        flags[i] = i / number % 2 == 0;

    Error error = {0};
    TokenizerScratch *scratch = tokenizer_scratch_create(tokenizer, length, &error);
    EncodeOptions options = {.add_special_tokens = choices & IS_FRAMED,
                             .max_tokens = number,
                             .truncate_left = choices & TRUNCATES_LEFT,
                             .is_typed = choices & HAS_TYPED_BYTES ? flags : NULL};
    if (check_outcome(scratch, &error))
        check_with(tokenizer, scratch, (Text){copy, length}, options, is_lossless);

    tokenizer_scratch_free(scratch);
    free(flags);
    free(copy);
}
