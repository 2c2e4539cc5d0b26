target_sources(${program} PRIVATE ../support/spelled.c)
