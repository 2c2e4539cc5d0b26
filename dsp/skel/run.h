/* One call's list of commands: its checks, its cache maintenance and its jobs. */
#ifndef SINEW_SKEL_RUN_H
#define SINEW_SKEL_RUN_H

#include "skel/attachments.h"
#include "skel/crew.h"

/* Fills the reply's command and times. */
DspStatus run_request(Crew *crew, const Attachment *attachments, const Request *request,
                      Reply *reply);

#endif
