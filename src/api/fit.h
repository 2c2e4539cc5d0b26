/* Says by how much a session does not fit in memory, and with which setting it would. */
#ifndef SINEW_API_FIT_H
#define SINEW_API_FIT_H

#include "api/model.h"

/* For a session that failed and has been freed. It rewrites an error of memory if it finds the
 * cause, and else leaves it. */
void explain_unfit_session(const sinew_model *model, const sinew_session_options *options,
                           Error *error);

#endif
