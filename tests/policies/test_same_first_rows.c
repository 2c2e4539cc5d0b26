/* In every precision, asking for fewer rows changes no bit of them. */
#include "support/first_rows.h"

static void fewer_rows_keep_their_bytes(void **state)
{
    expect_exact_first_rows(*state, (sinew_load_options){.precision = SINEW_PRECISION_F32});
    expect_exact_first_rows(*state, (sinew_load_options){.precision = SINEW_PRECISION_I16});
    expect_exact_first_rows(*state, (sinew_load_options){.precision = SINEW_PRECISION_I8});
}

int main(void)
{
    return run_on_every_fixture(fewer_rows_keep_their_bytes);
}
