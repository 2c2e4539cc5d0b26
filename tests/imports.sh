#!/bin/sh
# The library takes from libc only what Android's has at API 28.
# Usage: imports.sh LIBSINEW.A [NM]
set -eu
allowed=$(dirname "$0")/android_symbols.txt
test -f "$allowed"
imports=$("${2:-nm}" --undefined-only "$1" | awk 'NF == 2 { print $2 }' | sort -u)
echo "$imports" | grep -qx malloc

# Not libc's: the other dependencies, and the compiler's own support.
others='^(json_|lh_|pcre2_|utf8proc_|nettle_|_GLOBAL_OFFSET_TABLE_$|__cpu_|__aarch64_|__[a-z]*tf[a-z0-9]*$)'

# Only glibc is asked for these: malloc_trim is under #ifdef, and <ctype.h> brings the rest.
only_glibc='^(malloc_trim|__ctype_[a-z]*_loc)$'

# glibc's headers give some standard functions other names, and bionic's do not.
unknown=$(echo "$imports" | grep -Ev -e "$others" -e "$only_glibc" |
    sed -E 's/^__isoc(99|23)_//; s/^__(.*)_chk$/\1/; s/^__errno_location$/__errno/' |
    grep -vxFf "$allowed" || true)
if [ -n "$unknown" ]; then
    printf 'Not in %s:\n%s\n' "$allowed" "$unknown"
    exit 1
fi
