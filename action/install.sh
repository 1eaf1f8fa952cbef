#!/usr/bin/env bash
# Provides the binary: a local candidate, else the pinned release, else a build of this commit.
set -euo pipefail

fail() {
  echo "::error title=Patchlock::$1"
  exit "$2"
}

case ${STEP:-} in
  propose | test | push | comment | install) ;;
  *) fail "the input step must be propose, test, push, comment or install" 2 ;;
esac
[[ $(uname -s) == Linux ]] || fail "Patchlock needs a Linux runner" 2

action=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d "$RUNNER_TEMP/patchlock.XXXXXX")
binary=$work/patchlock
read -r digest file < <(grep -E "^[0-9a-f]{64}  .*/patchlock-$(uname -m)-linux$" "$action/release.sha256") || true

if [[ -n ${CANDIDATE:-} ]]; then
  [[ -f $CANDIDATE ]] || fail "the input binary names no file" 2
  install -m 755 -- "$CANDIDATE" "$binary"
  notice="This run uses an unsigned local binary, SHA-256 $(sha256sum <"$binary" | cut -d' ' -f1)."
  echo "::warning title=Patchlock::$notice"
  printf '%s\n\n' "$notice" >>"$GITHUB_STEP_SUMMARY"
elif [[ -n $digest ]]; then
  releases=${DOWNLOAD_URL:-https://github.com/$(<"$action/home")/releases/download}
  curl --disable --fail --silent --show-error --location --retry 3 --max-time 300 \
    --output "$work/download" --url "${releases%/}/$file" ||
    fail "cannot download $file; check the network, or set download-url to a mirror" 1
  sha256sum --check --status <<<"$digest  $work/download" ||
    fail "$file does not have the digest that this commit of the action pins, and was not run" 7
  install -m 755 "$work/download" "$binary"
else
  command -v cargo >/dev/null || fail "no release is pinned, and building one needs Rust; install it first" 2
  echo "No release is pinned for this machine, so the action builds its own source."
  # This binary serves one job, so a quick build counts for more than the last tenth of its speed.
  export CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16
  # From the action's folder, so that the checkout's Cargo and rustup settings have no say.
  (cd "$action/.." && cargo build --release --locked --package patchlock --target-dir "$work/target")
  mv "$work/target/release/patchlock" "$binary"
  rm -rf "$work/target"
fi

printf 'binary=%s\nwork=%s\n' "$binary" "$work" >>"$GITHUB_OUTPUT"
