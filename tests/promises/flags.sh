#!/bin/sh
# The program's commands, their flags and the words that each flag takes are those of flags.txt.
set -eu
here=$(dirname "$0")
sinew=$1/sinew
actual=$(mktemp)
trap 'rm -f "$actual"' EXIT

for command in $("$sinew" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p'); do
    "$sinew" "$command" --help | sed -n 's/^  \(--[a-z-]*\) \([^ ]*\).*/\1 \2/p' |
        while read -r flag value; do
            case $value in
                '') echo "$command $flag" ;;
                *'|'*) echo "$value" | tr '|' '\n' | sed "s/^/$command $flag /" ;;
                *) echo "$command $flag VALUE" ;;
            esac
        done
done > "$actual"
"$here/compare" "$here/flags.txt" "$actual"
