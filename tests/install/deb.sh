#!/bin/sh
# The .deb declares what it needs, and its program and libraries give the build's own actions.
# It is only unpacked, so this machine's packages are left alone.
# Usage: deb.sh BUILD
set -eu
for tool in dpkg-deb dpkg-shlibdeps file; do
    command -v $tool >/dev/null || { echo "Skipped, as there is no $tool." && exit 77; }
done
# shellcheck source=tests/install/common.sh
. "$(dirname "$0")/common.sh"

(umask 077 && cpack --config "$build/CPackConfig.cmake" -B "$scratch" >/dev/null)
dpkg-deb --raw-extract sinew_*.deb unpacked

expect_chunk unpacked/usr/bin/sinew
check_pkg_config "$scratch/unpacked/usr"

depends=$(dpkg-deb --field sinew_*.deb Depends)
for library in $(readelf --dynamic unpacked/usr/bin/sinew "$libraries/libsinew.so" |
    sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | sort -u); do
    # Such as libjson-c.so.5 from libjson-c5, and libm.so.6 from libc6.
    case $library in libm.* | libdl.* | libpthread.* | ld-*) continue ;; esac
    echo "$depends" | grep -q "${library%%.so*}" || fail "$library is in none of $depends"
done

grep -qx 'activate-noawait ldconfig' unpacked/DEBIAN/triggers
grep -q '^libsinew 0 sinew ' unpacked/DEBIAN/shlibs
gzip -t unpacked/usr/share/man/man1/sinew.1.gz
test -s unpacked/usr/share/doc/sinew/copyright
! file -L unpacked/usr/bin/sinew "$libraries/libsinew.so" | grep 'not stripped' || fail "not stripped"
! dpkg-deb --contents sinew_*.deb | grep -Ev '^(.rw.r-.r-.|lrwxrwxrwx) root/root ' ||
    fail "those files have the wrong owner or mode"
