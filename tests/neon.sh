#!/bin/sh
# The Arm kernels under QEMU, as one processor of each tier: it chooses its own tier, the kernels give
# the portable ones' bytes, and tiny models give this machine's bytes in every precision.
# Usage: neon.sh BUILD SYSROOT [--quick]
set -eu
build=$1
sysroot=$2
quick=${3:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

MODELS="act_basic smolvla_basic diffusion_no_images pi05_openpi groot_n15_basic groot_n17_grouped
    vla_jepa_basic evo1_basic bitvla_basic
    --language llama qwen3 idefics3 quantised_blocks quantised_k quantised_vision"
[ -z "$quick" ] || MODELS="smolvla_basic diffusion_no_images bitvla_basic --language qwen3 quantised_blocks"

on_arm() {
    program=$build/aarch64-build/tests/$1
    shift
    qemu-aarch64 -cpu "$processor" -L "$sysroot" \
        -E LD_LIBRARY_PATH="$sysroot/lib/aarch64-linux-gnu:$sysroot/usr/lib/aarch64-linux-gnu" \
        "$program" "$@"
}

check_tier() {
    processor=$1
    tier=$2
    shift 2
    for program in test_kernels test_quantised_kernels; do
        on_arm $program "$@"
    done
    grep -x "instruction sets up to $tier" "$work/$processor.log" >"$work/$processor.tier"

    # shellcheck disable=SC2086
    on_arm digests neon $MODELS >"$work/$processor.digests"
    diff "$work/digests" "$work/$processor.digests"
}

start() {
    check_tier "$@" >"$work/$1.log" 2>&1 &
    jobs="$jobs $!:$1"
}

# shellcheck disable=SC2086
"$build/tests/digests" any $MODELS >"$work/digests"

# The last runs every tier's kernels in full, so the others need only a sample.
jobs=
start cortex-a53 neon --quick
start cortex-a76 "with dot" --quick
# shellcheck disable=SC2086
start max,sve=off,pauth=off "with i8mm" $quick

status=0
processor=cortex-a53
on_arm test_arithmetic >"$work/arithmetic.log" 2>&1 || { cat "$work/arithmetic.log" && status=1; }
for job in $jobs; do
    processor=${job#*:}
    if wait "${job%%:*}"; then
        echo "$processor: $(head -n 1 "$work/$processor.tier"), and the same $(wc -l <"$work/digests") digests"
    else
        cat "$work/$processor.log"
        echo "$processor failed."
        status=1
    fi
done
exit $status
