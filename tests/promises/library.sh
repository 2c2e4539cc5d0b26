#!/bin/sh
# The functions, constants and layouts of sinew.h are those of library.txt, on any 64-bit Linux.
# exports.sh holds the libraries to the same functions.
set -eu
here=$(dirname "$0")
include=$here/../../include
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Callers hold these by value or in arrays, so they cannot grow.
fixed="sinew_error sinew_frame sinew_planes sinew_guidance sinew_group sinew_part sinew_tool_call"

cc -std=c11 -E -P '-D__attribute__(x)=' "$include/sinew.h" |
    awk -v fixed="$fixed" -f "$here/declarations.awk" > "$work/list.c"
cc -std=c11 -I"$include" "$work/list.c" -o "$work/list"
"$work/list" > "$work/actual"
"$here/compare" "$here/library.txt" "$work/actual"
