package deviceapi

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidate(t *testing.T) {
	db := App{Name: "db", Version: "1", Volumes: []string{"data"}}
	require.NoError(t, Spec{BaseOS: "16.0.0-k-amd64", Volumes: []string{"data"}, Apps: []App{db}}.Validate())
	for want, spec := range map[string]Spec{
		"RELEASE-FLAVOUR-ARCH":       {BaseOS: "16.0.0"},
		`volume "../x"`:              {Volumes: []string{"../x"}},
		`volume "a" is listed twice`: {Volumes: []string{"a", "a"}},
		`app "db" is listed twice`:   {Volumes: []string{"data"}, Apps: []App{db, db}},
		`app version ""`:             {Apps: []App{{Name: "db"}}},
		"add it to volumes":          {Apps: []App{db}},
	} {
		assert.ErrorContains(t, spec.Validate(), want)
	}
}

func TestFlavourIsTheNextToLastPart(t *testing.T) {
	assert.Equal(t, "kvm", Flavour("16.0.0-kvm-amd64"))
	assert.Equal(t, "k", Flavour("16.0.0-rc1-k-amd64"))
	assert.Empty(t, Flavour("16.0.0-amd64"))
}
