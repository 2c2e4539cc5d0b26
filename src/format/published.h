/* Published models that policies name. The library knows the configs of most, so `sinew pull` need
 * not fetch those. */
#ifndef SINEW_FORMAT_PUBLISHED_H
#define SINEW_FORMAT_PUBLISHED_H

#include "format/json.h"

/* Without their owners, for names_model. */
#define SMOLVLA_BACKBONE "SmolVLM2-500M-Video-Instruct"
#define GROOT_N15_BASE "GR00T-N1.5-3B"
#define GROOT_N17_BASE "GR00T-N1.7-3B"
#define EAGLE3_MODEL "Eagle-Block2A-2B-v2"
#define USUAL_BERT "bert-base-uncased"

#define PALIGEMMA_NAME "google/paligemma-3b-pt-224" /* gated; pi0 and pi0.5 use its tokenizer */
#define GROOT_N15_BACKBONE "lerobot/eagle2hg-processor-groot-n1p5"
#define GROOT_N17_BACKBONE "nvidia/Cosmos-Reason2-2B"
#define EAGLE3_NAME "nvidia/" EAGLE3_MODEL
#define EVO1_BACKBONE "OpenGVLab/InternVL3-1B"
#define BERT_NAME "google-bert/" USUAL_BERT

/* Their tokenizers serve GGUF files, which have none. */
#define SMOLVLM_NAME "HuggingFaceTB/" SMOLVLA_BACKBONE
#define OPENVLA_NAME "openvla/openvla-7b"
#define VLA_ADAPTER_NAME "VLA-Adapter/LIBERO-Object-Pro"
#define BITVLA_NAME "hongyuw/ft-bitvla-bitsiglipL-224px-libero_object-bf16"

/* The model_type of NVIDIA's own folders. */
#define GROOT_N15_TYPE "gr00t_n1_5"
#define GROOT_N16_TYPE "Gr00tN1d6"
#define GROOT_N17_TYPE "Gr00tN1d7"

#define DATASET_STATISTICS "dataset_statistics.json"
#define EVO1_STATISTICS "norm_stats.json"
#define EVO1_DEEPSPEED_FILE "mp_rank_00_model_states.pt"
#define EVO1_PLAIN_FILE "checkpoint.pt"

/* The folders that are neither LeRobot's nor NVIDIA's, nor a language model's. */
typedef enum {
    LAYOUT_OTHER,
    LAYOUT_PRISMATIC, /* OpenVLA-OFT, VLA-Adapter and BitVLA */
    LAYOUT_EVO1,
    LAYOUT_OCTO,
    LAYOUT_TURBOVLA
} AuthorsLayout;

/* From the folder's config.json. It latches no error. */
AuthorsLayout authors_layout(Json config);

/* From a GGUF file's metadata, where vla.cpp names the architecture under one of two keys. */
bool is_vla_cpp_file(Json settings, const char *architecture);

#endif
