#!/usr/bin/env bash
# What the benchmarks share. Sourcing it moves into an empty folder, which is removed at the end.
set -euo pipefail
shopt -s inherit_errexit

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
script=$(readlink -f "$0")
PATCHLOCK=$(readlink -f "${PATCHLOCK:-$root/target/release/patchlock}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PATCHLOCK LC_ALL=C GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 XDG_STATE_HOME=$work/state

tool() { "$root/scripts/tool" "$1"; }

# Builds a program of the scripted model, and prints its path.
example() {
  cargo build --quiet --release --locked --manifest-path "$root/Cargo.toml" \
    --package patchlock-scripted-model --example "$1"
  echo "${CARGO_TARGET_DIR:-$root/target}/release/examples/$1"
}

# Runs the script again where there is no network but loopback. Returns only in that second run.
isolate() {
  if [[ -z ${ISOLATED:-} ]]; then
    local as_user=()
    ((EUID == 0)) || as_user=(--map-current-user --keep-caps)
    ISOLATED=1 unshare --net "${as_user[@]}" "$script"
    exit
  fi
  ip link set lo up
}

# Makes a folder a repository, with all that is in it as the next commit.
commit() {
  git -C "$1" -c init.defaultBranch=main init --quiet
  git -C "$1" add --all
  git -C "$1" -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit --quiet --message=Start
  git -C "$1" repack -adq --window=0
}

# Usage: copy_sources FOLDER BYTES
# Copies text files from the crates that cargo has unpacked, in an order that is fixed but spread over all.
copy_sources() {
  local sources=${CARGO_HOME:-$HOME/.cargo}/registry/src
  mkdir "$1"
  find "$sources" -type f -size -1024k -regextype posix-extended \
    -regex '.*\.(c|cc|h|rs|go|py|js|ts|java|rb|md|rst|toml|yaml|yml)' -printf '%s %P\n' |
    sort | shuf --random-source=<(yes) |
    awk -v most="$2" '(total += $1) <= most { sub(/^[0-9]+ /, ""); print }' |
    tar -C "$sources" -cT - | tar -C "$1" -x
}

# Runs a command, and shows what it printed only if it fails.
quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2; exit 1; }; }

# Usage: sample NAME MICROSECONDS
sample() { echo "$2" >>"$work/$1.samples"; }

# Usage: timed NAME COMMAND...
timed() {
  local start=${EPOCHREALTIME/./}
  quietly "${@:2}"
  sample "$1" $((${EPOCHREALTIME/./} - start))
}

forget_samples() { rm -f "$work"/*.samples; }
median() { sort -n "$work/$1.samples" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

# The median of a name's samples, in words.
took() { awk -v ms="$(median "$1")e-3" 'BEGIN { printf ms + 0 < 100 ? "%.1f ms" : "%.0f ms", ms }'; }

# Usage: ratio NAME OTHER
ratio() { awk -v a="$(median "$1")" -v b="$(median "$2")" 'BEGIN { printf "%.2f", a / b }'; }

# Runs a command once, and prints its seconds and the peak memory, in MB, of its largest process.
weigh() {
  quietly command time --format '%e %M' --output "$work/weighed" "$@"
  awk '{ printf "%s %.0f\n", $1, $2 / 1024 }' "$work/weighed"
}

row() { printf '| %s ' "$@" && echo '|'; }

# The first column is set to the left, and the others to the right.
heading() { row "$@" && echo "|---$(printf '|--:%.0s' "${@:2}")|"; }
