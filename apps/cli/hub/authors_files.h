/* The files of policies that are neither LeRobot's nor NVIDIA's. */
#ifndef SINEW_CLI_HUB_AUTHORS_FILES_H
#define SINEW_CLI_HUB_AUTHORS_FILES_H

#include "cli/hub/folder.h"
#include "format/published.h"

void get_authors_files(const Folder *folder, AuthorsLayout layout, bool has_weights);

/* What vla.cpp's converters leave beside a GGUF file, or what its publisher may have put there. */
void get_files_beside_gguf(Snapshot *snapshot, const char *path);

#endif
