/* The Python objects that LeRobot's client and server exchange. */
#ifndef SINEW_SERVER_LEROBOT_PICKLES_H
#define SINEW_SERVER_LEROBOT_PICKLES_H

#include "format/pickle.h"
#include "format/protobuf.h"
#include "server/prediction.h"
#include "server/wire/numpy.h"

/* The fields of one of LeRobot's dataclasses, such as "TimedObservation", or NULL with an error.
 * `module` gets the client's name for their module, which depends on its version. */
const Pickle *read_dataclass(Request *request, ProtobufBytes bytes, const char *class,
                             const char **module);

/* These latch an error that names `what` if the value is missing or of another kind. */
const Pickle *expect_kind(Request *request, const Pickle *value, PickleKind kind, const char *what);
const char *expect_text(Request *request, const Pickle *value, const char *what);
const char *expect_name(Request *request, const Pickle *value, const char *what); /* a short text */
double expect_number(Request *request, const Pickle *value, const char *what);
NumpyArray expect_array(Request *request, const Pickle *value, const char *what);

typedef struct {
    double timestamp;
    int64_t timestep;
} Moment;

/* A list of TimedAction from that moment on, in the request's memory. */
ProtobufBytes pickle_actions(Request *request, const char *module, Moment first,
                             const float *actions, size_t rows);

#endif
