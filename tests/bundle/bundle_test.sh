#!/usr/bin/env bash
# Usage: bundle_test.sh CASE BUNDLE STANDIN_FOLDER POCL_LIBRARY
# Runs the bundle on the stand-in driver, whose times mean nothing.
set -euo pipefail
bundle=$2 standin=$3 pocl=$4
work=$(mktemp -d -t "heddle bundle.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir "$work/tmp"
export TMPDIR=$work/tmp LD_LIBRARY_PATH=$standin PATH=${BASH_SOURCE[0]%/*}/mock:/usr/bin:/bin
results=$work/results/results.json
quick=(--scale=0.002 --seconds=0 --target=0 --time-limit=500 '--gtest_filter=GroupFunctions.*' "--results=$work/results")

fail() {
  echo "bundle_test: $*" >&2
  exit 1
}

# run STATUS OPTION...
run() {
  local status=0
  "$bundle" "${quick[@]}" "${@:2}" 2>&1 | tee "$work/output" || status=$?
  ((status == $1)) || fail "the status is $status, not $1"
}

# has FILE PATTERN...: the patterns match in this order.
has() {
  local pattern
  pattern=$(printf '%s(?s:.*)' "${@:2}")
  grep -Pzq "(?m)$pattern" "$1" || fail "$1 does not match: ${*:2}"
}

says() { has "$work/output" "$@"; }

passes() {
  local set launches=independent-chains,launch-stream,replayed-steps,round-trip,small-steps
  run 0 --workload=tree-sum --workload=$launches,maps,overlap,pinned-reads,pinned-writes,reads,rectangles,small-reads,writes
  local lines=()
  for set in {kernels,launches,transfers}{,-default}; do
    says '^== summary' "^$set +passed; ([158]) of \\1 workloads, at a mean of .* as CUDA$"
  done
  for set in smoke kernels launches transfers {kernels,launches,transfers}-default conformance examples; do
    lines+=("^$set +passed")
  done
  says '^== summary' "${lines[@]}" '^compute-sanitizer +passed; [1-9]\d* tests passed and 0 failed\nPASSED'
  has "$results" '^  "status": "passed"' '"name": "round-trip"' '"speed_up": \d' '"name": "conformance"'
  has "$work/results/log.txt" '^round-trip ' ' OK \] GroupFunctions' '^PASSED'
}

names_bad_input() {
  refuses() {
    run 1 "${@:2}"
    says "\\AFAILED: .*$1"
  }
  refuses '--target=0,5 is not a number' --target=0,5
  refuses '--time-limit=0 is not a number above 0' --time-limit=race:0
  refuses "'races' is not one of the steps: smoke, race" --steps=races
  refuses "'races' is not one of the steps" --time-limit=races:5
  refuses 'not expected: --quick' --quick
  refuses 'has no libcuda.so.1' "--driver=$work"
  refuses "'round-trip' is not a workload of the chosen steps, which have: bitonic" --steps=kernels --workload=round-trip
  rm -r "$work/results" && touch "$work/results"
  refuses 'cannot write the results in'
}

needs_a_gpu() {
  STANDIN_GPUS=0 run 1
  says '^== summary\nsmoke +FAILED: no kernel ran on a GPU.*\nFAILED$'
}

sees_each_failure() {
  STANDIN_FAIL=cuLibraryLoadData:6:218 MOCK_FINDS_AN_ERROR=1 run 1 --steps=kernels,conformance,compute-sanitizer \
    --workload=tree-sum --target=1e9
  says '^== summary\nsmoke +passed\nkernels +FAILED: the mean is below' '^conformance +FAILED: the driver' \
    '^compute-sanitizer +FAILED: it found.*\nFAILED$'
}

make_container() {
  folder=$work/root/usr/local/nvidia/lib64
  mkdir -p "$folder"
  ln -s "$standin/libcuda.so.1" "$folder/"
  unset LD_LIBRARY_PATH
  quick+=("--driver=$work/root")
}

# The buffer fits the GPU, but is more than the half of its memory that Heddle offers when it has no other.
places_by_default_with_a_containers_driver() {
  make_container
  STANDIN_MEMORY=1M run 1 --steps=race --workload=writes --scale=0.04
  says CL_INVALID_BUFFER_SIZE '^== summary\nsmoke +passed\ntransfers +FAILED: writes failed.*\ntransfers-default +passed'
}

# PoCL stands in for NVIDIA's OpenCL library, under a name that no link or vendors file gives. It looks for its devices
# and its headers from there, and builds nothing without the headers.
races_opencl_if_it_works() {
  [[ -f $pocl ]] || exit 77
  make_container
  ln -s "$pocl" "$folder/libnvidia-opencl.so.580.1"
  ln -s "${pocl%/*}/pocl" "$folder/"
  run 0 --steps=launches --workload=round-trip
  says '^round-trip on Portable' '^== summary' '^launches +passed; 1 of 1 .* as CUDA\nPASSED$'
  ln -s "${pocl%/*}/../../share" "$folder/../../"
  run 0 --steps=launches,transfers --workload=replayed-steps,maps,pinned-reads,rectangles
  says '^== summary' '^launches +passed; 1 of 1 .* Portable' '^transfers +passed; 3 of 3 .* Portable.*\nPASSED$'
}

ends_a_step_that_runs_out_of_time() {
  MOCK_HANGS=1 run 1 --steps=compute-sanitizer --time-limit=compute-sanitizer:2
  says '^== summary' '^compute-sanitizer +TIMED OUT after \d+ s; 1 tests passed .* in Mock.Hangs\nUNFINISHED$'
  has "$results" '"status": "unfinished"' '"status": "timed out"' '"passed": 1'
  local child
  child=$(sed -n 's/^child //p' "$work/output")
  [[ -n $child ]] || fail "the mock did not start its child"
  if grep -qs '^[1-9]' "/proc/$child/statm"; then fail "the step's child is still running"; fi

  run 1 --steps=examples --total-time=1e-9
  says '^== summary\nsmoke +TIMED OUT before it began\nexamples +TIMED OUT before it began\nUNFINISHED$'
}

# At this speed, the second workload would take minutes.
keeps_the_rows_of_an_unfinished_race() {
  STANDIN_SPEED=1M "$bundle" "${quick[@]}" --steps=launches,examples --workload=round-trip,small-steps --scale=0.03 \
    >"$work/output" &
  local running=$!
  until grep -qs '"name": "round-trip"' "$results"; do
    kill -0 $running || fail "the bundle ended before it wrote a row"
    sleep 0.05
  done
  has "$results" '^  "status": "running"'
  kill -TERM $running
  if wait $running; then fail "an unfinished run has status 0"; fi
  says '^== summary' '^launches +INTERRUPTED; 1 of 2 workloads, at a mean' '^examples +INTERRUPTED\nUNFINISHED$'
  has "$results" '"status": "interrupted"' '"name": "round-trip"'
  rmdir "$TMPDIR" || fail "the bundle left files behind"
}

"$1"
