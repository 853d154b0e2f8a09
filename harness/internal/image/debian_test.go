package image

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyDebiansOwnSourcesArePicked(t *testing.T) {
	suite, sources := pickDebian("" +
		"Docker\tmain\tbookworm\thttp://vendor.invalid/\tbookworm\n" +
		"Debian\tmain\ttrixie\thttp://mirror.invalid/debian/\tstable\n" +
		"Debian\tmain\ttrixie\thttp://mirror.invalid/debian/\tstable\n" +
		"Debian\tnon-free\ttrixie\thttp://mirror.invalid/extra/\tstable\n" +
		"Debian\tmain\tsid\thttp://mirror.invalid/debian/\tunstable\n" +
		"Debian\tmain\ttrixie-security\thttp://mirror.invalid/security/\tstable-security\n")
	assert.Equal(t, "trixie", suite)
	assert.Equal(t, "deb http://mirror.invalid/debian/ stable main\ndeb http://mirror.invalid/security/ stable-security main\n", sources)

	suite, sources = pickDebian("Ubuntu\tmain\tnoble\thttp://mirror.invalid/ubuntu/\tnoble\n")
	assert.Equal(t, debianSuite, suite)
	assert.Empty(t, sources)
}

func TestToolsThatCannotBeInstalledAreNamed(t *testing.T) {
	t.Setenv("PATH", "")
	err := offlineStore(t.TempDir()).installDebianTools(t.Context())
	require.ErrorContains(t, err, "sudo apt-get install mmdebstrap")
}

func TestNodeForAnotherPlatformIsExplained(t *testing.T) {
	s := offlineStore(t.TempDir())
	s.arch = "s390x"
	_, err := s.debianRoot(t.Context())
	require.ErrorContains(t, err, "only on linux/s390x")
	require.ErrorContains(t, err, envNodeImage)
}
