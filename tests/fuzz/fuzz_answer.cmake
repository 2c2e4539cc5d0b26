target_sources(${program} PRIVATE ../support/parsing.c)
