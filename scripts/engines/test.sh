#!/usr/bin/env bash
# test.sh DIR ENGINE...: boots the guest of DIR once for each engine, with no network, and has it run in-guest.sh on
# DIR/aftershock. What it wrote is then in DIR/ENGINE. It needs an amd64 host with qemu-system-x86 and e2fsprogs.
set -euo pipefail
dir=$1
shift
scratch=$(mktemp -d "$dir/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# One of each suite. Between them they use a disk, a power cut, the clocks, an outage of the API server and a webhook.
fixtures=${FIXTURES:-object-lost-in-power-cut backoff-after-clock-step restart-in-outage-erases-table delete-while-webhook-is-down}

mkdir "$scratch/work"
echo "$fixtures" >"$scratch/work/fixtures"
cp "$dir/aftershock" "$(dirname "$0")/in-guest.sh" "$scratch/work"
docker image ls --format '{{.Repository}}:{{.Tag}}' |
	sed -nE '\,^(localhost/aftershock|registry\.k8s\.io)/(etcd|kube-apiserver):,p' |
	xargs --no-run-if-empty docker save --output "$scratch/work/kubernetes.tar"

# The guest's clock counts its instructions, one a nanosecond, so that a slow or busy host causes no time-out in it.
status=0
for engine; do
	mke2fs -q -F -t ext4 -d "$scratch/work" "$scratch/work.img" 4G >/dev/null
	timeout --foreground 90m qemu-system-x86_64 -nodefaults -no-reboot -display none -serial stdio \
		-machine q35,accel=tcg -icount shift=0 -cpu Westmere -m 4G \
		-drive "file=$dir/root.img,format=raw,if=virtio,snapshot=on" \
		-drive "file=$scratch/work.img,format=raw,if=virtio,cache=unsafe" \
		-kernel "$dir/kernel" -initrd "$dir/initrd" -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 \
			mitigations=off tsc=reliable TERM=dumb \
			systemd.firstboot=no systemd.mount-extra=/dev/vdb:/work systemd.run=\"/work/in-guest.sh $engine\" \
			systemd.run_success_action=poweroff systemd.run_failure_action=poweroff" </dev/null || true
	rm -rf "${dir:?}/$engine"
	debugfs -R "rdump /$engine $dir" "$scratch/work.img" 2>/dev/null
	if [ -e "$dir/$engine/passed" ]; then
		echo "$engine: passed"
	else
		echo "$engine: FAILED; see $dir/$engine"
		status=1
	fi
done
exit $status
