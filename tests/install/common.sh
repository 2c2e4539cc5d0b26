# shellcheck shell=sh
# For the tests of an installation, whose first argument is the build folder. They run in a scratch
# folder, on copies of what a user would bring.

build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
cp -R "$root/examples/tabletop/policy" "$root/examples/minimal" "$root/tests/install/black.png" .
unset DESTDIR DSP_LIBRARY_PATH ADSP_LIBRARY_PATH
CC=${CC:-cc}

fail() {
    echo "$*" >&2
    exit 1
}

# The observation of examples/minimal.
act() {
    "$@" act policy --image top=black.png --state 32,32,0,0 --task "put the red block in the blue bowl"
}

chunk=$(act "$build/sinew")
action=$(echo "$chunk" | head -n 1)

expect_chunk() {
    found=$(act "$@")
    [ "$found" = "$chunk" ] || fail "$* gave $found, and the build gave $chunk"
}

expect_action() {
    found=$("$@" policy)
    [ "$found" = "$action" ] || fail "$* gave $found, and the build gave $action"
}

needs_shared_library() {
    readelf --dynamic "$1" | grep -q 'NEEDED.*\[libsinew\.so\.0\]'
}

# The commands of docs/install.md. Sets `libraries` to the folder of those under the prefix.
# shellcheck disable=SC2046
check_pkg_config() {
    PKG_CONFIG_PATH=$(dirname "$(find "$1" -name sinew.pc)")
    export PKG_CONFIG_PATH
    libraries=$(pkg-config --variable=libdir sinew)
    [ "sinew $(pkg-config --modversion sinew)" = "$("$build/sinew" --version)" ] ||
        fail "pkg-config has another version"

    "$CC" -std=c11 -Wall -Wextra -Werror minimal/main.c $(pkg-config --cflags --libs sinew) -o shared
    needs_shared_library shared || fail "the example does not need libsinew.so.0"
    expect_action env LD_LIBRARY_PATH="$libraries" ./shared

    "$CC" minimal/main.c $(pkg-config --static --cflags --libs sinew | sed 's/-lsinew/-l:libsinew.a/') \
        -o static
    ! needs_shared_library static || fail "the static example needs libsinew.so.0"
    expect_action ./static
}
