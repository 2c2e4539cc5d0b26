#!/bin/sh
# The .deb of the board's build, after `make aarch64`: under QEMU it gives this machine's actions.
# Usage: arm64_deb.sh BUILD SYSROOT
set -eu
sysroot=$(realpath "$2")
# shellcheck source=tests/install/common.sh
. "$(dirname "$0")/common.sh"

cpack --config "$build/aarch64-build/CPackConfig.cmake" -B "$scratch" >/dev/null
dpkg-deb --extract sinew_*_arm64.deb unpacked

for program in sinew sinew-server; do
    expect_chunk qemu-aarch64 -L "$sysroot" \
        -E LD_LIBRARY_PATH="$sysroot/lib/aarch64-linux-gnu:$sysroot/usr/lib/aarch64-linux-gnu" \
        unpacked/usr/bin/$program
    gzip -t unpacked/usr/share/man/man1/$program.1.gz
done
for version in 68 69; do
    cmp "$build/dsp/libsinew_v${version}_skel.so" unpacked/usr/lib/sinew/libsinew_v${version}_skel.so
done
grep -q LGPL unpacked/usr/share/doc/sinew/linked-in/libnettle8.copyright
echo "The arm64 package gives the same actions, and holds the NPU's programs and the licences."
