/* Rewrites of a finished graph. None of them changes a bit of any result, though a back end may
 * choose its rounding by what they mark. */
#ifndef SINEW_GRAPH_PASSES_H
#define SINEW_GRAPH_PASSES_H

#include "graph/node.h"

/* Marks as live the nodes that an append or a tap depends on, and only those. */
void mark_live_nodes(Graph *graph);

/* Marks the live constants whose first rows are about as level as uniform noise. */
void mark_flat_constants(Graph *graph);

/* Attaches elementwise steps to the operation that feeds them, so that they run on each tile while
 * it is still in the cache. */
bool fuse_steps(Graph *graph);

/* The live nodes that run at each request, in order. */
typedef struct {
    Value *order;
    size_t count;
} Schedule;

/* With `bundle`, projections of one input (Q, K and V; gate and up) are brought together, to share
 * one quantisation of it and one wait for the threads. The schedule lives as long as the graph. */
bool schedule_nodes(Graph *graph, bool bundle, Schedule *schedule);

/* How many nodes, starting at this place, run as one job. */
size_t bundle_size(const Graph *graph, const Schedule *schedule, size_t place);

#endif
