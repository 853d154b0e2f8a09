package secret

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/outfile"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/target"
)

type apply struct {
	Object scenario.Object `yaml:"object"`
}

func (apply) Verb() string { return "apply" }

func applying(kind, field string, values ...string) *scenario.Scenario {
	sc := &scenario.Scenario{Name: "w", Suite: "s"}
	for _, value := range values {
		sc.Steps = append(sc.Steps, scenario.Line{Step: apply{scenario.Object{"kind": kind, field: map[string]any{"k": value}}}})
	}
	return sc
}

func hiding(values ...string) *Set {
	return Of(applying("Secret", "stringData", values...), &target.Target{})
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestAValueIsHiddenHoweverItIsPrinted(t *testing.T) {
	for _, value := range []string{"x9!z", "hunter2", `a"b<c\d e&f`, "pässwörd", "first line\nsecond line of the key\n", "\xff\x00\xfe\x01"} {
		asJSON, err := json.Marshal(value)
		require.NoError(t, err)
		quoted := fmt.Sprintf("%q", value)
		for _, printed := range []string{
			value, b64(value), url.QueryEscape(value), fmt.Sprintf("%x", value), strings.Trim(fmt.Sprintf("%d", []byte(value)), "[]"),
			fmt.Sprintf("%x", sha256.Sum256([]byte(value))), fmt.Sprintf("%.6x", sha256.Sum256([]byte(b64(value)))),
			quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1]),
		} {
			assert.Equal(t, "<[redacted 1]>", hiding(value).Text("<"+printed+">"), "%q as %s", value, printed)
		}
	}
}

func TestPartsOfAValueAreHidden(t *testing.T) {
	const long = "Zq8rT1vB6nM3kL9pX2cW7yH4dF5gJ0sAuE6iO1"
	for from := range len(long) - minPart {
		assert.Equal(t, "…[redacted 1]…", hiding(long).Text("…"+long[from:from+minPart]+"…"))
	}
	assert.Equal(t, "bad login [redacted 1]", hiding("postgres://app:s3cret@db/orders").Text("bad login s3cret"))
	for _, user := range []string{"a:", "ab:", "abc:"} {
		assert.Contains(t, hiding("correct-horse").Text("Basic "+b64(user+"correct-horse")), "[redacted 1]")
	}
}

func TestOtherTextStays(t *testing.T) {
	s := hiding("user", "5432", "ab", "hunter2", "hunter22")
	assert.Equal(t, "users about 15432 ab", s.Text("users about 15432 ab"))
	assert.Equal(t, `[redacted 1]:[redacted 2]\n[redacted 1] [redacted 4] [redacted 5]`, s.Text(`user:5432\nuser hunter2 hunter22`))
	assert.True(t, Of(applying("ConfigMap", "data", "hunter2"), &target.Target{}).Empty())
}

func TestAnEventStaysARecord(t *testing.T) {
	var h history.History
	h.Add(1, "run", history.Problem{Cause: `the "cause" is "a\b"`})
	shown := hiding("cause", `"a\b"`).History(&h)
	assert.Equal(t, `the "[redacted 1]" is [redacted 2]`, history.All[history.Problem](shown)[0].Value.Cause)
	assert.Equal(t, `the "[redacted 1]" is [redacted 2]`, shown.Events[0].Text)
	assert.Contains(t, h.Events[0].Text, "cause", "the original is left whole")
}

func TestOnlyAFileThatSpellsASecretIsPrivate(t *testing.T) {
	t.Setenv("PASSWORD", "hunter2")
	t.Setenv("ENCODED", b64("swordfish"))
	holder := &target.Target{Private: target.Private{SecretData: []string{"from-the-target"}}}
	for sc, want := range map[*scenario.Scenario]any{
		applying("Secret", "stringData", "a"):                   outfile.Private,
		applying("Secret", "stringData", "app:${env.PASSWORD}"): outfile.Private,
		applying("ConfigMap", "data", "from-the-target"):        outfile.Private,
		applying("Secret", "stringData", "${env.PASSWORD}"):     outfile.Public,
		applying("ConfigMap", "data", "a"):                      outfile.Public,
	} {
		assert.Equal(t, want, Of(sc, holder).Mode(sc), "%s", scenario.Format(sc))
	}
	s := Of(applying("Secret", "data", "${env.ENCODED}"), holder)
	assert.NotRegexp(t, "swordfish|c3dvcmRm", s.Text("swordfish "+b64("swordfish")))
	assert.Contains(t, s.Text(b64("swordfish")), "${env.ENCODED}")
}
