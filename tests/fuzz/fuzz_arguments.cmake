target_sources(${program} PRIVATE ../../apps/cli/hub/name.c ../../apps/cli/numbers.c)
