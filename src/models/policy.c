#include "models/policy.h"

#include <string.h>

SolverSteps read_solver_steps(const PolicySource *source, Json count, size_t fallback)
{
    size_t trained = (size_t)json_integer(count, (int64_t)fallback, 1, MAX_SOLVER_STEPS);
    return (SolverSteps){source->solver_steps ? source->solver_steps : trained, trained};
}

void read_chunk(const Runner *runner, Slot slot, const Features *features, float *actions)
{
    size_t stride = runner->program->graph->slots[slot.index].channels;
    for (size_t row = 0; row < features->needed_rows; row++)
        memcpy(actions + row * features->action_size,
               runner_slot(runner, slot).values + row * stride,
               features->action_size * sizeof(float));
}
