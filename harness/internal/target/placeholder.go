package target

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/internal/suggest"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
)

// Expand replaces each ${NAME} in text with what lookup returns, which is not
// expanded again, and each "$${" with "${". It stops at the first error.
func Expand(text string, lookup func(name string) (string, error)) (string, error) {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		b.WriteString(before)
		if !found {
			return b.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			b.WriteByte('{')
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed {
			return "", errors.New(`"${" is never closed; add "}", or write "$${" for the characters themselves`)
		}
		value, err := lookup(name)
		if err != nil {
			return "", err
		}
		b.WriteString(value)
		text = rest
	}
}

// placeholders checks every text of a role that may hold them.
func (c *checker) placeholders(n *yamlfile.Node, r Role, shape RoleShape) {
	check := func(at *yamlfile.Node, text string, inFile bool) {
		_, err := Expand(text, func(name string) (string, error) {
			if c.Full() {
				return "", nil
			}
			if err := c.placeholder(name, r, shape, inFile); err != nil {
				c.Errorf(at, "%v", err)
			}
			return "", nil
		})
		if err != nil {
			c.Errorf(at, "%v", err)
		}
	}
	for i, text := range r.Command {
		check(n.At("command").Item(i), text, false)
	}
	for i, text := range r.Args {
		check(n.At("args").Item(i), text, false)
	}
	for _, name := range keys(r.Env) {
		check(n.At("env", name), r.Env[name], false)
	}
	for i, file := range r.Files {
		check(n.At("files").Item(i).At("content"), file.Content, true)
	}
}

// plainPlaceholders are those with no name of the suite's or the target's in them.
var plainPlaceholders = []string{
	"node", "node.address", "ca", "client.cert", "client.key", "serving.cert", "serving.key",
	"token", "namespace", "kubeconfig", "defects", "boot.id", "boot.reason", "pod.uid",
}

func (c *checker) placeholder(name string, r Role, shape RoleShape, inFile bool) error {
	family, rest, _ := strings.Cut(name, ".")
	switch family {
	case "link":
		return c.linkPlaceholder(rest, shape)
	case "env":
		if !yamlfile.IsVariable("${" + name + "}") {
			return fmt.Errorf("${%.80s} names no variable; write ${env.NAME} with letters, digits and _", name)
		}
		return nil
	case "option":
		return among("option", rest, c.whole.Options)
	case "setting":
		return among("setting", rest, c.whole.Settings)
	}
	switch {
	case !slices.Contains(plainPlaceholders, name):
		known := slices.Clone(plainPlaceholders)
		for _, link := range shape.Links {
			known = append(known, "link."+link)
		}
		if meant, ok := suggest.Closest(name, known); ok && name != strings.ToUpper(name) {
			return fmt.Errorf("unknown placeholder ${%s}; did you mean ${%s}?", name, meant)
		}
		return fmt.Errorf(`unknown placeholder ${%.80s}; write "$${" to pass it on as it is, or use one of: %s, option.NAME, setting.NAME, env.NAME`, name, strings.Join(known, ", "))
	case family == "boot" && inFile:
		return fmt.Errorf("${%s} changes at each boot, and a file is placed once; pass it in args or env", name)
	case family == "pod" && r.Deployment == "":
		return fmt.Errorf("${%s} needs a Pod; give the role a deployment", name)
	case family == "client" && r.Identity.User == "":
		return fmt.Errorf("${%s} needs a user to be issued for; add identity.user to the role", name)
	case (name == "token" || name == "namespace") && r.Identity.ServiceAccount == "":
		return fmt.Errorf("${%s} needs a service account; add identity.service-account to the role", name)
	case name == "kubeconfig" && !c.shape.Cluster:
		return fmt.Errorf("${kubeconfig} needs a cluster, and the suite %s has none; remove it", c.shape.Suite)
	case name == "kubeconfig" && r.Identity.User == "" && r.Identity.ServiceAccount == "":
		return errors.New("${kubeconfig} needs an identity; add identity.user or identity.service-account to the role")
	}
	return nil
}

func among[V any](kind, name string, known map[string]V) error {
	if _, ok := known[name]; ok {
		return nil
	}
	return fmt.Errorf("${%s.%.80s}: %w", kind, name, suggest.Unknown(kind, name, keys(known)))
}

func (c *checker) linkPlaceholder(rest string, shape RoleShape) error {
	link, part, hasPart := strings.Cut(rest, ".")
	if !slices.Contains(shape.Links, link) {
		return fmt.Errorf("${link.%.80s} in the role %s: %w", rest, shape.Name, suggest.Unknown("link", link, shape.Links))
	}
	parts := []string{"host", "port"}
	if shape.Replicated {
		parts = append(parts, "self")
	}
	for _, role := range c.shape.Roles {
		if !role.Replicated {
			continue
		}
		for i := range max(1, c.whole.Roles[role.Name].Replicas) {
			parts = append(parts, fmt.Sprintf("%s-%d", role.Name, i+1))
		}
	}
	if hasPart && !slices.Contains(parts, part) {
		return fmt.Errorf("${link.%.80s}: %w", rest, suggest.Unknown("part of a link", part, parts))
	}
	return nil
}
