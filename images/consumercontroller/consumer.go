package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "htnn.mosn.io", Version: "v1"}

// The one condition of a Consumer, and its reasons.
const (
	conditionAccepted = "Accepted"

	reasonAccepted = "Accepted"
	reasonInvalid  = "Invalid"
	reasonConflict = "Conflict"
)

// A Consumer is a client of the gateway, in the shape that HTNN gives it.
type Consumer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   ConsumerSpec   `json:"spec"`
	Status ConsumerStatus `json:"status"`
}

// ConsumerSpec maps plugin names to their settings. Only Auth can collide.
type ConsumerSpec struct {
	Auth    map[string]Plugin `json:"auth,omitempty"`
	Filters map[string]Plugin `json:"filters,omitempty"`
}

// Plugin holds settings that only the plugin itself can read.
type Plugin struct {
	Config runtime.RawExtension `json:"config"`
}

// ConsumerStatus holds the Accepted condition.
type ConsumerStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ConsumerList is a page of consumers.
type ConsumerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []Consumer `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (c *Consumer) DeepCopyObject() runtime.Object { return c.clone() }

// DeepCopyObject implements runtime.Object.
func (l *ConsumerList) DeepCopyObject() runtime.Object {
	out := &ConsumerList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].clone())
	}
	return out
}

func (c *Consumer) clone() *Consumer {
	return &Consumer{
		TypeMeta:   c.TypeMeta,
		ObjectMeta: *c.DeepCopy(),
		Spec:       ConsumerSpec{Auth: clonePlugins(c.Spec.Auth), Filters: clonePlugins(c.Spec.Filters)},
		Status:     ConsumerStatus{Conditions: slices.Clone(c.Status.Conditions)},
	}
}

func clonePlugins(plugins map[string]Plugin) map[string]Plugin {
	if plugins == nil {
		return nil
	}
	out := make(map[string]Plugin, len(plugins))
	for name, p := range plugins {
		out[name] = Plugin{Config: *p.Config.DeepCopy()}
	}
	return out
}
