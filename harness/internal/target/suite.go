package target

import (
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness/suite"
)

// NeedsCluster reports whether a link of s leads to the API server.
func NeedsCluster(s *suite.Suite) bool {
	return slices.ContainsFunc(s.Links, func(l suite.Link) bool { return l.To == suite.APIServer })
}

// CarriesHTTP reports whether a link is known to be able to read its requests.
func CarriesHTTP(l suite.Link) bool { return l.HTTP || l.Requests || l.To == suite.APIServer }

// NodeNames returns the names of a role's nodes.
func NodeNames(r suite.Role, replicas int) []string {
	if !r.Replicated {
		return []string{r.Name}
	}
	names := make([]string, max(replicas, 1))
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", r.Name, i+1)
	}
	return names
}
