#!/bin/sh
# The manual names everything that tests/promises pins, and its links lead somewhere.
set -eu
cd "$(dirname "$0")/.."
pins=tests/promises
pages=$(find README.md docs -name '*.md')

# usage: unnamed KIND FILE... < WORDS
unnamed() {
    kind=$1
    shift
    sort -u | while read -r word; do
        grep -qE -e "(^|[^a-zA-Z_-])$word([^a-zA-Z0-9_-]|\$)" "$@" || echo "the $kind $word"
    done
}

# As GitHub makes them from headings.
anchors() {
    sed -n 's/^##* //p' "$1" | tr 'A-Z ' 'a-z-' | tr -d '.,:;()`/?!+'"'"
}

broken_links() {
    grep -oE '\]\([^) ]+\)' "$1" | sed 's/^](//; s/)$//' | grep -v '^https\?:' |
        while IFS='#' read -r file anchor; do
            target=$(dirname "$1")/${file:-$(basename "$1")}
            [ -e "$target" ] && { [ -z "$anchor" ] || anchors "$target" | grep -qxe "$anchor"; } ||
                echo "the target of $file#$anchor, in $1"
        done
}

# shellcheck disable=SC2086 # the pages' names have no spaces
missing=$(
    cut -d ' ' -f 2 $pins/flags.txt | unnamed flag docs/commands.md docs/serving.md docs/protocols/*
    grep -oE 'sinew_[a-z_]+\(' $pins/library.txt | tr -d '(' | unnamed function docs/library.md
    grep '^[a-z]* \.' $pins/keys.txt | cut -d ' ' -f 2 | tr -d '[]' |
        tr . '\n' | grep . | unnamed 'JSON key' $pages
    sed -n 's/^metric \([a-z_]*\) .*/\1/p' $pins/keys.txt | unnamed metric docs/serving.md
    grep -oE '^(GET|POST) /[^ ]+' $pins/keys.txt | cut -d ' ' -f 2 | unnamed route $pages
    grep -oE '^[a-z][a-z0-9-]+:' Makefile | tr -d : | grep -vx 'all\|configure\|everything\|clean' |
        sed 's/^/make /' | unnamed command $pages
    for page in $pages; do
        broken_links "$page"
        [ "$page" = README.md ] || grep -qF "$(basename "$page")" $pages || echo "a link to $page"
    done
)
[ -z "$missing" ] || {
    echo "$missing" | sed 's/^/The manual lacks /'
    exit 1
}
