package nodeapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

func TestGlob(t *testing.T) {
	names := []string{".", "db", "a/db", "a/b/db", "a/b.json"}
	for glob, want := range map[nodeapi.Glob][]string{
		".":        {"."},
		"*":        {"db"},
		"**":       names,
		"**/db":    {"db", "a/db", "a/b/db"},
		"a/**/db":  {"a/db", "a/b/db"},
		"a/*.json": {"a/b.json"},
	} {
		require.NoError(t, glob.Validate())
		var got []string
		for _, name := range names {
			if glob.Match(name) {
				got = append(got, name)
			}
		}
		assert.Equal(t, want, got, glob)
	}
	for _, bad := range []nodeapi.Glob{"", "/data/db", "a/", "../db", "./db", "[a"} {
		assert.Error(t, bad.Validate(), bad)
	}
}

func TestConfig(t *testing.T) {
	parse := func(c nodeapi.Config) (nodeapi.Config, error) {
		return nodeapi.ParseConfig(func(name string) string { return c.Env()[name] })
	}
	good := nodeapi.Config{Token: "t", Port: 1, Disks: []string{"/a:b", "/a"}}
	parsed, err := parse(good)
	require.NoError(t, err)
	assert.Equal(t, good, parsed)

	for complaint, bad := range map[string]nodeapi.Config{
		"token":    {Port: 1},
		"port":     {Token: "t"},
		"absolute": {Token: "t", Port: 1, Disks: []string{"data"}},
		"cover":    {Token: "t", Port: 1, Disks: []string{"/etc"}},
		"overlap":  {Token: "t", Port: 1, Disks: []string{"/a/b", "/a"}},
	} {
		_, err := parse(bad)
		assert.ErrorContains(t, err, complaint)
	}
}

func TestBadRules(t *testing.T) {
	for complaint, bad := range map[string]nodeapi.Rule{
		"needs an id":       {Action: nodeapi.Fail},
		"unknown action":    {ID: "r"},
		"unknown disk":      {ID: "r", Action: nodeapi.Fail, Ops: []nodeapi.Op{"sync"}},
		"negative":          {ID: "r", Action: nodeapi.Fail, Nth: -1},
		"unknown error":     {ID: "r", Action: nodeapi.Fail, Errno: "EBUSY"},
		"takes an error":    {ID: "r", Action: nodeapi.HoldAfter, Errno: nodeapi.EIO},
		"must be relative ": {ID: "r", Action: nodeapi.Fail, Path: "/data"},
	} {
		assert.ErrorContains(t, bad.Validate(), complaint)
	}
}
