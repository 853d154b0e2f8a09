package image

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/engine"
)

// rig is a store whose every upstream is a registry on loopback, and whose source has one program with a name of its own.
type rig struct {
	*Store
	t        testing.TB
	engine   *engine.Engine
	log      strings.Builder
	program  string
	host     string
	requests atomic.Int32
}

func newRig(t testing.TB, m mode) *rig {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Docker")
	}
	clearSettings(t)
	t.Setenv(envMode, string(m))
	t.Setenv(envCache, t.TempDir())
	r := &rig{t: t, program: "test-" + strings.ToLower(rand.Text())}
	var err error
	r.engine, err = engine.Connect(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.engine.Close(context.Background())) })
	r.Store, err = NewStore(r.engine, &r.log)
	require.NoError(t, err)

	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		images.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.host = server.Listener.Addr().String()
	r.upstream = upstream{node: r.host + "/node:pinned", nodeRepository: r.host + "/node", registry: r.host}
	return r
}

// push puts an image in the registry, and returns its reference by tag and digest.
func (r *rig) push(repository, arch string) (tagged, pinned string) {
	r.t.Helper()
	img, err := random.Image(64, 1)
	require.NoError(r.t, err)
	config, err := img.ConfigFile()
	require.NoError(r.t, err)
	config.OS, config.Architecture = "linux", arch
	img, err = mutate.ConfigFile(img, config)
	require.NoError(r.t, err)
	tag, err := name.NewTag(r.host + "/" + repository)
	require.NoError(r.t, err)
	require.NoError(r.t, remote.Write(tag, img))
	digest, err := img.Digest()
	require.NoError(r.t, err)
	tagged, pinned = tag.String(), fmt.Sprintf("%s@%s", tag, digest)
	r.removeLater(tagged, pinned)
	r.requests.Store(0)
	return tagged, pinned
}

func (r *rig) removeLater(refs ...string) {
	r.t.Cleanup(func() {
		for _, ref := range refs {
			_, _ = r.docker.ImageRemove(context.Background(), ref, client.ImageRemoveOptions{PruneChildren: true}) // It may never have come.
		}
	})
}

// ownRecipe replaces the store's source with a program that prints its own name.
func (r *rig) ownRecipe() recipe {
	r.t.Helper()
	source := smallModule()
	source["images/"+r.program+"/main.go"] = file(`package main; func main() { print("` + r.program + `") }`)
	r.source = source
	own, err := r.recipe(r.program)
	require.NoError(r.t, err)
	r.removeLater(own.ref())
	return own
}

func TestBuiltImageRunsAndIsBuiltOnce(t *testing.T) {
	r := newRig(t, modeBuild)
	own := r.ownRecipe()
	ref, err := r.Resolve(t.Context(), Repository+"/"+r.program)
	require.NoError(t, err)
	assert.Equal(t, own.ref(), ref)
	assert.Contains(t, r.log.String(), "compiling "+r.program)

	c, err := r.engine.Start(t.Context(), engine.Spec{Image: ref, User: "65534"})
	require.NoError(t, err)
	_, err = c.Wait(t.Context())
	require.NoError(t, err)
	printed, err := c.Logs(t.Context(), 0)
	require.NoError(t, err)
	assert.Equal(t, r.program, printed)
	require.NoError(t, c.Remove(t.Context()))

	r.log.Reset()
	for _, again := range []string{Repository + "/" + r.program, ref} {
		got, err := r.Resolve(t.Context(), again)
		require.NoError(t, err)
		assert.Equal(t, ref, got)
	}
	assert.Empty(t, r.log.String())

	_, err = r.docker.ImageRemove(t.Context(), ref, client.ImageRemoveOptions{})
	require.NoError(t, err)
	_, err = r.Resolve(t.Context(), Repository+"/"+r.program)
	require.NoError(t, err)
	assert.Contains(t, r.log.String(), "loading")
	assert.NotContains(t, r.log.String(), "compiling")
}

func TestOtherImageIsPulledOnce(t *testing.T) {
	r := newRig(t, modeAuto)
	ref, _ := r.push("app:v1", r.arch)
	got, err := r.Resolve(t.Context(), ref)
	require.NoError(t, err)
	assert.Equal(t, ref, got)
	assert.NotZero(t, r.requests.Swap(0))

	_, err = r.Resolve(t.Context(), ref)
	require.NoError(t, err)
	assert.Zero(t, r.requests.Load())
}

func TestImageThatCannotBeUsedIsExplained(t *testing.T) {
	r := newRig(t, modeAuto)
	foreign, _ := r.push("foreign:v1", "s390x")
	for ref, want := range map[string]string{
		foreign:               "is for linux/s390x, but the engine runs linux/" + r.arch,
		r.host + "/absent:v1": "its pull failed",
		"Not An Image":        "is not an image name",
	} {
		_, err := r.Resolve(t.Context(), ref)
		require.ErrorContains(t, err, want)
	}
}

// noPulls is an engine that records a pull and does not make it.
type noPulls struct {
	client.ImageAPIClient
	asked []string
}

