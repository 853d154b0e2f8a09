package report

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/internal/judge"
)

// A tab is a page in headless Chromium, which can resolve no host name.
type tab struct {
	testing.TB
	ctx context.Context
}

func startBrowser(t testing.TB) context.Context {
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox, chromedp.DisableGPU, chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)), "install Chromium, or give -short")
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `
		window.complaints = [];
		addEventListener("error", (e) => complaints.push(e.message));
		addEventListener("securitypolicyviolation", (e) => complaints.push(e.violatedDirective));`})
	require.NoError(t, err)
	return ctx
}

// open loads a page, and at the end of the test checks that it raised no error.
func open(t testing.TB, ctx context.Context, html []byte) tab {
	path := filepath.Join(t.TempDir(), pageFile)
	require.NoError(t, os.WriteFile(path, html, 0o600))
	b := tab{t, ctx}
	b.do(chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String()))
	t.Cleanup(func() { assert.Empty(t, b.text("complaints.join()")) })
	return b
}

func openRun(t testing.TB, ctx context.Context, r *judge.Result, h *history.History) tab {
	var html bytes.Buffer
	require.NoError(t, Page(&html, r, h))
	return open(t, ctx, html.Bytes())
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, actions...))
}

// value evaluates an expression once what is pending has been drawn.
func value[T any](b tab, expression string) T {
	b.Helper()
	drawn := "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))).then(() => " + expression + ")"
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](drawn, chromedp.EvalAwaitPromise))
	require.NoError(b, err, expression)
	return v
}

func (b tab) text(expression string) string { return value[string](b, expression) }
func (b tab) span() float64                 { return value[float64](b, "timeline.to - timeline.from") }
func (b tab) press(keys string)             { b.do(chromedp.KeyEvent(keys)) }
func (b tab) selected() string              { return b.content("#details .said") }

func (b tab) content(selector string) string {
	return b.text(fmt.Sprintf("document.querySelector(%q).innerText", selector))
}

// pointOf returns where in the window an event is drawn.
func (b tab) pointOf(text string) (x, y float64) {
	p := value[[2]float64](b, fmt.Sprintf(`{
		const i = run.events.findIndex((e) => e[TEXT] === %q), box = timeline.canvas.getBoundingClientRect();
		return [box.x + timeline.x(run.at(i)), box.y + run.lane(i).middle - timeline.box.scrollTop];
	}`, text))
	return p[0], p[1]
}

// colourAt returns the canvas's red, green and blue at a point of the window.
func (b tab) colourAt(x, y float64) [3]int {
	return value[[3]int](b, fmt.Sprintf(`{
		const box = timeline.canvas.getBoundingClientRect();
		return [...timeline.canvas.getContext("2d").getImageData(%f - box.x, %f - box.y, 1, 1).data.slice(0, 3)];
	}`, x, y))
}

func (b tab) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	require.NoError(b, err)
}

// The driver types a key's character even if the page prevents that.
const toFilter = "/" + kb.Backspace

const firstRead, secondRead = "get edge-1: version 9223372036854775809", "get edge-1: version 10"

func (b tab) assertViolationInView() {
	for _, read := range []string{firstRead, secondRead} {
		x, y := b.pointOf(read)
		assert.True(b, x > 170 && x < 1280 && y > 0 && y < 800, "%s is at %v, %v", read, x, y)
		assert.Equal(b, [3]int{0xc4, 0x23, 0x2f}, b.colourAt(x-5, y), "the mark of %s", read)
	}
	assert.Equal(b, secondRead, b.selected())
	assert.Contains(b, b.content(`#list [aria-selected="true"]`), secondRead)
}

