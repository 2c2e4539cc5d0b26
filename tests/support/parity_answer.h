/* Judges a tiny language model against transformers' recording, through `sinew check`. */
#ifndef SINEW_TESTS_PARITY_ANSWER_H
#define SINEW_TESTS_PARITY_ANSWER_H

#include "support/language_fixture.h"
#include "support/program.h"

enum {
    MAX_FORMS = 2
};

/* The arguments that name the case's folder, and its GGUF files. Returns how many it has. */
size_t list_forms(const LanguageFixture *fixture, Command forms[MAX_FORMS]);

/* `model` is a form, and any other arguments. The precision may not be the default. */
void expect_answer_parity(const LanguageFixture *fixture, Command model, sinew_precision precision);

#endif
