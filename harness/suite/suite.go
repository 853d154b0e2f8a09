// Package suite is the vocabulary in which a kind of system is described to the harness: a [Suite] of roles and links,
// and the [World] in which its [Driver] works. Package harness runs a suite, and has these types under the same names.
package suite

import (
	"context"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/aftershock/aftershock/harness/draw"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// APIServer is the far end of a link that leads to the cluster.
const APIServer = "apiserver"

// A Suite is a kind of system: its parts, what can be done to it, and what must hold.
type Suite struct {
	Name string
	// Doc says in a sentence what kind of system it tests.
	Doc   string
	Roles []Role
	// Links are the only routes between nodes. A suite gets a cluster if one leads to APIServer.
	Links []Link
	// Steps are the verbs that it adds to the built-in ones. They may replace one that is no fault, such as apply.
	Steps []StepKind
	// Invariants are joined by the built-in "recovers", unless one of them has that name.
	Invariants []history.Invariant
	// RecordsObjects says that its driver records the Listings, Changes and Checkpoints of package
	// history, so that a target file may have invariants of its own.
	RecordsObjects bool
	// SkipsWaits says that its driver calls World.Skip, for which the programs must be traced from their start.
	SkipsWaits bool
	// Timings are what a target gets in place of the reference's own once any other program fills
	// a role. They must suit a slow program, while the reference's may be tuned to it.
	Timings map[string]time.Duration
	// Reference is the text of the target file that fills the roles by default.
	Reference []byte
	// Targets holds the text of further target files, which --target can give by name.
	Targets map[string][]byte
	// Fixtures holds its built-in fixtures as SUITE/NAME.yaml. It may be nil.
	Fixtures fs.FS
	// Open makes the driver of one run. The cluster is there, with the target's
	// objects, but no node has started.
	Open func(context.Context, World) (Driver, error)
	// Workload draws the work and the observations of one scenario for a soak, with Script.Play or
	// Script.Mix, which add the faults. Without it, or Generate, a soak needs --workload.
	Workload func(*draw.Script)
	// Generate stands in for Workload where a suite draws whole scenarios, faults and all. It uses no other randomness.
	Generate func(*rand.Rand) []step.Step
	// CheckTarget refuses timings and settings that no run could use, while a target
	// file is read. It names the one at fault, and its error gives the remedy. It may be nil.
	CheckTarget func(timing func(string) time.Duration, setting func(string) string) (name string, err error)

	// The rest serves a suite whose workload and program are the user's. Each may be nil.

	// Baseline has a scenario with faults first run twice without them. It picks what
	// the invariants need from each of those histories, and the run with the faults
	// starts with both records. One command runs a workload's baselines only once.
	Baseline func(*history.History) history.Record
	// Mix replaces the faults that a soak adds to the steps of --workload, for a suite whose faults are steps of its own.
	Mix func(r *rand.Rand, workload []step.Step) []step.Step
	// Points replaces the points of a sweep, given the history of the fixture as it
	// is and the node or role to sweep.
	Points func(h *history.History, node string) []Point
	// Import serves init --from. It returns the keys of a target file that runs the
	// Deployments of a manifest, or only the named one. The notes
	// say what it left out or changed.
	Import func(manifest []step.Object, deployment string) (target step.Object, notes []string, err error)
	// FirstWorkload serves init --from too. It makes steps of some sample objects, for the operator of a manifest.
	FirstWorkload func(manifest, samples []step.Object) ([]step.Step, error)
}

// A Point is one run of a sweep: a fixture with a fault put in.
type Point struct {
	// Words say it plainly, as in "crash just before the rename".
	Words string
	// After holds the steps to add, by how many of the fixture's own come before them. More than it has means after the last.
	After map[int][]step.Step
}

// A Role is a part of the system, which a target fills with an image.
type Role struct {
	Name string
	// Ports names the ports that the target must give.
	Ports []string
	// Replicated lets the target run several nodes, named ROLE-1, ROLE-2 and so
	// on. Otherwise there is one, with the role's name.
	Replicated bool
	// Aliases are further names, such as "leader", for whichever of its nodes the
	// driver says when a step runs. The driver must then be a Resolver.
	Aliases []string
	// InCluster gives its nodes what a pod has for reaching the API server: the
	// token, CA and namespace files, and the KUBERNETES_SERVICE_ variables. They lead
	// to the role's link. The target must name a service account.
	InCluster bool
	// Supporting is set for a part that is there so that the others can be tested. A soak
	// strikes it less often, and leaves its disk alone but for what Faults names.
	Supporting bool
	// Faults names the optional kinds of fault, or groups of them, that a soak draws for it unasked.
	Faults []string
}

// A Link lets each node of one role call a port of each node of another.
type Link struct {
	Name string
	// From and To are roles. One of them may be APIServer.
	From, To string
	// Port names one of To's ports. It is empty for APIServer.
	Port string
	// Requests makes the link record its HTTP requests in every run, and not only
	// in those whose steps name requests on it.
	Requests bool
	// HTTP says that it carries plain HTTP, so that a search may aim at its requests. Requests implies it.
	HTTP bool
	// Service, if set, is the name under which the caller reaches To's first node. A link from APIServer needs one.
	Service Service
	// Spare keeps the faults of a search off it.
	Spare bool
}

// A Service is a port of a Kubernetes Service.
type Service struct {
	Namespace, Name string
	Port            int
}

// A Driver carries out a suite's steps in one run, and records what it sees.
type Driver interface {
	// Begin is called once every node is ready, before the first step.
	Begin(context.Context) error
	// Audit is called once every fault has healed and every node is ready again.
	// It waits for quiet and makes the observations that the invariants need. If
	// the system misbehaves it records that; an error means that it could not look.
	Audit(context.Context) error
}

// A Resolver is a driver that knows which node an alias stands for now.
type Resolver interface {
	Resolve(ctx context.Context, alias string) (node string, err error)
}

// A Waiter is a driver that has something to do while an await-hit waits, such as to skip time.
type Waiter interface {
	// Meanwhile must return once the context has ended.
	Meanwhile(context.Context)
}

// A StepKind is a verb with the code that carries it out. harness.Define makes one.
type StepKind struct {
	// Zero is the zero value of the step's type.
	Zero step.Step
	// Doc says what the step does.
	Doc string
	// Do carries out a step of that type.
	Do func(Driver, context.Context, step.Step) error
}
