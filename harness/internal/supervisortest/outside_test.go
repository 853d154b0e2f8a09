package supervisortest

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func TestWhatEndsWithTheBoot(t *testing.T) {
	t.Parallel()
	n := newNode(t, nil,
		engine.File{Path: "/run/app", Mode: fs.ModeDir | 0o700, UID: 70},
		engine.File{Path: "/run/app/shipped", Data: []byte("old"), Mode: 0o600, UID: 70},
		engine.File{Path: "/var/run/secrets/token", Data: []byte("given")})
	asUser := func(actions ...string) []string {
		command := puppet(actions...)
		command.User = "70"
		n.startCommand(command)
		return n.output()
	}
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	look := []string{"cat /run/app/shipped", "cat /var/run/secrets/token", "cat /tmp/a", "cat /dev/shm/a"}
	first := asUser(bootID, "write /run/app/shipped new", "write /tmp/a 1", "write /dev/shm/a 2")
	info, err := n.Info(n.ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{fmt.Sprintf("%q", info.BootID+"\n")}, first)
	assert.Equal(t, []string{"operation not permitted"}, n.run("write /var/run/secrets/token taken", "mount /tmp"))
	assert.Equal(t, []string{`"new"`, `"taken"`, `"1"`, `"2"`}, asUser(look...), "in the same boot")
	assert.Equal(t, first, asUser(bootID))

	cut := n.cut(nodeapi.KeepNames)
	assert.Equal(t, []string{"/run/app/shipped", "/tmp/a", "/var/run/secrets/token"}, cut.Erased)
	assert.Empty(t, cut.Survived)
	assert.Equal(t, []string{
		`"old"`, `"given"`, "open /tmp/a: no such file or directory", "open /dev/shm/a: no such file or directory",
	}, asUser(look...))
	assert.NotEqual(t, first, asUser(bootID))
}

func TestADiskInAVolatileDirectoryLasts(t *testing.T) {
	t.Parallel()
	n := newNode(t, []string{"/tmp/app/state", "/run"})
	assert.Empty(t, n.run("write-sync /tmp/app/state/a 1", "write-sync /tmp/app/b 2", "write-sync /run/c 3"))
	n.cut(nodeapi.KeepNothing)
	assert.Equal(t, files{"app/state/a": "1"}, n.contents("/tmp"))
	assert.Equal(t, files{"c": "3"}, n.contents("/run"))
}

func TestWhichSurvivorsAreReliedOn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after []string
		want          string
	}{
		"a file that is read":  {[]string{"write /app/wal.log x"}, []string{"cat /app/wal.log"}, "/app/wal.log"},
		"one that was shipped": {[]string{"append /app/shipped x"}, []string{"cat /app/shipped"}, "/app/shipped"},
		"one that grows first": {[]string{"write /app/a x"}, []string{"append /app/a y", "cat /app/a"}, "/app/a"},
		"one that is mapped":   {[]string{"write /app/db x", "grow /app/db"}, []string{"map /app/db"}, "/app/db"},
		"a marker":             {[]string{"write /app/done"}, nil, "/app/done"},
		"a link":               {[]string{"symlink slot-b /app/current"}, nil, "/app/current"},
		"logs, bytecode, locks and generated files are not": {
			[]string{
				"append /app/output x", "append /app/error.log", "write /app/m.pyc x", "write /app/LOCK", "write /app/conf x",
				"write /app/last x",
			},
			[]string{
				"append /app/output y", "cat /app/m.pyc", "cat /app/shipped", "write /app/conf y", "cat /app/conf",
				"cat /app/last",
			},
			"/app/last",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, dataDisk, engine.File{Path: "/app/shipped", Data: []byte("old")})
			require.Empty(t, n.run(append(c.before, "write on-disk x")...))
			require.NoError(t, n.Watch(n.ctx, n.cut(nodeapi.KeepNothing).Survived))
			_, err := n.Start(n.ctx, puppet(c.after...))
			require.NoError(t, err)
			assert.Equal(t, c.want, n.await(kind(nodeapi.EventRelied)).Path)
		})
	}
}
