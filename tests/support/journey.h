/* Whole uses of the public API, as scenarios for the sweeps of faults.h. */
#ifndef SINEW_TESTS_JOURNEY_H
#define SINEW_TESTS_JOURNEY_H

#include "support/subject.h"

#include "support/faults.h"

typedef struct {
    const char *path;
    sinew_load_options load;
    size_t threads; /* of the load and the session. 0: the default */

    /* A policy has the first, and a language model the second. */
    const sinew_observation *observation;
    const sinew_request *request;

    const sinew_model *model; /* if set, it is used in place of loading one */
} Journey;

/* With one thread, and the subject's recorded request. */
Journey journey_of(const Subject *subject);

/* Loads, describes, creates a session, and predicts or generates. After a request has failed, the
 * same session must give the right result. */
Scenario session_scenario(const Journey *journey);

/* Takes the first action of a stream, and a view of the first frame. */
Scenario stream_scenario(const Journey *journey);

/* Loads the tokenizer alone, and encodes a text. */
Scenario tokenizer_scenario(const Journey *journey);

#endif
