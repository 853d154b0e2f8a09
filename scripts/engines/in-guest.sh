#!/usr/bin/env bash
# in-guest.sh ENGINE: checks the machine, verifies the fixtures, and sees that nothing is left.
set -euo pipefail
engine=$1
mkdir "/work/$engine"
cd "/work/$engine"
exec > >(tee log >/dev/console) 2>&1
trap 'journalctl --no-pager >journal' EXIT
export HOME=/root

# A boot for one command starts no bus, and crun asks for its cgroups there.
systemctl start dbus.service "$engine.socket"
if [ "$engine" = podman ]; then
	export DOCKER_HOST=unix:///run/podman/podman.sock
fi
uname -sr
"$engine" --version
[ "$(stat --file-system --format %T /sys/fs/cgroup)" = cgroup2fs ]
[ ! -e /work/kubernetes.tar ] || "$engine" load --quiet --input /work/kubernetes.tar

everything() { "$engine" ps --all --quiet && "$engine" volume ls --quiet && "$engine" network ls --quiet; }
before=$(everything)
/work/aftershock doctor
read -ra fixtures </work/fixtures
/work/aftershock verify "${fixtures[@]}" --cluster lite --parallel 1
diff <(echo "$before") <(everything)
touch passed
