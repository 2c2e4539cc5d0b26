/* Prints a digest of each fixture's actions or logits in each precision, to compare machines.
 * Usage: digests ISA POLICY... --language MODEL..., where ISA must be the one chosen, or "any". */
#include "support/asking.h"

#include <stdio.h>
#include <string.h>

static Digest digest_actions(const Fixture *fixture, const sinew_model *model)
{
    Chunk chunk = predict_in_new_session(model, (sinew_session_options){0}, &fixture->observation);
    Hash hash = hash_begin(HASH_SHA256);
    hash_add(&hash, &chunk, sizeof chunk);
    return hash_end(&hash);
}

static Digest digest_logits(const LanguageFixture *fixture, const sinew_model *model)
{
    sinew_request request = recorded_question(fixture)->request;
    return score_in_new_session(model, (sinew_session_options){0}, request).logits;
}

static void print_digests(const char *name, bool is_language, const char *isa)
{
    Fixture *policy = is_language ? NULL : fixture_open(name);
    LanguageFixture *language = is_language ? language_fixture_open(name) : NULL;
    for (sinew_precision precision = SINEW_PRECISION_F32; precision <= SINEW_PRECISION_I8;
         precision++) {
        sinew_load_options options = {
            .precision = precision, .device = SINEW_DEVICE_CPU, .threads = 1};
        sinew_model *model =
            is_language ? load_language(language, options) : load_model(policy, options);
        const sinew_model_info *info = sinew_model_describe(model);
        require(strcmp(isa, "any") == 0 || strcmp(isa, info->isa) == 0, "%s ran", info->isa);

        Digest digest =
            is_language ? digest_logits(language, model) : digest_actions(policy, model);
        printf("%s %s %s\n", name, info->precision, digest.text);
        sinew_model_free(model);
    }

    if (is_language)
        language_fixture_close(language);
    else
        fixture_close(policy);
}

int main(int argc, char **argv)
{
    bool is_language = false;
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "--language") == 0)
            is_language = true;
        else
            print_digests(argv[i], is_language, argv[1]);
    }
    return argc > 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
