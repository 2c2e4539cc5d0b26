/* Finds where a schedule may be cut between two devices. */
#ifndef SINEW_RUNTIME_CUTS_H
#define SINEW_RUNTIME_CUTS_H

#include "runtime/program.h"

/* For each place, and for the end, whether a cut may come before it. Some weight comes before each
 * cut. Stages that stay on the CPU or only gather do not count. Release with free(); NULL after an
 * error. */
bool *find_cuts(const Program *program);

#endif
