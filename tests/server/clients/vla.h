/* What the vla protocol's own tests need of its client, beyond VLA_CLIENT. */
#ifndef SINEW_TESTS_VLA_H
#define SINEW_TESTS_VLA_H

#include "server/clients/robot.h"
#include "vla.pb-c.h"

typedef struct VlaConnection VlaConnection;

/* One that can only draft. VLA_CLIENT closes it. */
VlaConnection *vla_prepare(const sinew_model *model, const char *folder);

/* Does the client's part of the work. The message lasts until the next is drafted. */
Vla__PredictRequest *vla_draft(VlaConnection *connection, const sinew_observation *observation);

void vla_send(VlaConnection *connection, const Vla__PredictRequest *message);
void vla_send_bytes(VlaConnection *connection, const void *bytes, size_t size);

/* As it came, after the client's `receive`. */
const Vla__PredictResponse *vla_last_reply(const VlaConnection *connection);

#endif
