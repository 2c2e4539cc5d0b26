/* The commands of one call to the NPU, with the rows that travel in and out with them. */
#ifndef SINEW_BACKEND_HEXAGON_BATCH_H
#define SINEW_BACKEND_HEXAGON_BATCH_H

#include "backend/hexagon/regions.h"
#include "base/diagnostics.h"
#include "base/sizes.h"

/* The bytes are those of rows, each lot in whole vectors. */
typedef struct {
    size_t commands, input_bytes, output_bytes;
} BatchSize;

static inline size_t vector_bytes(size_t rows, size_t channels)
{
    return round_up(size_product(rows, size_product(channels, sizeof(float))), VECTOR_BYTES);
}

/* `size` and `times` times `more`. */
BatchSize batch_size_with(BatchSize size, BatchSize more, size_t times);

/* The inputs and outputs that such a batch needs, with its commands and their costs. */
RegionSizes batch_regions(BatchSize capacity);

typedef struct {
    NpuPool *pool;
    Extent regions[REGION_COUNT];
    Command *commands;
    BatchSize capacity, used;
    uint64_t life; /* of the DSP, whose scratch the next call relies on; 0 if it relies on none */
} Batch;

/* `sizes` has at least batch_regions(capacity). Free the batch even after an error. */
bool batch_create(Batch *batch, NpuPool *pool, BatchSize capacity, const RegionSizes *sizes,
                  Error *error);
void batch_free(Batch *batch);

/* The functions that add to a batch rely on this. */
bool batch_has_room(const Batch *batch, BatchSize more);

/* Rows that both processors address. */
typedef struct {
    Place place;
    float *values;
} SharedRows;

SharedRows batch_upload(Batch *batch, const float *values, size_t rows, size_t channels);

/* Room for rows that a command writes, and the host reads after the call. */
SharedRows batch_output(Batch *batch, size_t rows, size_t channels);

/* Leaves out a command of no rows. */
void batch_add(Batch *batch, const Command *command);

/* What it brings back lasts until the batch is cleared and added to. */
bool batch_send(Batch *batch, bool is_timed, const atomic_bool *is_cancelled, Receipt *receipt,
                Error *error);

/* Adds what these commands of a timed call cost. */
void batch_add_costs(const Batch *batch, Span commands, Timing *timing);

static inline void batch_clear(Batch *batch)
{
    batch->used = (BatchSize){0};
}

#endif
