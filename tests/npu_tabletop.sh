#!/bin/sh
# The demo in closed loop on the NPU's stand-in, which must succeed in 9 of 10 episodes.
# Usage: npu_tabletop.sh BUILD [EPISODES]
set -eu
build=$1

if [ "${SINEW_TEST_ENGINE:-}" = qemu ]; then
    stand_in=$build/hexagon-sim
    episodes=${2:-10}
else
    stand_in=$build/hexagon-native
    episodes=${2:-100}
fi

result=$(LD_LIBRARY_PATH=$stand_in "$build/tabletop" "$(dirname "$0")/../examples/tabletop/policy" \
    --device hexagon --episodes "$episodes" --require $((episodes * 9 / 10)) --json)
echo "$result" | grep '"device": "hexagon"'
