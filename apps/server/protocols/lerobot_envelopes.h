/* The protobuf messages around the pickles of LeRobot's client. */
#ifndef SINEW_SERVER_LEROBOT_ENVELOPES_H
#define SINEW_SERVER_LEROBOT_ENVELOPES_H

#include "server/wire/grpc.h"

/* The pickle borrows the call's body. */
ProtobufBytes unwrap_instructions(const GrpcCall *call, Error *error);

/* The region takes the call's body over, and the pickle lies in that. */
ProtobufBytes unwrap_observation(GrpcCall *call, Region *region, Error *error);

#endif