func TestInBrowser(t *testing.T) {
	ctx := startBrowser(t)
	openIncident := func(t *testing.T, logs int) tab {
		r, h := incident(logs)
		tab{t, ctx}.prefer("light")
		return openRun(t, ctx, r, h)
	}

	t.Run("opens on the violation", func(t *testing.T) {
		b := openIncident(t, 40)
		b.assertViolationInView()
		for _, want := range []string{"This run violated fresh.", "edge-1 went back in time", "get after the restart", "aftershock run lost.yaml --defect swallow"} {
			assert.Contains(t, b.content("header"), want)
		}
		assert.Equal(t, "run run, cache node, uplink link, kubelet observer", b.text(`timeline.order.map((l) => l.name + " " + l.role).join(", ")`))
		assert.Equal(t, "partition; crash, never fired", b.text(`run.bands.map((b) => b.label).join("; ")`))
		x, y := b.pointOf("partition bit")
		assert.NotEqual(t, [3]int{255, 255, 255}, b.colourAt(x+8, y+12), "the partition's band")
	})

	t.Run("a click shows details and the logs around", func(t *testing.T) {
		b := openIncident(t, 40)
		b.do(chromedp.MouseClickXY(b.pointOf(firstRead)))
		assert.Equal(t, firstRead, b.selected())
		details := b.content("#details")
		for _, want := range []string{"during step 1: partition", "partition on uplink", "version\n9223372036854775809", "line 19", "restarting", "line 20"} {
			assert.Contains(t, details, want)
		}
		assert.NotContains(t, details, "line 39")
		b.do(chromedp.Click("li:last-child .proof"))
		assert.Equal(t, secondRead, b.selected())
	})

	t.Run("keyboard", func(t *testing.T) {
		b := openIncident(t, 40)
		for _, step := range [][2]string{{kb.ArrowLeft, firstRead}, {kb.ArrowUp, "partition bit"}, {"j", "crash armed"}, {kb.End, "the run ended"}, {"v", secondRead}, {"v", firstRead}} {
			b.press(step[0])
			assert.Equal(t, step[1], b.selected())
		}
		opening := b.span()
		b.press("++")
		assert.InDelta(t, opening/4, b.span(), 1e-9)
		b.press("0")
		assert.InDelta(t, 2.6, b.span(), 1e-9)
		b.press(toFilter + "lane:cache line -1")
		assert.Equal(t, "27 of 52", b.content("#shown"))
		b.press(kb.Enter + kb.ArrowDown)
		assert.Equal(t, "line 22", b.selected())
	})

	t.Run("the scenario's steps", func(t *testing.T) {
		b := openIncident(t, 40)
		assert.Equal(t, "1. partition {link: uplink}", b.content(`#steps [aria-current="true"]`))
		b.do(chromedp.Click("#steps button:first-child"))
		b.press(kb.ArrowDown)
		assert.Equal(t, "scenario", b.selected())
	})

	t.Run("a drag pans", func(t *testing.T) {
		b := openIncident(t, 40)
		b.do(chromedp.Click("#zoom-in"))
		x, y := b.pointOf(firstRead)
		b.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft),
			chromedp.MouseEvent(chromedp.MouseMoved, x+100, y, chromedp.ButtonLeft),
			chromedp.MouseEvent(chromedp.MouseReleased, x+100, y, chromedp.ButtonLeft))
		moved, _ := b.pointOf(firstRead)
		assert.InDelta(t, x+100, moved, 1)
		assert.Equal(t, secondRead, b.selected())
	})

	t.Run("a kind can be hidden", func(t *testing.T) {
		b := openIncident(t, 40)
		b.do(chromedp.Click(`#kinds [title="log: 41"]`))
		assert.Equal(t, "11 of 52", b.content("#shown"))
		assert.NotContains(t, b.content("#list"), "restarting")
	})

	t.Run("light and dark", func(t *testing.T) {
		b := openIncident(t, 40)
		x, y := b.pointOf(firstRead)
		light := b.colourAt(x-5, y)
		b.prefer("dark")
		assert.Equal(t, "rgb(15, 18, 23)", b.text("getComputedStyle(document.body).backgroundColor"))
		assert.NotEqual(t, light, b.colourAt(x-5, y))
		b.do(chromedp.Click("#theme"))
		assert.Equal(t, light, b.colourAt(x-5, y))
	})

	t.Run("100,000 events", func(t *testing.T) {
		b := openIncident(t, 100_000)
		b.assertViolationInView()
		b.press("0" + toFilter + "line 99999" + kb.Enter)
		assert.Equal(t, "1 of 100,012", b.content("#shown"))
		assert.Equal(t, "line 99999", b.selected())
		assert.Less(t, value[int](b, `document.querySelectorAll("*").length`), 500)
	})

	t.Run("an empty history", func(t *testing.T) {
		b := openRun(t, ctx, &judge.Result{Verdict: judge.Inconclusive, Cause: "the history was cut short"}, &history.History{})
		b.press("vjk+0" + kb.ArrowDown + kb.ArrowRight + kb.End)
		assert.Equal(t, "This run is inconclusive: the history was cut short.", b.content("#verdict"))
	})

	const shown = `</script></pre><img src=x onerror="window.hacked=1">`
	t.Run("hostile text on the page", func(t *testing.T) {
		r, h := hostileRun()
		b := openRun(t, ctx, r, h)
		b.press("j")
		for _, selector := range []string{"h1", "#verdict", ".proof", ".cause", "#again", "#kinds", "#list", "#details pre"} {
			assert.Contains(t, b.content(selector), shown, selector)
		}
		assert.NotContains(t, b.content("header")+b.content("#list"), "\x1b")
		assert.False(t, value[bool](b, `Boolean(window.hacked || document.querySelector("img, a"))`))
	})

	t.Run("hostile text on the index", func(t *testing.T) {
		r, _ := hostileRun()
		var html bytes.Buffer
		require.NoError(t, Index(&html, []*judge.Result{r}, nil, "."))
		b := open(t, ctx, html.Bytes())
		assert.Contains(t, b.content("a"), shown)
		assert.Regexp(t, `^file:///.*/javascript:alert.*/a%20b%23%3F/report.html$`, b.text(`document.querySelector("a").href`))
		assert.False(t, value[bool](b, `Boolean(window.hacked || document.querySelector("img"))`))
	})
}

func BenchmarkOpening(b *testing.B) {
	ctx := startBrowser(b)
	for _, events := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			r, h := incident(events)
			var html bytes.Buffer
			require.NoError(b, Page(&html, r, h))
			for b.Loop() {
				require.Equal(b, secondRead, open(b, ctx, html.Bytes()).selected())
			}
		})
	}
}
