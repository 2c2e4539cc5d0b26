/* Reaches a checkpoint's tensors by their dotted names, and accounts for every one of them. */
#ifndef SINEW_GRAPH_SCOPE_H
#define SINEW_GRAPH_SCOPE_H

#include "graph/graph.h"

typedef struct {
    Graph *graph;
    char prefix[200];
} Scope;

/* Another format's word for part of a name. */
typedef struct {
    const char *ours, *theirs;
} Renaming;

/* Later names are looked up with these replacements, made in order. The table is borrowed. */
void rename_parameters(Graph *graph, const Renaming *table, size_t count);

Scope root_scope(Graph *graph);
PRINTF_LIKE(2) Scope scope(Scope parent, const char *format, ...);

/* The first axis gives the rows and the rest the channels, but a vector is one row. */
Value parameter(Scope scope, const char *name, Shape shape);

/* One of the matrices that a tensor of three axes stacks along its first. */
Value parameter_layer(Scope scope, const char *name, Shape shape, size_t index);

/* A small tensor's values, or a vector's, for a model to compute with. They live as long as the
 * graph. NULL once there is an error, and NaN or infinity is one. */
float *parameter_copy(Scope scope, const char *name, Shape shape);
float *parameter_values(Scope scope, const char *name, size_t count);

/* One number, with one axis or none, that is infinite if there is no bound. */
float parameter_bound(Scope scope, const char *name);

bool has_parameter(Scope scope, const char *name);

/* For a size that only the tensor tells. All zeros once there is an error. */
Shape parameter_shape(Scope scope, const char *name);

/* Declares that inference does not need the tensors whose names start this way. */
void ignore_parameters(Scope scope, const char *start);

/* Fails if a tensor was neither used nor ignored: the checkpoint then holds something that the
 * model does not know of, and its results would be wrong. */
bool check_parameters_claimed(Graph *graph);

#endif
