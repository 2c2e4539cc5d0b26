/* What must hold for any text in any tokenizer that has loaded. */
#ifndef SINEW_TESTS_FUZZ_ENCODING_H
#define SINEW_TESTS_FUZZ_ENCODING_H

#include "text/tokenizer.h"

/* The bits of `choices` pick the options. A lossless tokenizer must decode to the text itself. */
void check_encoding(const Tokenizer *tokenizer, const char *text, size_t length, unsigned choices,
                    bool is_lossless);

#endif