func (n *noPulls) ImagePull(_ context.Context, ref string, _ client.ImagePullOptions) (client.ImagePullResponse, error) {
	n.asked = append(n.asked, ref)
	return nil, io.EOF
}

func TestWhatIsNeverPulled(t *testing.T) {
	r := newRig(t, modePull)
	docker := &noPulls{ImageAPIClient: r.docker}
	r.docker = docker
	for _, ref := range []string{"localhost/" + r.program, Repository + "/etcd:" + r.program, "sha256:" + strings.Repeat("0", 64)} {
		_, err := r.Resolve(t.Context(), ref)
		require.ErrorContains(t, err, "never pulled")
	}
	r.mode = modeBuild
	_, err := r.Resolve(t.Context(), r.host+"/app:v1")
	require.ErrorContains(t, err, envMode+"=build forbids a pull")
	assert.Empty(t, docker.asked)
}

func TestOfficialImagesArePreferred(t *testing.T) {
	r := newRig(t, modeAuto)
	ref, _ := r.push("app:v1", r.arch)
	own := r.ownRecipe()
	got, err := r.officialOrBuilt(t.Context(), []string{ref}, []recipe{own})
	require.NoError(t, err)
	assert.Equal(t, []string{ref}, got)

	r.mode = modeBuild
	got, err = r.officialOrBuilt(t.Context(), []string{ref}, []recipe{own})
	require.NoError(t, err)
	assert.Equal(t, []string{own.ref()}, got)
}

func TestFailedPullStartsALongBuildOnlyIfAsked(t *testing.T) {
	// It takes connections, in its backlog, and never reads from them.
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	for _, cause := range []string{"its pull failed", errSilent.Error()} {
		r := newRig(t, modePull)
		refs, recipes := []string{r.host + "/absent:v1"}, []recipe{r.ownRecipe()}
		if cause == errSilent.Error() {
			refs[0], r.patience = silent.Addr().String()+"/absent:v1", 100*time.Millisecond
		}
		for _, r.mode = range []mode{modePull, modeAuto} {
			_, err := r.officialOrBuilt(t.Context(), refs, recipes)
			require.ErrorContains(t, err, cause)
			require.ErrorContains(t, err, envMode+"=pull-or-build to compile")
			require.NotContains(t, r.log.String(), "compiling")
		}

		r.mode = modePullOrBuild
		got, err := r.officialOrBuilt(t.Context(), refs, recipes)
		require.NoError(t, err)
		assert.Equal(t, []string{recipes[0].ref()}, got)
		assert.Contains(t, r.log.String(), cause)
		assert.Contains(t, r.log.String(), "from source")

		r.log.Reset()
		r.mode = modeAuto
		_, err = r.officialOrBuilt(t.Context(), refs, recipes)
		require.NoError(t, err)
		assert.Empty(t, r.log.String(), "a second run neither pulls nor builds")

		_, err = r.docker.ImageRemove(t.Context(), got[0], client.ImageRemoveOptions{})
		require.NoError(t, err)
		_, err = r.officialOrBuilt(t.Context(), refs, recipes)
		require.NoError(t, err, "what is compiled already is put together unasked")
	}
}

func TestNodeIsPinnedOrChosen(t *testing.T) {
	r := newRig(t, modePull)
	_, r.upstream.node = r.push("node:pinned", r.arch)
	older, _ := r.push("node:v1.35.1", r.arch)
	custom, _ := r.push("custom:v1", r.arch)
	expect := func(ref string) {
		t.Helper()
		node, err := r.Node(t.Context())
		require.NoError(t, err)
		assert.Equal(t, Node{Ref: ref}, node)
	}
	expect(r.upstream.node)
	r.version = "v1.35.1"
	expect(older)
	r.nodeImage = custom
	expect(custom)

	r.mode, r.nodeImage = modeAuto, r.host+"/absent:v1"
	_, err := r.Node(t.Context())
	require.ErrorContains(t, err, envNodeImage+": image "+r.nodeImage)
}

func TestControlPlaneHasTheChosenVersionOrFails(t *testing.T) {
	r := newRig(t, modeAuto)
	r.version = "v1.35.1"
	_, err := r.ControlPlane(t.Context())
	require.ErrorContains(t, err, "only "+kubernetesVersion+" can be built")

	etcd, _ := r.push("etcd:"+etcdTag, r.arch)
	apiServer, _ := r.push("kube-apiserver:v1.35.1", r.arch)
	plane, err := r.ControlPlane(t.Context())
	require.NoError(t, err)
	assert.Equal(t, ControlPlane{
		Etcd:      Component{etcd, "/usr/local/bin/etcd"},
		APIServer: Component{apiServer, "/usr/local/bin/kube-apiserver"},
		Version:   "v1.35.1",
	}, plane)
}

func BenchmarkResolvePresent(b *testing.B) {
	r := newRig(b, modeBuild)
	_, err := r.build(b.Context(), r.ownRecipe())
	require.NoError(b, err)
	for b.Loop() {
		_, err := r.Resolve(b.Context(), Repository+"/"+r.program)
		require.NoError(b, err)
	}
}
