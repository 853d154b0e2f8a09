package report

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/plain"
	"github.com/aftershock/aftershock/harness/internal/triage"
)

// Bug writes a finding as Markdown for a bug report, from one run that showed it.
// The steps come from the history, which holds no secret.
func Bug(w io.Writer, f triage.Finding, r *judge.Result, h *history.History) error {
	i := slices.IndexFunc(r.Findings, func(v judge.Finding) bool { return v.Signature == f.Signature })
	if i < 0 {
		return fmt.Errorf("%s does not show %s; run its scenario again", r.Dir, f.Signature)
	}
	v := r.Findings[i]
	var b strings.Builder
	block := func(heading string, lines []string) {
		fmt.Fprintf(&b, "\n### %s\n\n<pre>\n", heading)
		for _, line := range lines {
			b.WriteString(preformatted.Replace(plain.Line(line)) + "\n")
		}
		b.WriteString("</pre>\n")
	}
	fmt.Fprintf(&b, "## %s\n\n", prose(v.Summary))
	for _, sentence := range story(v, h) {
		b.WriteString(prose(sentence) + "\n")
	}
	fmt.Fprintf(&b, "\n- Signature: %s\n- Target: %s, of the suite %s\n", prose(f.Signature), prose(r.Target), prose(r.Suite))
	for _, image := range r.Images {
		fmt.Fprintf(&b, "- Image: %s\n", prose(image))
	}
	fmt.Fprintf(&b, "- Seen in %s\n", count(len(f.Runs), "run"))
	if f.Fixture.Dir == r.Dir {
		fmt.Fprintf(&b, "- Fixture: %s\n", f.Fixture.Size())
	}

	var proof []string
	for _, e := range v.Proof {
		proof = append(proof, clock(e.At)+"  "+e.Text)
	}
	block("What was seen", proof)
	fixture := []string{"version: 1", "name: " + fmt.Sprintf("%q", r.Fixture), "suite: " + r.Suite}
	if len(r.Options) > 0 {
		options, _ := json.Marshal(r.Options) // Texts always have a form in JSON, which is YAML too.
		fixture = append(fixture, "options: "+string(options))
	}
	fixture = append(fixture, "steps:")
	for _, s := range history.All[history.Step](h) {
		fixture = append(fixture, fmt.Sprintf("  - %s: %s", s.Value.Verb, s.Value.Args))
	}
	block("The steps", fixture)
	block("To run it again", []string{r.Again})
	_, err := io.WriteString(w, b.String())
	return err
}

// These keep text from being markup, and unlike inline leave it easy to edit.
var (
	preformatted = strings.NewReplacer("&", html.EscapeString("&"), "<", html.EscapeString("<"))
	markup       = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, "&", `\&`,
		"#", `\#`, "~", `\~`, "|", `\|`, "$", `\$`, "@", "&#64;", "://", `\://`, "www.", `www\.`)
)

func prose(text string) string { return markup.Replace(plain.Line(text)) }
