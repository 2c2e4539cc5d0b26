/* A folder that PEFT saved: an adapter, which changes the weights of a base that it only names. */
#ifndef SINEW_FORMAT_PEFT_H
#define SINEW_FORMAT_PEFT_H

#include "base/file.h"
#include "format/json.h"

#define ADAPTER_CONFIG "adapter_config.json"
#define ADAPTER_WEIGHTS "adapter_model.safetensors"

/* `config` is the policy's. Where a folder has whole weights too, its use_peft decides. */
bool is_adapter_folder(const char *folder, Json config);

/* Borrowed from an adapter_config.json. The name is a path, a Hugging Face name, or empty. */
typedef struct {
    const char *name, *revision;
} AdapterBase;

AdapterBase adapter_base(Json adapter_config);

/* A path is tried first from the adapter's own folder. */
bool find_base_on_disk(const char *folder, AdapterBase base, Path *found);

/* Refuses, by name, all that makes an adapter more than LoRA or DoRA on an unchanged base. */
bool check_adapter_config(Json adapter_config);

#endif
