#!/bin/sh
# What `cmake --install` gives runs the demo policy for the build's own actions, after a move.
# Usage: prefix.sh BUILD
set -eu
# shellcheck source=tests/install/common.sh
. "$(dirname "$0")/common.sh"

# Naming the component leaves the manifest of a real installation alone.
DESTDIR=$scratch/staged cmake --install "$build" --component Unspecified --prefix "$scratch/old place" \
    >/dev/null
mv "staged$scratch/old place" moved
prefix=$scratch/moved
[ ! -e "old place" ] || fail "files went outside DESTDIR"
[ -z "$(find staged ! -type d)" ] || fail "files went outside the prefix"
! grep -rIlF -e "$build" -e "$scratch" moved/lib* || fail "those files name this machine's paths"
cmp "$root/LICENSE" moved/share/doc/sinew/LICENSE

# ---- The program, and programs that link the libraries ----

[ "$(wc -l <minimal/main.c)" -le 30 ] || fail "the minimal example has over 30 lines"
expect_chunk moved/bin/sinew
check_pkg_config "$prefix"
"$root/tests/exports.sh" moved/include "$libraries"

cmake -S minimal -B found -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
grep -q "^sinew_DIR:PATH=$prefix/" found/CMakeCache.txt || fail "CMake found another sinew"
cmake --build found >/dev/null
expect_action found/minimal
expect_action found/minimal_static
needs_shared_library found/minimal || fail "sinew::sinew is not the shared library"
! needs_shared_library found/minimal_static || fail "sinew::sinew_static is not the static library"

sed -i 's/sinew 0.1 /sinew 999 /' minimal/CMakeLists.txt
cmake -B found -S minimal 2>&1 | grep -q 'compatible' || fail "CMake took sinew for version 999"

# ---- The man page has every command, and every option with its help ----

sed 's/\\&//g; s/\\f[BIR]//g; s/\\-/-/g' moved/share/man/man1/sinew.1 |
    sed -n '/^\.TP$/ { n; N; s/\n/ /p; }' >entries
moved/bin/sinew --help | grep '^  ' >help
for command in $(moved/bin/sinew --help | awk '/^  / { print $1 }'); do
    moved/bin/sinew "$command" --help | grep '^  ' >>help
done
grep -q -e --precision help
! sed 's/^ *//; s/  */ /g' help | grep -vxFf entries || fail "the man page lacks those lines of --help"

# ---- The NPU's programs ----

for program in "$build"/dsp/libsinew_v*_skel.so; do
    [ ! -e "$program" ] || cmp "$program" "moved/lib/sinew/${program##*/}"
done

# This stand-in has no programs of its own, and those that it can run replace the installed ones.
mkdir npu
cp "$build/hexagon-native/libcdsprpc.so" "$build/hexagon-native/shell" npu
# shellcheck disable=SC2046
"$CC" "$root/tests/install/on_npu.c" $(pkg-config --cflags --libs sinew) -o on_npu
unset SINEW_TEST_ENGINE
export LD_LIBRARY_PATH="$scratch/npu:$libraries"

rm -rf moved/lib/sinew
./on_npu policy 2>&1 | grep -q 'cannot load libsinew_v' || fail "the NPU ran without its programs"

mkdir -p moved/lib/sinew
cp "$build"/hexagon-native/libsinew_v*_skel.so moved/lib/sinew
moved/bin/sinew info policy --device hexagon >/dev/null
./on_npu policy

# Where Debian would keep the library.
mkdir moved/lib/architecture
cp -P "$libraries"/libsinew.so* moved/lib/architecture
LD_LIBRARY_PATH=$scratch/npu:$prefix/lib/architecture ./on_npu policy
