# Run inside the node, with a function's name and arguments. It may use only what both kindest/node and the built node have.
set -eu

manifests=/etc/kubernetes/manifests
withdrawn=/etc/kubernetes/withdrawn
data=/var/lib/etcd/member
snapshot=/var/lib/etcd-snapshot
bait=/var/lib/kubelet/pods/aftershock-bait
export CONTAINERD_NAMESPACE=k8s.io

fail() {
	echo "$1" >&2
	exit 1
}

# move FROM TO COMPONENT... moves those of the manifests that are in FROM.
move() {
	from=$1 to=$2
	shift 2
	mkdir -p "$to"
	for component; do
		[ ! -e "$from/$component.yaml" ] || mv "$from/$component.yaml" "$to/"
	done
}
withdraw() { move $manifests $withdrawn "$@"; }
reinstate() { move $withdrawn $manifests "$@"; }

# live COMPONENT sandbox|container prints the ids of that sort in the component's pod that have a process.
live() {
	ids=$(ctr containers list --quiet "labels.\"io.kubernetes.pod.name\"==$1-$(uname -n),labels.\"io.cri-containerd.kind\"==$2")
	tasks=$(ctr tasks list --quiet)
	for id in $ids; do
		case $tasks in *"$id"*) echo "$id" ;; esac
	done
}

# finish_off COMPONENT kills a withdrawn component, which would otherwise drain its clients for half a minute. It succeeds
# only once the kubelet has stopped the pod's sandbox, since until then the kubelet may start the component again.
finish_off() {
	containers=$(live "$1" container)
	for id in $containers; do
		ctr tasks kill --signal SIGKILL "$id" || true
	done
	sandbox=$(live "$1" sandbox)
	[ -z "$containers$sandbox" ] || fail "it still runs"
}

# A copy of a frozen etcd is what a crash would leave, and etcd recovers from that.
save_etcd() {
	etcd=$(live etcd container)
	rm -rf $snapshot
	trap 'ctr tasks kill --signal SIGCONT "$etcd"' EXIT
	ctr tasks kill --signal SIGSTOP "$etcd"
	cp -a --sparse=always $data $snapshot
}

load_etcd() {
	rm -rf $data
	cp -a --sparse=always $snapshot $data
	reinstate etcd
}

# A new kubelet ends no pod, not even a withdrawn one, until it has heard from the API server. From then on it also sweeps
# away the directories of pods that it does not know, which is how to tell.
lay_bait() { mkdir -p $bait; }
bait_taken() { [ ! -e $bait ] || fail "it has not begun its housekeeping"; }

restart_kubelet() {
	if [ -e /run/kubelet.pid ]; then
		kubelet=$(cat /run/kubelet.pid)
		kill -s KILL "$kubelet"
		while [ -e "/proc/$kubelet" ]; do sleep 0.01; done
	else
		systemctl restart kubelet
	fi
	lay_bait
}

"$@"
