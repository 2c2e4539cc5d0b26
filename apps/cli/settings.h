/* Lays settings over each other: those of --config, then the flags, then those of --versus. */
#ifndef SINEW_CLI_SETTINGS_H
#define SINEW_CLI_SETTINGS_H

#include "cli/commands.h"

/* These change `arguments`, which then borrow from the context's region. */
bool settle_settings(const Context *context, Arguments *arguments);
bool apply_changes(const Context *context, Changes changes, Arguments *arguments);

/* Loads the context's path with its settings, and points the context at the model. */
bool load_model(Context *context, sinew_model **model);

/* Shows the model's warnings and frees it, as main does once a command has succeeded. A command may
 * do so sooner, and must then leave the context's model and info alone. */
void release_model(const Context *context);

#endif
