#!/bin/sh
# Runs models outside the checkout, in a clean Python 3.10: from the repaired wheel, and from
# `pip install` of this repository's last commit. PYTHON may name that Python.
#
#     tests/python/installs.sh [BUILD]
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
wheel=$("$root/tools/build-wheel" "${1:-$root/build}")
cache=${SINEW_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sinew}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH SINEW_BUILD LD_LIBRARY_PATH

python=${PYTHON:-python3.10}
if [ -z "${PYTHON:-}" ] && ! python3.10 -c 'import ensurepip' 2>/dev/null; then
    python=$cache/python3.10/bin/python
    conda=$(command -v micromamba || command -v conda || true)
    if [ ! -x "$python" ] && [ -z "$conda" ]; then
        echo "This needs python3.10, micromamba or conda, or PYTHON set to a Python 3.10." >&2
        exit 1
    fi
    [ -x "$python" ] ||
        "$conda" create -q -y -p "$cache/python3.10" --override-channels -c conda-forge python=3.10
fi

# The libraries that every manylinux system has, as auditwheel lists them.
allowed=$("$(dirname "$wheel")/tools/bin/python" - "$wheel" <<'END'
import json, pathlib, re, sys
import auditwheel

tag = re.findall(r"manylinux_\d+_\d+", sys.argv[1])[0]
file = next(pathlib.Path(auditwheel.__path__[0]).rglob("manylinux-policy.json"))
print(*next(each for each in json.loads(file.read_text()) if each["name"] == tag)["lib_whitelist"])
END
)

cp -R "$root/examples/tabletop/policy" "$root/tests/python/installed.py" "$scratch"
cd "$scratch"

try() {
    echo "From $2"
    "$python" -m venv "$1"
    "$1/bin/pip" install -q --disable-pip-version-check "$2"
    # shellcheck disable=SC2086
    PATH=$scratch/$1/bin:/usr/bin:/bin "$1/bin/python" installed.py "$1" policy \
        HuggingFaceTB/SmolLM2-135M-Instruct $allowed
}
try wheel "$wheel"
try source "git+file://$root"
