/* Weights that follow from a manifest. tests/oracle/seeded_weights.py derives the same bits. */
#ifndef SINEW_TESTS_FIXTURE_WEIGHTS_H
#define SINEW_TESTS_FIXTURE_WEIGHTS_H

/* Writes the folder's model.safetensors, or an adapter's file, from its weights.txt. With an
 * index it writes shards, each of which must hold neighbouring lines. */
void write_seeded_weights(const char *folder);

/* Makes each NAME that has a NAME.txt, here or one folder down: safetensors, or a torch archive
 * as in tests/oracle/seeded_archives.py. */
void write_named_weights(const char *folder);

#endif
