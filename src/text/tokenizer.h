/* Text to token ids and back: BPE over bytes or characters, unigram, or WordPiece. It comes from a
 * Hugging Face tokenizer.json, a SentencePiece model, a bare vocabulary or a GGUF file, and gives
 * the ids that the `tokenizers` or the `sentencepiece` library gives. */
#ifndef SINEW_TEXT_TOKENIZER_H
#define SINEW_TEXT_TOKENIZER_H

#include "format/gguf.h"
#include "format/json.h"

/* Immutable, and so free to be shared between threads. */
typedef struct Tokenizer Tokenizer;

/* The working memory of tokenizer_encode. It serves one tokenizer and one caller at a time. */
typedef struct TokenizerScratch TokenizerScratch;

/* Whether a file's name, such as tokenizer.model, is that of a SentencePiece model. */
bool names_sentencepiece(const char *path);

/* Whether it names BERT's vocab.txt, or a vocab.json, which goes with a merges.txt and the settings
 * of Qwen2. */
bool names_vocabulary(const char *path);

/* What a tokenizer_config.json has under a key such as pad_token, or else the usual spelling. */
const char *special_token_of(Json settings, const char *key, const char *usual);

/* `path` names either or a tokenizer.json. An option that is not implemented is refused by name.
 * The file's "truncation" and "padding" record its last use, and are left to the caller, as
 * transformers leaves them. */
Tokenizer *tokenizer_open(const char *path, Error *error);

/* The same, plus any tokens of the settings' added_tokens_decoder that the file does not add.
 * `settings` is a tokenizer_config.json, and may have no value. Only with one does a text match
 * the control pieces of a SentencePiece model, such as <s>. */
Tokenizer *tokenizer_open_with(const char *path, Json settings, Error *error);

/* From a SentencePiece model in memory, of which it keeps nothing. `name` is for messages. */
Tokenizer *tokenizer_from_sentencepiece_bytes(const uint8_t *bytes, size_t size, const char *name,
                                              Json settings, Error *error);

/* Control tokens are special, user-defined ones are only added, and padding rows are no tokens.
 * It keeps nothing of the file, and releases the file's resident pages. */
Tokenizer *tokenizer_from_gguf(const Gguf *file, Error *error);

/* As add_tokens of transformers: a token keeps an id that it has, or else takes the next. Call it
 * before the tokenizer is shared or has a scratch, and seldom, as the old tables are not freed.
 * After an error, the tokenizer can only be freed. */
bool tokenizer_add(Tokenizer *tokenizer, const char *const *tokens, size_t count, bool is_special,
                   Error *error);

/* NULL is allowed. */
void tokenizer_free(Tokenizer *tokenizer);

/* Finds an added or vocabulary token by its spelling in the file. */
bool tokenizer_find(const Tokenizer *tokenizer, const char *token, int32_t *id);

/* The largest id and one. An embedding table may have more rows. */
size_t tokenizer_size(const Tokenizer *tokenizer);

/* The next three take any id, even one without a token. */
bool tokenizer_is_special(const Tokenizer *tokenizer, int32_t id);

/* As in the file, and terminated. NULL without a token. */
const char *tokenizer_spelling(const Tokenizer *tokenizer, int32_t id);

/* What the token decodes to, which need not be whole characters, and is not terminated. The length
 * is 0 without a token. */
const char *tokenizer_bytes(const Tokenizer *tokenizer, int32_t id, size_t *length);

/* Whether a space that starts a decoded text is the one that encoding adds, and so is dropped. */
bool tokenizer_drops_first_space(const Tokenizer *tokenizer);

/* The most bytes that any token decodes to. */
size_t tokenizer_longest(const Tokenizer *tokenizer);

/* Reserves all that the worst text of `max_text_bytes` can need, but touches none of it. */
TokenizerScratch *tokenizer_scratch_create(const Tokenizer *tokenizer, size_t max_text_bytes,
                                           Error *error);

/* NULL is allowed. */
void tokenizer_scratch_free(TokenizerScratch *scratch);

typedef struct {
    bool add_special_tokens; /* those that the file's post-processor puts around the text */
    size_t max_tokens;       /* counts the special tokens, which are never cut. 0: no truncation */
    bool truncate_left;      /* keep the end of the text, not its start */

    /* NULL, or a flag for each byte of the text. A special token never matches over a flagged byte,
     * but is ordinary text there, as with split_special_tokens. Other added tokens still match. */
    const uint8_t *is_typed;
} EncodeOptions;

typedef struct {
    const int32_t *ids; /* in the scratch, until its next use */
    size_t count;
    size_t dropped; /* by truncation */
} Encoding;

/* Never allocates. Invalid UTF-8, or a text too long for the scratch, is SINEW_BAD_INPUT. */
bool tokenizer_encode(const Tokenizer *tokenizer, TokenizerScratch *scratch, const char *text,
                      size_t length, EncodeOptions options, Encoding *encoding, Error *error);

#endif
