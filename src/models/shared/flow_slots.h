/* What a flow policy's solver takes from the host: its noise, and the chunk that it overlaps.
 *
 * Real-time chunking, as in LeRobot: each step moves row i by |dt| g w(i) of the way from the
 * present estimate of the actions to the earlier chunk, where w falls from 1 at the delay to 0 at
 * the horizon, and g = min(max_weight, (t^2 + (1 - t)^2) / (t (1 - t))).
 *
 * GR00T N1.7 instead starts from the earlier rows, and slows their velocity by a ramp. */
#ifndef SINEW_MODELS_SHARED_FLOW_SLOTS_H
#define SINEW_MODELS_SHARED_FLOW_SLOTS_H

#include "models/policy.h"
#include "nn/flow.h"

typedef struct {
    FlowConfig flow;
    size_t rows, width;
    Slot noise, earlier, gains, paces, actions;
} FlowSlots;

FlowSlots declare_flow_slots(Graph *graph, FlowConfig flow, size_t rows, size_t width);
FlowInput read_flow_slots(Graph *graph, const FlowSlots *slots);
void limit_flow_slots(const FlowSlots *slots, SlotLimits *limits);
void fill_flow_slots(Runner *runner, const FlowSlots *slots, const PolicyInput *input);

#endif
