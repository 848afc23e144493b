#!/usr/bin/env bash
# Builds a wheel that holds every library it needs but glibc and the C++ runtime, for this machine's
# processor family and for the Python in .venv.
#
#   scripts/wheel.sh [FOLDER]    # dist by default
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
out=$(realpath -m "${1:-$root/dist}")
cd "$root"
scripts/setup.sh build python hexagon wheel >&2
export PATH=$root/.venv/bin:$PATH
if command -v ccache >/dev/null; then
  export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}
fi
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# With a folder beside build/release, and the compiler by the same name, ccache reuses its objects.
CXX=${CXX:-c++} python -m pip wheel . --quiet --no-deps --no-build-isolation --wheel-dir "$work/plain" \
  --config-settings build-dir=build/wheel >&2
auditwheel repair "$work"/plain/*.whl --wheel-dir "$work/repaired" 2>"$work/log" ||
  { cat "$work/log" >&2; exit 1; }

# The bundled libraries, and those whose headers are compiled in, ask that their notices go along.
wheel unpack "$work"/repaired/*.whl --dest "$work/open" >/dev/null
notices=$(echo "$work"/open/*/*.dist-info)/licenses
mkdir -p "$notices" "$out"
if command -v dpkg-query >/dev/null; then
  packages=(libhwy-dev libflatbuffers-dev libcli11-dev nlohmann-json3-dev opencl-c-headers)
  for library in "$work"/open/*/veery.libs/*; do
    # auditwheel puts a hash in each name.
    name=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\././')
    packages+=("$(dpkg-query --search "*/$(c++ -print-multiarch)/$name" | sed 's/:.*//; q')")
  done
  for package in "${packages[@]}"; do
    cp "/usr/share/doc/$package/copyright" "$notices/$package.txt"
  done
else
  echo "wheel: this is not Debian; add the bundled libraries' notices before you share it" >&2
fi
wheel pack "$work"/open/* --dest-dir "$work" >/dev/null
mv "$work"/*.whl "$out"
echo "$out/$(basename "$work"/repaired/*.whl)"
