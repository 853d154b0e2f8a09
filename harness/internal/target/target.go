// Package target reads the files that say which images fill a suite's roles.
package target

import (
	"time"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/scenario"
)

// Version is the version of the target format.
const Version = 1

// A Target fills the roles of one suite.
type Target struct {
	Version     int                      `yaml:"version" doc:"The version of this format: 1."`
	Name        string                   `yaml:"name" doc:"A name for reports."`
	Suite       string                   `yaml:"suite" doc:"The suite whose roles it fills."`
	Roles       map[string]Role          `yaml:"roles,omitempty" doc:"What runs in each role. A role that is left out keeps the suite's reference."`
	ExtraRoles  map[string]Role          `yaml:"extra-roles,omitempty" doc:"Further programs, by a role name of your own. They have the keys of roles."`
	Links       map[string]Link          `yaml:"links,omitempty" doc:"Further routes, by name: to an extra role, or from the API server to a webhook."`
	Objects     []scenario.Object        `yaml:"objects,omitempty" doc:"Kubernetes objects to create before any node starts, such as CRDs and RBAC."`
	ObjectFiles []string                 `yaml:"object-files,omitempty" doc:"Manifests with more such objects, of up to 64 MiB each. A relative path starts at this file."`
	Timings     map[string]time.Duration `yaml:"timings,omitempty" doc:"How long the suite waits, by the names on its page."`
	Settings    map[string]string        `yaml:"settings,omitempty" doc:"Facts that the suite needs about the target, by the names on its page."`
	Defects     map[string]string        `yaml:"defects,omitempty" doc:"Bugs that can be switched on, each with a description. They reach the program through ${defects}."`
	Options     map[string]Option        `yaml:"options,omitempty" doc:"Settings that a fixture may choose. They reach the program through ${option.NAME}."`
	Invariants  map[string]judge.Rule    `yaml:"invariants,omitempty" doc:"Your own invariants, by name: CEL expressions over the cluster's objects."`
	Known       map[string]string        `yaml:"known,omitempty" doc:"Signatures, or whole invariants, that are known to fail, each with the reason."`
	Unchecked   map[string]string        `yaml:"unchecked,omitempty" doc:"Invariants of the suite that it cannot support, each with the reason. They are shown as not checked."`

	Private Private `yaml:"-"`
}

// An Option is a setting of the target's own that a fixture may choose.
type Option struct {
	Doc     string   `yaml:"doc,omitempty" doc:"What it sets."`
	Default string   `yaml:"default" doc:"Its value when the fixture gives none."`
	Values  []string `yaml:"values,omitempty" doc:"The values allowed; any, if left out."`
}

// A Role is how to run one part of the system. Command, Args, Env and the
// content of Files may hold placeholders:
//
//	${node}                      the node's name, which is also its host name
//	${node.address}              the node's own IP address
//	${link.NAME}                 host:port at which this node reaches the other end of a link
//	${link.NAME.host} ${link.NAME.port}
//	${link.NAME.NODE}            the same, where the other end has replicas
//	${link.NAME.self}            where its peers reach this node, on a link within one role
//	${ca}                        the CA certificate: the cluster's, if the suite has one
//	${client.cert} ${client.key} for the identity's user and groups
//	${serving.cert} ${serving.key}
//	${token} ${namespace}        of the identity's service account
//	${pod.uid}                   of its Pod, for a role with a deployment
//	${kubeconfig}                a whole kubeconfig: the identity, through the link to the cluster
//	${defects}                   the defects that are on, joined by commas
//	${option.NAME} ${setting.NAME}
//	${env.NAME}                  a variable of Aftershock's own environment
//	${boot.id} ${boot.reason}    not in files
//
// "$${" stands for "${".
type Role struct {
	Image        string            `yaml:"image" doc:"The image to run, unmodified."`
	Replicas     int               `yaml:"replicas,omitempty" max:"9" doc:"How many nodes run it, for a role that allows several."`
	Command      []string          `yaml:"command,omitempty" doc:"Replaces the image's entry point."`
	Args         []string          `yaml:"args,omitempty" doc:"Replaces the image's arguments."`
	Env          map[string]string `yaml:"env,omitempty" doc:"Added to the image's environment."`
	User         string            `yaml:"user,omitempty" doc:"Replaces the image's user, as USER or USER:GROUP."`
	Ports        map[string]int    `yaml:"ports,omitempty" min:"1" max:"65535" doc:"The ports that it listens on, by the names on the suite's page."`
	Ready        *Probe            `yaml:"ready,omitempty" doc:"How to tell that it has started. Without one it is ready at once."`
	Disks        []string          `yaml:"disks,omitempty" doc:"Data directories to put on a faulty disk, as absolute paths."`
	Identity     Identity          `yaml:"identity,omitempty" doc:"Who it is to the cluster."`
	Files        []File            `yaml:"files,omitempty" doc:"Files to place in the container before it starts."`
	Mounts       []Mount           `yaml:"mounts,omitempty" doc:"Directories that follow a Secret or a ConfigMap."`
	Deployment   string            `yaml:"deployment,omitempty" doc:"The Deployment or StatefulSet among the objects that it stands for. Each node gets a Pod from it."`
	RebootStatus int               `yaml:"reboot-status,omitempty" max:"255" doc:"An exit status by which the program asks for a reboot."`
}

// A Probe tells that a program has started.
type Probe struct {
	Port   string        `yaml:"port" doc:"The name of one of the role's ports."`
	Path   string        `yaml:"path,omitempty" doc:"An HTTP path that must answer with a status below 400. Without one, the port must accept a connection."`
	Within time.Duration `yaml:"within,omitempty" max:"4m" doc:"How long it may take; 30s if left out."`
}

// An Identity is a user with groups, or a service account.
type Identity struct {
	User           string   `yaml:"user,omitempty" doc:"The common name of its client certificate."`
	Groups         []string `yaml:"groups,omitempty" doc:"The organisations of its client certificate."`
	ServiceAccount string   `yaml:"service-account,omitempty" doc:"NAMESPACE/NAME of a service account among the objects, for a token."`
}

// A File is placed in a node's container.
type File struct {
	Path    string `yaml:"path" doc:"An absolute path."`
	Content string `yaml:"content" doc:"Its text."`
}

// A Shape is what a suite asks of its targets.
type Shape struct {
	Suite   string
	Cluster bool
	Roles   []RoleShape
	// Invariants are the suite's. A target may add to them if the suite RecordsObjects.
	Invariants     []string
	RecordsObjects bool
	// Reference is the suite's own target, which supplies what another leaves out
	// and names the timings and settings that exist. It is nil while the
	// reference itself is read.
	Reference *Target
	// Timings stand in for the reference's once another program fills a role.
	Timings map[string]time.Duration
	// Check, if set, is the suite's own check of the timings and settings.
	Check func(timing func(string) time.Duration, setting func(string) string) (name string, err error)
}

// A RoleShape is what a suite asks of one role.
type RoleShape struct {
	Name string
	// Ports must all be given.
	Ports []string
	// Replicated is set if the role may have several nodes.
	Replicated bool
	Aliases    []string
	// Links are those that start at this role.
	Links []string
	// PodLink, if set, is the link by which its nodes reach the API server as a pod would.
	PodLink string
}
