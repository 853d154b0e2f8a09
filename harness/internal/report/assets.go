package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"sync"

	"github.com/aftershock/aftershock/harness/internal/plain"
)

//go:embed assets
var assets embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"line":     plain.Line,
		"lines":    plain.Lines,
		"clock":    clock,
		"count":    count,
		"label":    label,
		"sentence": sentence,
		"standing": standingOf,
		"title":    title,
		"evidence": evidence,
		"join":     func(names []string) string { return plain.Line(strings.Join(names, ", ")) },
	}).ParseFS(assets, "assets/*.html"))
})

// A frame is the style and script of a page, and a policy that lets nothing else
// load or run.
type frame struct {
	Style  template.CSS
	Script template.JS
	Policy string
}

var (
	pageFrame = sync.OnceValue(func() frame {
		return newFrame(concatenate("common.css", "page.css"), concatenate("model.js", "timeline.js", "paint.js", "list.js", "details.js", "page.js"))
	})
	indexFrame = sync.OnceValue(func() frame { return newFrame(concatenate("common.css", "index.css"), "") })
)

func newFrame(style, script string) frame {
	return frame{
		Style:  template.CSS(style),
		Script: template.JS(script),
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; style-src '%s'; script-src '%s'", digest(style), digest(script)),
	}
}

func concatenate(names ...string) string {
	var b strings.Builder
	for _, name := range names {
		text, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err)
		}
		b.Write(text)
	}
	return b.String()
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
