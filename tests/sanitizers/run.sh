#!/usr/bin/env bash
# usage: run.sh BUILD_DIR address|thread [CTEST_ARGS]
# Runs the tests of BUILD_DIR/sanitize-KIND, which `./dev sanitize` has built, but for those that
# left_out_KIND.txt names. The programs that they inspect are BUILD_DIR's own, as users have them.
set -euo pipefail
cd "$(dirname "$0")/../.."

ordinary=$1
kind=$2
shift 2
tree=$ordinary/sanitize-$kind
jobs=$(nproc)
status=0

# A report goes to a file, so that it counts even in a child or in a run that is meant to fail.
reports=$tree/reports
rm -rf "$reports"
mkdir -p "$reports"
export ASAN_OPTIONS=log_path=$reports/asan:detect_stack_use_after_return=1:allocator_may_return_null=1
export UBSAN_OPTIONS=log_path=$reports/ubsan:print_stacktrace=1
export TSAN_OPTIONS=log_path=$reports/tsan
# At each stop `verify` walks all of the model's malloc memory, which takes seconds under ASan.
export AUTOGC_MODEL_STOPS=20

# The list's entries of one kind: "ctest", "real-stack" or "pytest".
left_out() {
  sed -n "s/^$1 \+//p" "tests/sanitizers/left_out_$kind.txt"
}

run_ctest() {
  AUTOGC_BUILD_DIR=$ordinary ctest --test-dir "$tree" -L '^sanitized$' -j "$jobs" \
    --output-on-failure --no-tests=error "$@"
}

# Runs the shell's tests in a copy of the ordinary tree that has the sanitized autogc. Tests with a
# debugger in their name are left out. A debugger can load only the ordinary plugin, since ASan must
# be in a process from its start.
run_shell_tests() {
  local test arguments=() staged=$tree/staged
  rm -rf "$staged"
  mkdir -p "$staged/bin" "$staged/tests"
  cp "$tree/bin/autogc" "$staged/bin"
  cp -al "$ordinary/lib" "$staged"
  cp -al "$ordinary/tests/bin" "$staged/tests"
  while read -r test; do arguments+=(--deselect "$test"); done < <(left_out pytest)
  printf '%s\n' tests/end_to_end/{naming,collector,shell,boehm,audit,graph} tests/debugger/audit |
    AUTOGC_BUILD_DIR=$staged xargs -n 1 -P "$jobs" /usr/bin/python3 -B -m pytest -q \
      -p no:cacheprovider -k 'not lldb and not gdb' "${arguments[@]}"
}

run_ctest -E "$({ left_out ctest && left_out real-stack; } | paste -sd '|')" "$@" || status=1
if [[ $kind == address && $# == 0 ]]; then
  ASAN_OPTIONS=$ASAN_OPTIONS:detect_stack_use_after_return=0 \
    run_ctest -R "$(left_out real-stack | paste -sd '|')" || status=1
  run_shell_tests || status=1
fi

# Not every file here is a failure: ASan also writes a warning when a program switches stacks, or
# when an allocation is refused.
while read -r report; do
  cat "$report"
  status=1
done < <(grep -rlE 'ERROR: |runtime error: |WARNING: ThreadSanitizer' "$reports")
exit "$status"
