/* The windows of a convolution, laid out as the rows of a matrix product. */
#ifndef SINEW_BACKEND_CPU_UNFOLD_H
#define SINEW_BACKEND_CPU_UNFOLD_H

#include "backend/cpu/job.h"

/* Whether the node's windows are anything but the rows of its input. */
bool needs_unfolding(const Node *node);

/* Writes a dense row for each of these pixels of the job's output. */
void unfold_windows(const Job *job, Span pixels, float *rows);

#endif
