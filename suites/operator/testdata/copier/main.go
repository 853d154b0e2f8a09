// Copier is a small operator that is not the reference. For each ConfigMap labelled "source" it
// makes two others, and then marks it as done. Its first argument names a quirk.
package main

import (
	"context"
	"crypto/rand"
	"log"
	"net/http"
	"os"
	"time"

	"golang.org/x/sys/unix"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const leaseSeconds = 8

var (
	ctx        = context.Background()
	quirk      = os.Args[1]
	client     dynamic.Interface
	remembered = map[string]bool{}
)

func core(resource string) dynamic.ResourceInterface {
	return client.Resource(schema.GroupVersionResource{Version: "v1", Resource: resource}).Namespace("default")
}

func main() {
	restarted := os.Mkdir("/state/started", 0o755) != nil
	go func() {
		log.Fatal(http.ListenAndServe(":8081", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	}()
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	client = dynamic.NewForConfigOrDie(config)

	switch {
	case quirk == "hangs" && restarted:
		select {}
	case quirk == "exits" && restarted:
		time.AfterFunc(200*time.Millisecond, func() { os.Exit(1) })
	case quirk == "long-lease" && restarted:
		for began := time.Now(); time.Since(began) < leaseSeconds*time.Second; time.Sleep(time.Second) {
			_, _ = leases().Get(ctx, "copier", metav1.GetOptions{})
		}
	case quirk == "expires" && restarted:
		time.AfterFunc(10*time.Hour, func() { _ = core("configmaps").Delete(ctx, "source-a", metav1.DeleteOptions{}) })
	case quirk == "asks-the-kernel":
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	}
	if quirk == "long-lease" || quirk == "deadlocks" {
		go lead()
	}
	watched := map[bool]string{false: "configmaps", true: "services"}[quirk == "watch-denied"]
	for ; ; time.Sleep(200 * time.Millisecond) {
		w, err := core(watched).Watch(ctx, metav1.ListOptions{LabelSelector: "source"})
		if err != nil {
			log.Print(err)
			continue
		}
		for event := range w.ResultChan() {
			source, ok := event.Object.(*unstructured.Unstructured)
			stuck := restarted && (quirk == "deadlocks" || quirk == "one-name-deadlocks")
			if !ok || stuck || event.Type == watch.Deleted || quirk == "one-name-deadlocks" && source.GetName() != "source" {
				continue
			}
			if err := reconcile(source); err != nil {
				log.Print(err)
			}
		}
	}
}

func reconcile(source *unstructured.Unstructured) error {
	if quirk == "probes" {
		_, _ = core("pods").List(ctx, metav1.ListOptions{})
		_ = create("events", "Event", "reconciled")
	}
	if quirk == "forgets-password" && !remembered[source.GetName()] {
		remembered[source.GetName()] = true
		secret := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": source.GetName()},
			"stringData": map[string]any{"password": rand.Text()},
		}}
		if _, err := core("secrets").Apply(ctx, source.GetName(), secret, metav1.ApplyOptions{FieldManager: "copier"}); err != nil {
			return err
		}
	}
	if source.GetAnnotations()["done"] != "" {
		return nil
	}
	for _, suffix := range []string{"-a", "-b"} {
		resource, kind := "configmaps", "ConfigMap"
		if quirk == "writes-denied" || quirk == "one-write-denied" && suffix == "-b" {
			resource, kind = "services", "Service"
		}
		switch err := create(resource, kind, source.GetName()+suffix); {
		case err == nil && (quirk == "requeues" || quirk == "asks-the-kernel") && suffix == "-a":
			time.Sleep(5 * time.Second)
		case apierrors.IsAlreadyExists(err) && quirk == "retries-in-minutes":
			time.Sleep(10 * time.Minute)
		case apierrors.IsAlreadyExists(err) && quirk == "retries-in-hours":
			time.Sleep(10 * time.Hour)
		case apierrors.IsAlreadyExists(err) && quirk == "computes":
			for used := (unix.Rusage{}); used.Utime.Sec+used.Stime.Sec < 8; {
				_ = unix.Getrusage(unix.RUSAGE_SELF, &used)
			}
		case err != nil && !apierrors.IsAlreadyExists(err):
			return err
		}
	}
	done := []byte(`{"metadata": {"annotations": {"done": "yes"}}}`)
	_, err := core("configmaps").Patch(ctx, source.GetName(), types.MergePatchType, done, metav1.PatchOptions{})
	return err
}

func create(resource, kind, name string) error {
	o := map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": name}}
	_, err := core(resource).Create(ctx, &unstructured.Unstructured{Object: o}, metav1.CreateOptions{})
	return err
}

func leases() dynamic.ResourceInterface {
	resource := schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}
	return client.Resource(resource).Namespace("default")
}

func lead() {
	seconds := map[bool]int64{false: 1, true: leaseSeconds}[quirk == "long-lease"]
	for range time.Tick(100 * time.Millisecond) {
		lease := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": map[string]any{"name": "copier"},
			"spec": map[string]any{"leaseDurationSeconds": seconds, "renewTime": time.Now().Format(metav1.RFC3339Micro)},
		}}
		if _, err := leases().Apply(ctx, "copier", lease, metav1.ApplyOptions{FieldManager: "copier"}); err != nil {
			log.Print(err)
		}
	}
}
