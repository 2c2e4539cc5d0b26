/* For one precision, every instruction set gives a policy the same actions. */
#include "support/fixture_policy.h"

static void compare_isa(const Fixture *fixture, sinew_precision precision, sinew_isa isa,
                        Chunk expected)
{
    sinew_error error;
    sinew_model *model;
    sinew_load_options options = {.size = sizeof options, .precision = precision, .isa = isa};
    sinew_status status = sinew_model_load(fixture->folder.text, &options, &model, &error);
    if (status == SINEW_UNSUPPORTED && isa != SINEW_ISA_PORTABLE) {
        print_message("skipped: %s\n", error.message);
        return;
    }
    require(status == SINEW_OK, "%s", error.message);

    const sinew_model_info *info = sinew_model_describe(model);
    Chunk chunk = predict_in_new_session(model, (sinew_session_options){0}, &fixture->observation);
    require(same_bytes(chunk, expected), "%s changes the %s actions", info->isa, info->precision);
    sinew_model_free(model);
}

static void kernels_change_nothing(void **state)
{
    const Fixture *fixture = *state;
    for (sinew_precision precision = SINEW_PRECISION_F32; precision <= SINEW_PRECISION_I8;
         precision++) {
        Runner best = runner_open(fixture, precision);
        Chunk expected = predict(best.session, &fixture->observation);
        runner_close(best);

        for (sinew_isa isa = SINEW_ISA_PORTABLE; isa <= SINEW_ISA_NEON; isa++)
            compare_isa(fixture, precision, isa, expected);
    }
}

int main(void)
{
    return run_on_every_fixture(kernels_change_nothing);
}
