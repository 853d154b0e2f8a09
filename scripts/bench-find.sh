#!/usr/bin/env bash
# Prints, for each defect, the number of the first soak run that violates an invariant.
# Arguments name defects; with none it tries them all. It needs jq.
set -euo pipefail
seed=${SEED:-1} runs=${RUNS:-150}
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

echo "| Suite | Defect | First finding, seed $seed | Violates |"
echo "|---|---|---|---|"
bin/aftershock list --json | jq -r '.name + " " + .defects[]' | while read -r suite defect; do
	[ $# = 0 ] || [[ " $* " == *" $defect "* ]] || continue
	bin/aftershock soak --suite "$suite" --defect "$defect" --seed "$seed" --runs "$runs" --fail-fast --shrink 0 \
		--cluster lite --out "$out" --json >"$out/lines" 2>"$out/log" </dev/null || [ -s "$out/lines" ] || { cat "$out/log" >&2; exit 1; }
	jq -rs --arg row "| $suite | \`$defect\` |" '
		length as $made | map(select(.verdict == "violated") | .n = (.fixture | split("-") | last | tonumber)) | min_by(.n)
		| if . then "\($row) run \(.n) | \(.violated | join(", ")) |" else "\($row) none in \($made) | |" end' "$out/lines"
done
