#!/usr/bin/env bash
# make-guest.sh DIR: writes the disk, the kernel and the initrd of a Debian system that has Docker and Podman as their
# packages set them up, with systemd, cgroup v2 and AppArmor. It needs root, mmdebstrap and e2fsprogs.
set -euo pipefail
dir=$1
mkdir -p "$dir"
root=$(mktemp -d "$dir/root.XXXXXX")
trap 'rm -rf --one-file-system "$root" "$dir/root.img.new"' EXIT
chmod 755 "$root"

# mmdebstrap ignores the host's apt configuration, some of which is the way to the mirror.
mapfile -t settings < <(apt-config dump --no-empty \
	Acquire::Check-Valid-Until Acquire::Check-Date Acquire::http::Proxy Acquire::https::Proxy)
mmdebstrap --variant=essential "${settings[@]/#/--aptopt=}" \
	--include=linux-image-cloud-amd64,tiny-initramfs,systemd-sysv,dbus,udev,kmod,mount,apparmor,iptables,nftables \
	--include=docker.io,docker-cli,podman,crun,aardvark-dns \
	--dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	--customize-hook='chroot "$1" sh -c "mktirfs -o /initrd -m yes -M no --include-modules=virtio_pci,virtio_blk,ext4 \$(ls /lib/modules)"' \
	forky "$root"

# Only the engine under test runs, since Docker's firewall rules would reach Podman's networks.
systemctl --root "$root" disable docker.service docker.socket containerd.service
echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
echo guest >"$root/etc/hostname"
: >"$root/etc/resolv.conf"
cp "$root"/boot/vmlinuz-* "$dir/kernel"
cp "$root/initrd" "$dir/initrd"
mke2fs -q -t ext4 -d "$root" "$dir/root.img.new" 8G
mv "$dir/root.img.new" "$dir/root.img"
