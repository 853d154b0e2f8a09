#!/usr/bin/env bash
# Sends SIGKILL to a command at random moments of its life, the creation of its
# cluster included, and checks that all it made is gone within 30 s.
# It compares lists of the whole engine, so let nothing else use that meanwhile.
set -euo pipefail
kills=${KILLS:-20}
latest_ms=${LATEST_MS:-25000}
RANDOM=${SEED:=$$}
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

everything() {
	docker ps --all --quiet
	docker volume ls --quiet
	docker network ls --format '{{.Name}}' | grep -vx kind
}

clean() { [ "$(everything | sort)" = "$before" ]; }

echo "seed $SEED"
before=$(everything | sort)
for ((i = 1; i <= kills; i++)); do
	ms=$(((RANDOM * 32768 + RANDOM) % latest_ms))
	bin/aftershock run watch-event-lost-in-relist app-delete-lost-behind-os-update --repeat 20 --out "$out" >/dev/null 2>&1 &
	pid=$!
	sleep "$((ms / 1000)).$(printf %03d $((ms % 1000)))"
	kill -KILL "$pid"
	wait "$pid" 2>/dev/null || true
	killed=$SECONDS
	# The engine may still finish a request of the dead command's, so look twice.
	until clean && sleep 2 && clean; do
		if ((SECONDS - killed >= 30)); then
			echo "kill $i at ${ms}ms left:"
			comm -13 <(echo "$before") <(everything | sort)
			exit 1
		fi
		sleep 0.2
	done
	echo "kill $i at ${ms}ms: nothing left after $((SECONDS - killed - 2))s"
done
clean || { echo "something appeared after the last check"; exit 1; }
