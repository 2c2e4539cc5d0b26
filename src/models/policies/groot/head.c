#include "models/policies/groot/head.h"

GrootHeadSlots declare_head_slots(Graph *graph, const ActionHeadConfig *head)
{
    GrootHeadSlots slots = {.text_rows = slot_declare(graph, "rows of text", 1)};
    slots.image_rows = slot_declare(graph, "rows of pictures", 1);
    slots.state = slot_declare(graph, "state", head->state_width);
    slots.flow = declare_flow_slots(graph, head_flow(head), head->horizon, head->action_width);
    return slots;
}

void build_groot_head(Scope s, const ActionHeadConfig *head, const GrootHeadSlots *slots,
                      Value features)
{
    Graph *g = s.graph;
    ActionHeadInput input = {.features = features};
    if (head->dit.text_spacing > 0) {
        input.text_rows = slot_read(g, slots->text_rows);
        input.image_rows = slot_read(g, slots->image_rows);
    }
    input.state = slot_read(g, slots->state);
    input.flow = read_flow_slots(g, &slots->flow);
    slot_append(g, slots->flow.actions, action_head(scope(s, "action_head"), head, input));
}

PolicyTraits groot_traits(const ActionHeadConfig *head, SolverSteps steps)
{
    return (PolicyTraits){.noise_rows = head->horizon,
                          .noise_width = head->action_width,
                          .is_flow = true,
                          .steps = steps,
                          .resizes_frames = true};
}

void limit_head_slots(const GrootHeadSlots *slots, size_t text_rows, size_t image_rows,
                      SlotLimits *limits)
{
    limits->of[slots->text_rows.index] = sequence(text_rows);
    limits->of[slots->image_rows.index] = sequence(image_rows);
    limits->of[slots->state.index] = sequence(1);
    limit_flow_slots(&slots->flow, limits);
}

void check_feature_width(const PolicySource *source, size_t declared, const char *backbone,
                         size_t width)
{
    if (width != declared)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s: backbone_embedding_dim is %zu, but the backbone \"%.300s\" is %zu wide",
                  source->folder, declared, backbone, width);
}
