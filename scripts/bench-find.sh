#!/usr/bin/env bash
# Prints, for each defect, the number of the first soak run that violates an invariant.
# Arguments name defects; with none it tries them all. SEED, RUNS and PARALLEL are passed to soak. It needs jq.
set -euo pipefail
seed=${SEED:-1} runs=${RUNS:-150}
# Most of these soaks end after a few runs, which would not repay the start of more clusters.
parallel=${PARALLEL:-3}
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

bin/aftershock list --json | jq -r '.name + " " + .defects[]' >"$out/defects"
for defect; do
	cut -d' ' -f2 "$out/defects" | grep -qxF -- "$defect" || { echo "unknown defect $defect; 'aftershock list' shows them" >&2; exit 2; }
done

echo "| Suite | Defect | First finding, seed $seed | Violates |"
echo "|---|---|---|---|"
while read -r suite defect; do
	[ $# = 0 ] || [[ " $* " == *" $defect "* ]] || continue
	bin/aftershock soak --suite "$suite" --defect "$defect" --seed "$seed" --runs "$runs" --fail-fast --shrink 0 \
		--cluster lite --parallel "$parallel" --out "$out" --json >"$out/lines" 2>"$out/log" </dev/null || true
	# A soak that broke off before it found anything is no miss.
	jq -ers --arg row "| $suite | \`$defect\` |" --argjson runs "$runs" '
		length as $made | map(select(.verdict == "violated") | .n = (.fixture | split("-") | last | tonumber)) | min_by(.n)
		| if . then "\($row) run \(.n) | \(.violated | join(", ")) |" elif $made == $runs then "\($row) none in \($made) | |" else empty end
	' "$out/lines" || { cat "$out/log" >&2; exit 3; }
done <"$out/defects"
