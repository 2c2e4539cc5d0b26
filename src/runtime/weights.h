/* Lays out and packs each weight once, for the device that reads it. */
#ifndef SINEW_RUNTIME_WEIGHTS_H
#define SINEW_RUNTIME_WEIGHTS_H

#include "runtime/program.h"

/* The bytes of weights, tables and constants that the NPU needs for its nodes. */
bool measure_npu_weights(const Program *program, size_t *size);

/* The NPU's pool, if there is one, already has that room. */
bool pack_weights(Program *program, const ProgramOptions *options);

#endif
