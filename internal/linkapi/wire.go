package linkapi

// The paths of the control API. Each takes a Call by POST. PathEvents answers
// with JSON Lines for as long as the caller listens, and the others with one value.
const (
	PathCreateLink = "/v1/create-link"
	PathConditions = "/v1/conditions"
	PathReset      = "/v1/reset"
	PathProbe      = "/v1/probe"
	PathCounters   = "/v1/counters"
	PathAddRule    = "/v1/add-rule"
	PathRelease    = "/v1/release"
	PathRemoveRule = "/v1/remove-rule"
	PathEndWatches = "/v1/end-watches"
	PathLastSeq    = "/v1/last-seq"
	PathEvents     = "/v1/events"
)

// Call holds the arguments of a control call. Each call reads only those that it needs.
type Call struct {
	// Name is that of the link, or the id of the rule.
	Name       string     `json:"name,omitempty"`
	Link       Link       `json:"link,omitzero"`
	Conditions Conditions `json:"conditions,omitzero"`
	Rule       Rule       `json:"rule,omitzero"`
	Match      Match      `json:"match,omitzero"`
	Outcome    Outcome    `json:"outcome,omitempty"`
	After      uint64     `json:"after,omitempty"`
}
