#!/usr/bin/env bash
# The other secret scanners, without validation or anything else that reaches the network.
# Each ends with a status of its own if it finds something.

peers=$(tool scanners)/bin

kingfisher() {
  "$peers/kingfisher" scan "$1" --no-validate --no-update-check --git-history none \
    --no-extract-archives --turbo -q || (($? == 200))
}

# Which of its forms is quickest depends on the input.
betterleaks_files() { "$peers/betterleaks" fs "$1" || (($? == 1)); }
betterleaks_stdlib() { "$peers/betterleaks" fs "$1" --regex-engine stdlib || (($? == 1)); }
betterleaks_piped() { "$peers/betterleaks" stdin <"$1" || (($? == 1)); }

# Prints the name of the function above that scans a file or folder soonest.
fastest_peer() {
  local peer forms=(kingfisher betterleaks_files betterleaks_stdlib)
  [[ -d $1 ]] || forms+=(betterleaks_piped)
  for peer in "${forms[@]}"; do
    for _ in $(seq "${2:-1}"); do timed "trial-$peer" "$peer" "$1"; done
    echo "$(median "trial-$peer") $peer"
  done | sort -n | awk 'NR == 1 { print $2 }'
  rm trial-*.samples
}
