package operator

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aftershock/aftershock/harness/history"
)

const leases = "leases.coordination.k8s.io"

func resourceOf(q history.Request) schema.GroupVersionResource {
	if parts := strings.Split(q.Path, "/"); len(parts) > 3 && parts[1] == "apis" {
		return schema.GroupVersionResource{Group: parts[2], Version: parts[3], Resource: q.Resource}
	}
	return schema.GroupVersionResource{Version: "v1", Resource: q.Resource}
}

func objectOf(q history.Request) id {
	return id{resourceOf(q).GroupResource().String(), q.Namespace, q.Name}
}

func succeeded(q history.Request) bool { return q.Status > 0 && q.Status < http.StatusBadRequest }

func mutates(q history.Request) bool {
	return slices.Contains([]string{"create", "update", "patch", "delete"}, q.Verb)
}

// isWrite reports whether a request is meant to change an object that is compared.
func isWrite(q history.Request) bool { return mutates(q) && !q.DryRun && !incidental(q) }

// isRead reports whether a request is for objects that an operator works on.
func isRead(q history.Request) bool {
	return slices.Contains([]string{"get", "list", "watch"}, q.Verb) && !incidental(q)
}

// incidental is true of what an operator asks for beside its work.
func incidental(q history.Request) bool {
	return slices.Contains([]string{"events", "events.events.k8s.io", leases}, objectOf(q).Resource) ||
		slices.Contains([]string{"authentication.k8s.io", "authorization.k8s.io"}, resourceOf(q).Group) ||
		slices.Contains([]string{"token", "exec", "attach", "portforward", "proxy"}, q.Subresource)
}
