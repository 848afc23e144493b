#!/usr/bin/env bash
# Cross-builds for Arm64 and tests under qemu, as a processor of each tier. `make test-arm` calls it
# after the native build, whose results it compares with. FULL=1 runs every C++ test, all draws and
# the whole suite of models, and checks the pipeline estimates. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build/arm64
if [[ ${FULL:-0} == 0 ]]; then
  tests=veery_cpu_tests targets=() slow=() rounds=0.2
else
  tests=veery_tests targets=(veery_one_call) slow=(--slow) rounds=1
fi

scripts/setup.sh build python test arm64
# The native build's flags are for another compiler and linker.
env -u CXXFLAGS -u LDFLAGS cmake --preset arm64 --log-level=WARNING >/dev/null
cmake --build --preset arm64 --target veery_command "$tests" "${targets[@]}"

export PYTHONPATH=$PWD/build/release/python
for cpu in cortex-a53 cortex-a76 max; do
  echo "--- as $cpu"
  # Emulated pointer authentication is slow, and has no bearing on the tiers.
  [[ $cpu != max ]] || cpu=max,pauth=off
  VEERY_TEST_ROUNDS=${VEERY_TEST_ROUNDS:-$rounds} \
    qemu-aarch64 -cpu "$cpu" "$build/tests/$tests" --gtest_brief=1
  .venv/bin/python -m pytest -q tests/python/test_command_models.py "${slow[@]}" "$@" \
    --command "qemu-aarch64 -cpu $cpu $build/veery"
done
VEERY_ARM64_COMMAND=$build/veery .venv/bin/python -m pytest -q tests/python/test_arm.py "${slow[@]}" "$@"
((${#targets[@]} == 0)) || .venv/bin/python scripts/arm_pipelines.py "$build/bench/veery_one_call"
