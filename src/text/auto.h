/* The tokenizer that transformers 5 builds, which is the one that LeRobot runs.
 *
 * Its GPT2Tokenizer class discards the normalizer, the pre-tokenizer and the model's options of a
 * tokenizer.json, and splits as GPT-2 does. SmolVLM2 names that class, and so loses the step that
 * isolates digits: two spaces before a digit become two tokens, where the file makes them one. Its
 * Gemma, T5 and BERT classes likewise have steps of their own, those of Google's files. */
#ifndef SINEW_TEXT_AUTO_H
#define SINEW_TEXT_AUTO_H

#include "format/json.h"
#include "text/tokenizer.h"

/* The tokenizer_config.json beside `path`. Without one, it is what we know of the tokenizer called
 * `name`, or else has no value. Release it with json_close. */
Json tokenizer_settings(const char *path, const char *name, Error *error);

/* Makes the settings of a GPT2Tokenizer give what transformers 4 built: the file as it stands. */
void follow_transformers_4(Json settings);

/* tokenizer_open_with, with those changes if the settings name such a class. With any other, the
 * file is followed as it stands. */
Tokenizer *tokenizer_open_auto(const char *path, Json settings);

#endif
