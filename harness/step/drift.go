package step

// A ChildMatch picks one of the objects that have an owner, in the resources that have been written over a link.
// A field that is left out matches anything.
type ChildMatch struct {
	Link      string `yaml:"link" refers:"link" doc:"The link to the API server."`
	Resource  string `yaml:"resource,omitempty" doc:"The resource, in the plural, such as configmaps or deployments.apps."`
	Namespace string `yaml:"namespace,omitempty" doc:"The namespace."`
	Object    string `yaml:"object,omitempty" doc:"The object's name, or its generateName."`
	Nth       int    `yaml:"nth,omitempty" doc:"Which match, from 1 and round again. Generated names come first."`
}

// DeleteChild deletes an object that a controller owns, as someone else might.
type DeleteChild struct {
	ChildMatch `yaml:",inline"`
}

// EditChild changes an object that a controller owns, as someone else might.
type EditChild struct {
	ChildMatch `yaml:",inline"`
	Merge      Object `yaml:"merge,omitempty" doc:"A JSON merge patch. With none, it adds a replica or changes a value of a ConfigMap."`
}

// RevokeAccess answers with 403 until it is released, as the API server does once a role is taken away.
// Open watches and discovery go on.
type RevokeAccess struct {
	Name     string `yaml:"name" names:"trap" doc:"A name for await-hit and release to use."`
	Link     string `yaml:"link" refers:"link" doc:"The link to the API server."`
	Resource string `yaml:"resource,omitempty" doc:"Only requests for this resource."`
}

func (DeleteChild) Verb() string  { return "delete-child" }
func (EditChild) Verb() string    { return "edit-child" }
func (RevokeAccess) Verb() string { return "revoke-access" }
