/* Where a model runs, and the facts of its NPU. */
#ifndef SINEW_CLI_PLACEMENT_H
#define SINEW_CLI_PLACEMENT_H

#include "cli/json_writer.h"

/* What really ran: device, isa, threads, precision and, where it took part, the NPU. */
void write_what_ran(JsonWriter *writer, const sinew_model_info *info, size_t threads);

/* Opens the result with that. */
JsonWriter begin_result(const Context *context, size_t threads);

/* NULL prints nothing. */
void print_npu(const sinew_npu_info *npu);

void print_placements(const sinew_model_info *info);
void write_placements(JsonWriter *writer, const char *key, const sinew_model_info *info);

#endif
