#!/bin/sh
# The demo through a stream: a delay of 40% of a chunk costs no pause and at most 3 points.
# Usage: tabletop.sh BUILD
set -eu
build=$1

play() {
    "$build/tabletop" "$(dirname "$0")/../../examples/tabletop/policy" --threads 1 --json "$@"
}
figure() {
    echo "$1" | sed "s/.*\"$2\": \([0-9]*\).*/\1/"
}

prompt=$(play --delay 0 --require 90)
delayed=$(play --delay 40 --require $(($(figure "$prompt" successes) - 3)))
starved=$(play --delay 80 --episodes 3)
printf '%s\n' "$prompt" "$delayed" "$starved"

test "$(figure "$prompt" holding_ticks)" -eq 0
test "$(figure "$delayed" holding_ticks)" -eq 0
test "$(figure "$starved" holding_ticks)" -gt 0
