/* The action head's place in every version of GR00T. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_HEAD_H
#define SINEW_MODELS_POLICIES_GROOT_HEAD_H

#include "models/shared/flow_slots.h"
#include "nn/action_head.h"

typedef struct {
    Slot text_rows, image_rows; /* of the features. Only a DiT with a text_spacing reads them */
    Slot state;
    FlowSlots flow;
} GrootHeadSlots;

GrootHeadSlots declare_head_slots(Graph *graph, const ActionHeadConfig *head);

/* Ends the stage that made the features. `s` is the scope that holds "action_head". */
void build_groot_head(Scope s, const ActionHeadConfig *head, const GrootHeadSlots *slots,
                      Value features);

/* Those that follow from the head. */
PolicyTraits groot_traits(const ActionHeadConfig *head, SolverSteps steps);

void limit_head_slots(const GrootHeadSlots *slots, size_t text_rows, size_t image_rows,
                      SlotLimits *limits);

/* `declared` is the config's backbone_embedding_dim. */
void check_feature_width(const PolicySource *source, size_t declared, const char *backbone,
                         size_t width);

#endif
