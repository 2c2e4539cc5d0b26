/* A file that is kept without the numbers that other files can supply, as tests/oracle/thin_gguf.py
 * writes it. */
#ifndef SINEW_TESTS_THIN_FILE_H
#define SINEW_TESTS_THIN_FILE_H

/* Writes `target` from THIN.cuts, THIN.rest and the weights in the folder `source`, and fails the
 * test unless it has the hash of the original. */
void restore_thin_file(const char *thin, const char *source, const char *target);

#endif
