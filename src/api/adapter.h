/* Lays a LoRA or DoRA adapter over its base. */
#ifndef SINEW_API_ADAPTER_H
#define SINEW_API_ADAPTER_H

#include "base/memory.h"
#include "base/tensor.h"
#include "format/json.h"

/* Each of the adapter's tensors replaces one of the base's or joins its Update, or is an error.
 * No weight is copied, so the base then borrows the adapter's data. */
bool apply_adapter(TensorSet *base, const TensorSet *adapter, Json adapter_config, Region *region);

#endif
