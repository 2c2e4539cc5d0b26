/* What the program inherits from its caller: signals, standard streams and arguments. */
#ifndef SINEW_CLI_PROCESS_H
#define SINEW_CLI_PROCESS_H

/* Call it first. It may shorten the arguments. */
void prepare_process(int argc, char **argv);

#endif
