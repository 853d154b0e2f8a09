//go:build linux

// Command kindnode is the first process of the built kind node. It stands in for systemd: it prepares the container for
// a kubelet without changing the host, and keeps containerd and the kubelet running.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	containerdSocket = "/run/containerd/containerd.sock"
	kubeletConfig    = "/var/lib/kubelet/config.yaml"
	kubeletFlags     = "/var/lib/kubelet/kubeadm-flags.env"
	importedMarker   = "/var/lib/containerd/imported"
)

func main() {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	if os.Getpid() != 1 {
		log.Fatal("kindnode changes mounts and cgroups, so it runs only as the first process of a container")
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	go func() { log.Fatal(boot()) }()
	<-ctx.Done()
}

// boot returns only if it fails.
func boot() error {
	if err := prepareMounts(); err != nil {
		return err
	}
	if err := prepareCgroups(); err != nil {
		return fmt.Errorf("prepare cgroups: %w", err)
	}
	children := newChildren()
	go children.keepRunning(func() []string { return []string{"containerd"} })
	await(func() bool {
		conn, err := net.Dial("unix", containerdSocket)
		return err == nil && conn.Close() == nil
	})
	// kind waits for these words of systemd's. It then runs kubeadm, whose first seconds overlap the import.
	log.Print("Reached target Multi-User System")

	if err := importImages(children); err != nil {
		return err
	}
	await(func() bool { return exists(kubeletConfig) && exists(kubeletFlags) })
	children.keepRunning(kubeletCommand)
	return nil
}

func importImages(children *children) error {
	if exists(importedMarker) {
		return nil
	}
	archives, err := filepath.Glob("/kind/images/*.tar")
	if err != nil {
		return err
	}
	errs := make([]error, len(archives))
	var imports sync.WaitGroup
	for i, archive := range archives {
		imports.Go(func() { errs[i] = children.run("ctr", "--namespace=k8s.io", "images", "import", archive) })
	}
	imports.Wait()
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("import the control plane's images: %w", err)
	}
	return os.WriteFile(importedMarker, nil, 0o644)
}

// kubeletCommand is what kubeadm's systemd unit would run.
func kubeletCommand() []string {
	env, err := os.ReadFile(kubeletFlags)
	if err != nil {
		log.Print(err)
	}
	_, flags, _ := strings.Cut(strings.TrimSpace(string(env)), "=")
	return append([]string{
		"kubelet",
		"--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf",
		"--kubeconfig=/etc/kubernetes/kubelet.conf",
		"--config=" + kubeletConfig,
	}, strings.Fields(strings.Trim(flags, `"`))...)
}

func await(condition func() bool) {
	for !condition() {
		time.Sleep(20 * time.Millisecond)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
