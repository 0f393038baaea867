package render_test

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"profwrap/internal/testtools"
	"profwrap/report/render"
)

//go:embed testdata/spy.js
var spyJS string

// chromium is one browser for all tests, started by the first that needs it.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func browser(t testing.TB) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		testtools.Skip(t, "chromium is not on PATH: install it to test the page")
	}
	chromium.once.Do(func() {
		allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(path), chromedp.DisableGPU,
			chromedp.Flag("no-sandbox", os.Geteuid() == 0),
			chromedp.Flag("disable-background-networking", true),
			chromedp.Flag("disable-component-update", true),
			chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		)...)
		ctx, cancel := chromedp.NewContext(allocator)
		chromium.ctx, chromium.err = ctx, chromedp.Do(ctx)
		chromium.stop = func() {
			_ = chromedp.Cancel(ctx) // Killed below if it will not close.
			cancel()
			release()
		}
	})
	must(t, chromium.err)
	return chromium.ctx
}

type tab struct {
	t   testing.TB
	ctx context.Context

	mutex sync.Mutex
	// noise is every error, and every request but the one for the page itself. A test must end with none.
	noise []string
}

func newTab(t testing.TB) *tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(browser(t))
	ctx, expire := context.WithTimeout(ctx, 5*time.Minute)
	b := &tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		equal(t, "errors and requests", b.takeNoise(), nil)
		cancel()
		expire()
	})
	must(t, chromedp.Listen(ctx, b.hear))
	b.do(chromedp.EmulateViewport(1200, 700))
	b.prefer("light")
	return b
}

func (b *tab) hear(event any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "file:") || e.Request.URL != e.DocumentURL {
			b.noise = append(b.noise, "request: "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		b.noise = append(b.noise, "exception: "+e.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded: // What the page's security policy blocks shows here, not as a request.
		if e.Entry.Level == "error" {
			b.noise = append(b.noise, "error: "+e.Entry.Text)
		}
	}
}

func (b *tab) takeNoise() (noise []string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	noise, b.noise = b.noise, nil
	return noise
}

// open shows the graph's page in a new tab.
func open(t testing.TB, g render.Graph) *tab {
	t.Helper()
	b := newTab(t)
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: spyJS})
	must(t, err)
	b.load(saved(t, "page.html", written(t, "html", g)))
	return b
}

// saved writes a file and returns its URL.
func saved(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, content, 0o600))
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func (b *tab) load(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address), chromedp.WaitReady(chromedp.CSS("body.ready")))
}

// do acts, and waits until the result is painted.
func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
	evaluate[chromedp.Void](b, `new Promise((done) => requestAnimationFrame(() => setTimeout(done)))`)
}

func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

func (b *tab) await(condition string) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.Poll[bool](condition))
	must(b.t, err)
}

func (b *tab) prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	must(b.t, err)
	b.do()
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// choose picks from a list by typing the start of an option.
func (b *tab) choose(selector, option string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(option), chromedp.Blur(chromedp.CSS(selector)))
}

func (b *tab) search(query string) {
	b.t.Helper()
	// KeyEvent would type the slash too: it sends a key's text even if the page has used the key.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	must(b.t, err)
	b.press(query)
}

// says checks an element's text, which is empty if it is not on show.
func (b *tab) says(selector, want string) {
	b.t.Helper()
	script := fmt.Sprintf(`((e) => e.checkVisibility() ? e.textContent : "")(document.querySelector(%q))`, selector)
	equal(b.t, selector, evaluate[string](b, script), want)
}

// rectangle is something painted. X and Y are in the window, and From and Share are percentages of the canvas's width.
type rectangle struct {
	X     float64 `json:"x"`
	Y     float64 `json:"y"`
	From  float64 `json:"from"`
	Share float64 `json:"share"`
	Row   int     `json:"row"`
	Fill  string  `json:"fill"`
	Label string  `json:"label"`
}

func (b *tab) painted() []rectangle {
	b.t.Helper()
	return evaluate[[]rectangle](b, `{
		const c = document.querySelector("canvas").getBoundingClientRect(), top = document.querySelector("main").scrollTop;
		painted.map(({x, y, width, fill, label}) => ({x: c.x + x + width / 2, y: c.y + y + 8, row: Math.round((y + top) / 18),
			from: 100 * x / c.width, share: 100 * width / c.width, fill, label}));
	}`)
}

// shows checks the labelled frames: a string for each row, of "label from-to" in percent.
func (b *tab) shows(want ...string) {
	b.t.Helper()
	var rows []string
	row := -1
	for _, r := range b.painted() {
		text := fmt.Sprintf("%s %.0f-%.0f", r.Label, r.From, math.Round(r.From+r.Share))
		switch {
		case r.Label == "":
		case r.Row == row:
			rows[len(rows)-1] += ", " + text
		default:
			rows, row = append(rows, text), r.Row
		}
	}
	equal(b.t, "the graph", rows, want)
}

// frame is the first one painted with this label.
func (b *tab) frame(label string) rectangle {
	b.t.Helper()
	all := b.painted()
	i := slices.IndexFunc(all, func(r rectangle) bool { return r.Label == label })
	if i < 0 {
		b.t.Fatalf("no frame reads %q", label)
	}
	return all[i]
}

func (b *tab) clickFrame(label string) {
	b.t.Helper()
	r := b.frame(label)
	b.do(chromedp.MouseClickXY(r.X, r.Y))
}

func (b *tab) hover(label string) {
	b.t.Helper()
	r := b.frame(label)
	b.do(chromedp.MouseEvent("mouseMoved", r.X, r.Y))
}

func (b *tab) highlighted() []rectangle {
	b.t.Helper()
	return slices.DeleteFunc(b.painted(), func(r rectangle) bool { return r.Fill != "#ee8cf8" })
}
