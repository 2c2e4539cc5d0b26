/* The inside of a Tokenizer: its stages, in the order that text passes through them. */
#ifndef SINEW_TEXT_PIPELINE_H
#define SINEW_TEXT_PIPELINE_H

#include "text/added.h"
#include "text/bpe.h"
#include "text/catalogue.h"
#include "text/families.h"
#include "text/framing.h"
#include "text/split.h"
#include "text/tokenizer.h"

struct Tokenizer {
    AddedTokens added;
    Normalizer normalizer;
    Splitter splitter;
    TokenModel model;
    Framing framing;
    bool drops_first_space;
    Catalogue catalogue;
    Region region;
};

/* From the tree of a tokenizer.json, of which it keeps nothing. `more_tokens` is an
 * added_tokens_decoder, or has no value. NULL if an error has latched. */
Tokenizer *tokenizer_load(Json root, Json more_tokens);

/* tokenizer_load, which also releases the tree. */
Tokenizer *tokenizer_take(Json root, Json settings);

/* `settings` is a tokenizer_config.json, and may have no value. */
Tokenizer *tokenizer_from_sentencepiece(const char *path, Json settings);
Tokenizer *tokenizer_from_vocabulary(const char *path, Json settings);
Tokenizer *tokenizer_from_word_list(const char *path, Json settings);

/* file_map, up to MAX_VOCABULARY_BYTES. */
bool map_vocabulary_file(MappedFile *file, const char *path, Error *error);

/* Without any byte order mark. */
Text text_of_file(const MappedFile *file);

/* Whether its tokenizer_class is this one, or the same with Fast. */
bool names_class(Json settings, const char *name);

/* Sets the steps that come before the model. */
void tokenizer_follow_family(Tokenizer *tokenizer, const Family *family, const char *file,
                             Error *error);

/* The last step of loading, once all tokens are in. `file` is for messages. */
bool tokenizer_finish(Tokenizer *tokenizer, const char *file, Error *error);

#endif
