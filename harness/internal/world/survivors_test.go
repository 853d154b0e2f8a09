package world

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDirectoriesOf(t *testing.T) {
	for files, want := range map[string]string{
		"/var/lib/app/a/b/f /var/lib/app/c/g /var/log/app.log": "/var/lib/app, /var/log",
		"/data/f /data/a/g /data-2/h":                          "/data, /data-2",
		"/f /home/app/.cache/app/g":                            "/, /home/app/.cache/app",
		"/a/f /b/f /c/f /d/f /e/f /f/f /g/f /h/f /i/f":         "/a, /b, /c, /d, /e, /f, /g, /h and 1 more",
	} {
		assert.Equal(t, want, directoriesOf(strings.Fields(files)))
	}
}

func TestSuchAs(t *testing.T) {
	for file, want := range map[string]string{
		"/cache/a/b/f": ", such as /cache,", "/var/lib/app/a/f": ", such as /var/lib/app,",
		"/app/index/a/f": ", such as /app/index,", "/app/f": "", "/f": "",
	} {
		assert.Equal(t, want, suchAs(file, []string{"/app/objects"}))
	}
}
