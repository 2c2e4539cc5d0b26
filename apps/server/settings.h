/* What the user chooses about a server. */
#ifndef SINEW_SERVER_SETTINGS_H
#define SINEW_SERVER_SETTINGS_H

#include "sinew.h"

#define PROTOCOL_CHOICES "vla|openpi|groot|lerobot|vla-eval|openai"

typedef enum {
    PROTOCOL_NONE,
    PROTOCOL_VLA,
    PROTOCOL_OPENPI,
    PROTOCOL_GROOT,
    PROTOCOL_LEROBOT,
    PROTOCOL_VLA_EVAL,
    PROTOCOL_OPENAI
} ProtocolKind;

/* How GR00T's get_modality_config names things. */
typedef enum {
    MODALITIES_AS_CHECKPOINT,
    MODALITIES_FLAT,
    MODALITIES_NESTED
} ModalityForm;

enum {
    USUAL_PORT = -1,
    MONITOR_PORT_OFFSET = 1000
};

/* The texts are borrowed, and NULL where there is no choice. */
typedef struct {
    ProtocolKind protocol;
    const char *host;
    int port, monitor_port;

    const char *api_key;
    const char *allowed_hosts, *allowed_origins; /* parted by commas */
    size_t max_connections, max_queue;

    const char *model_name, *model_path; /* as the user typed it, and where it is */
    const sinew_load_options *load;
    sinew_session_options session;
    const char *task;
    uint64_t seed;
    bool has_seed;
    size_t fps;
    size_t max_picture_tokens;

    /* For the lerobot protocol: real-time chunking. */
    bool guides_seams;
    sinew_guidance guidance;

    /* For the groot protocol. */
    const char *groups, *action_groups;
    ModalityForm modality_form;
    bool allows_kill;
} ServerSettings;

static inline ServerSettings default_server_settings(void)
{
    return (ServerSettings){.host = "127.0.0.1",
                            .port = USUAL_PORT,
                            .monitor_port = USUAL_PORT,
                            .max_connections = 128,
                            .max_queue = 64,
                            .session = {.size = sizeof(sinew_session_options)},
                            .fps = 30};
}

#endif
