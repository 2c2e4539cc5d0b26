# shellcheck shell=bash
# Read before each of the README's commands. It holds every way in which one is not run as written.

# Scripts that the commands start get none of this.
unset BASH_ENV

# The build folder belongs to the real checkout, and `make install` stays in the scratch folder.
# CI has just run the tests, so their recipe is only looked up.
make() {
    [ "$*" != test ] || set -- --dry-run test
    command make -C "$README_ROOT" BUILD="$README_BUILD" DESTDIR="$README_DESTDIR" "$@"
}

# NumPy and LeRobot are there already, and must stay the versions that they are.
pip() {
    python -m pip "$@" --no-deps
}

# Its first line names the Python that it came with, which does not see what pip has installed.
lerobot-eval() {
    python "$README_SCRIPTS/lerobot-eval" "$@"
}
