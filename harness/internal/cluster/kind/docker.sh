#!/bin/sh
# Stands in for docker while kind creates a node on an engine that refuses --privileged. For Aftershock's own nodes it asks
# for the few privileges that they need instead. Every other command goes through unchanged.
docker=$AFTERSHOCK_REAL_DOCKER

case "$*" in
"run --name aftershock-"*)
	previous=
	for arg; do
		shift
		case "$previous $arg" in
		*" --privileged")
			set -- "$@" --cap-add=SYS_ADMIN --cap-add=NET_ADMIN --cap-add=SYS_PTRACE --security-opt=systempaths=unconfined
			;;
		*" --volume" | "--volume /lib/modules:"*) ;;
		"--volume "*) set -- "$@" --volume "$arg" ;;
		*) set -- "$@" "$arg" ;;
		esac
		previous=$arg
	done
	;;
"exec --privileged "*aftershock-*-control-plane*)
	shift 2
	set -- exec "$@"
	;;
esac
exec "$docker" "$@"
