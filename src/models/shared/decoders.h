/* What models do alike around a decoder's blocks. */
#ifndef SINEW_MODELS_SHARED_DECODERS_H
#define SINEW_MODELS_SHARED_DECODERS_H

#include "nn/decoder.h"

/* The blocks of `s`'s first "layers", with no cache. With `wanted`, the last gives only the rows at
 * those indices. */
Value decoder_layers(Scope s, const DecoderConfig *c, size_t count, Value x, Positions positions,
                     Value wanted);

/* Of a numbered list, those from `first` to before `end`. */
void ignore_layers(Scope list, size_t first, size_t end);

/* What fill_frequencies() gives. They live as long as the graph. NULL once there is an error. */
float *rope_frequencies(Graph *graph, size_t head_size, double base);

/* A policy never runs its backbone's head, but a file may hold only one of two tied tensors. */
const char *embedding_table_name(Scope s, const char *table, const char *head, bool may_be_tied);

#endif
