#!/usr/bin/env bash
# Installs what is missing for the named jobs, and says what it does.
#
#   scripts/setup.sh build python test
#
# A job is a list of Debian packages below, a dependency group of pyproject.toml, or both.
set -euo pipefail
cd "$(dirname "$0")/.."

# These are needed for each architecture that is built for.
libraries=(libfmt-dev libhwy-dev libflatbuffers-dev flatbuffers-compiler-dev libstb-dev libzip-dev
           libminizip-dev libjpeg-dev libspng-dev libwebp-dev libexif-dev libsndfile1-dev libsoxr-dev)
test_libraries=(libgtest-dev libgmock-dev libbenchmark-dev)

declare -A debian=(
  [build]="g++ cmake ninja-build pkgconf flatbuffers-compiler libcli11-dev nlohmann-json3-dev
           opencl-c-headers ${libraries[*]}"
  [python]="python3-dev python3-venv ${test_libraries[*]}"
  [test]="python3-venv pocl-opencl-icd ocl-icd-libopencl1"
  [wheel]="python3-venv"
  [browser]="chromium"
  [bench]="python3-venv"
  [models]="python3-venv"
  [converters]="python3-venv"
  [lint]="python3-venv git clang-format clang-tidy-22"
  [emulation]="qemu-user"
  [arm64]="g++-aarch64-linux-gnu qemu-user llvm-19
           ${libraries[*]/%/:arm64} ${test_libraries[*]/%/:arm64}"
  [hexagon]="clang-19 lld-19 llvm-19 qemu-user"
  [sanitizers]="clang-19 libclang-rt-19-dev llvm-19"
  [ci]="make ccache"
)

install_debian() {
  local package missing=() sudo=()
  if ! command -v dpkg-query >/dev/null; then
    echo "setup: this is not Debian; assuming that you have the equivalents of: $*"
    return
  fi
  for package in $(printf '%s\n' "$@" | sort -u); do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "setup: installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
  if [[ ${missing[*]} == *:arm64* ]]; then "${sudo[@]}" dpkg --add-architecture arm64; fi
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_python() {
  local group=$1 wanted venv=.venv
  [[ $group != converters ]] || venv=${XDG_CACHE_HOME:-$HOME/.cache}/veery/converters
  local stamp=$venv/installed-$group.txt
  if [[ ! -x $venv/bin/pip ]]; then
    echo "setup: creating the virtual environment $venv"
    python3 -m venv "$venv"
  fi
  wanted=$("$venv/bin/python" -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["dependency-groups"][sys.argv[1]], sep="\n")' \
    "$group" <pyproject.toml)
  [[ $wanted != "$(cat "$stamp" 2>/dev/null)" ]] || return 0
  echo "setup: installing into $venv: ${wanted//$'\n'/, }"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r <(echo "$wanted")
  echo "$wanted" >"$stamp"
}

packages=()
for job in "$@"; do
  [[ -v debian[$job] ]] || { echo "setup: no job '$job'; there are: ${!debian[*]}" >&2; exit 2; }
  read -d '' -ra more <<<"${debian[$job]}" || true
  packages+=("${more[@]}")
done
install_debian "${packages[@]}"
for job in "$@"; do
  if grep -q "^$job = \[" pyproject.toml; then install_python "$job"; fi
done
echo "setup: ready for: $*"
