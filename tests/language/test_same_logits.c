/* For one precision, nothing about how the work is done may change a bit of the logits. */
#include "support/asking.h"

#include "kernels/kernels.h"

static void compare_sessions(const sinew_model *model, sinew_request request, Scored expected)
{
    static const Diagnostics threaded = {.thread_everything = true};
    static const sinew_session_options variants[] = {
        {.threads = 2, .diagnostics = &threaded, .prefill_chunk = 7},
        {.threads = 5, .diagnostics = &threaded, .prefill_chunk = 100},
        {.threads = 16, .diagnostics = &threaded, .prefill_chunk = 1000},
        {.threads = 3, .prefill_chunk = 1},
        {.threads = 1, .prefill_chunk = 255, .context_length = 777}};
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        require(same_logits(score_in_new_session(model, variants[i], request), expected),
                "session %zu changes the logits", i);
}

static void compare_load(const LanguageFixture *fixture, sinew_load_options options,
                         sinew_request request, Scored expected)
{
    sinew_model *model = load_language(fixture, options);
    require(same_logits(score_in_new_session(model, (sinew_session_options){0}, request), expected),
            "%s, %s fusion, changes the logits", sinew_model_describe(model)->isa,
            options.diagnostics ? "without" : "with");
    sinew_model_free(model);
}

static void nothing_changes_the_logits(void **state)
{
    const LanguageFixture *fixture = *state;
    Asking *asking = recorded_question(fixture);
    sinew_precision first = fixture->folder.text[0] ? SINEW_PRECISION_F32 : SINEW_PRECISION_DEFAULT;

    for (sinew_precision precision = first; precision <= SINEW_PRECISION_I8; precision++) {
        sinew_load_options options = {.precision = precision};
        sinew_model *model = load_language(fixture, options);
        Scored expected =
            score_in_new_session(model, (sinew_session_options){.threads = 1}, asking->request);
        compare_sessions(model, asking->request, expected);
        expect_caches_change_nothing(model, asking, expected);
        sinew_model_free(model);

        options.diagnostics = &(Diagnostics){.no_fusion = true};
        compare_load(fixture, options, asking->request, expected);
        options.diagnostics = NULL;
        for (options.isa = SINEW_ISA_PORTABLE; options.isa <= SINEW_ISA_NEON; options.isa++)
            if (kernels_select(&(Kernels){0}, options.isa, &(Error){0}))
                compare_load(fixture, options, asking->request, expected);
    }
}

int main(void)
{
    return run_on_every_language_fixture(nothing_changes_the_logits);
}
