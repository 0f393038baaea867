package render_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"profwrap/report/render"
	"profwrap/report/stacks"
)

func TestPageWith100000StacksAnd1000Sources(t *testing.T) {
	b := open(t, render.Graph{Profile: large(100_000, 1000, 6)})
	b.says("#summary", "cpu · 100,000 samples")
	b.shows("all 0-100", "stage0 0-25, stage1 25-50, stage2 50-75, stage3 75-100")

	// No leaf is wide enough to draw, so the strips below the stages show the matches.
	b.search("/leaf0[0-2]/")
	b.says("#matched", "30.00% matched")
	var share float64
	for _, r := range b.highlighted() {
		share += r.Share
	}
	equal(t, "highlighted share", math.Round(share), 30)
	b.press(kb.Escape)
	b.search("leaf099999" + kb.Enter)
	b.says("#status", "leaf099999 · Total: 1 sample (<0.01%) · Self: 1 sample (<0.01%)")
	equal(t, "the leaf's row", b.frame("leaf099999").Row, 6)

	b.press("r")
	b.hover("")
	b.says("#tip", "100,000 frames too narrow to draw\n100,000 samples. Zoom or search to see more.")
	b.press("n")
	equal(t, "the reversed stack's end", b.frame("stage3").Row, 6)

	b.press("r")
	b.choose("#source", kb.End)
	b.says("#summary", "cpu · 100 samples")
	b.says("#matched", "1.00% matched")
	equal(t, "exec-999's only stage", math.Round(b.frame("stage3").Share), 100)
}

// 20,000 rows are far taller than a canvas may be, and deeper than a script may recurse.
func TestPageWithADeepStack(t *testing.T) {
	frames := make([]string, 20_000)
	for i := range frames {
		frames[i] = fmt.Sprintf("f%d", i+1)
	}
	p := stacks.New(stacks.CPU)
	p.Add(p.Source("deep"), frames, 1)
	b := open(t, render.Graph{Profile: p})
	b.do(chromedp.MouseEvent("mouseWheel", 600, 400, func(p *input.DispatchMouseEventParams) {
		p.DeltaX, p.DeltaY = 1, 200*18 // A zero would not be sent, and both are required.
	}))
	b.await(`painted[0].label === "f200"`)
	b.clickFrame("f210")
	b.says("#status", "f210 · Total: 1 sample (100.00%) · Self: 0 samples (0.00%)")
	b.search("f20000" + kb.Enter)
	equal(t, "the last row", b.frame("f20000").Row, 20_000)
	b.press("r")
	equal(t, "the first reversed row", b.frame("f20000").Row, 1)
}

// The reversed view is built in the browser, a box at a time. It must equal the forward view of reversed stacks.
func TestReversedViewEqualsReversedStacks(t *testing.T) {
	forward, backward := stacks.New(stacks.CPU), stacks.New(stacks.CPU)
	for n := 1; n < 600; n++ {
		var frames []string
		for rest := n * n; rest > 0; rest /= 3 {
			frames = append(frames, []string{"a", "b", "c"}[rest%3])
		}
		forward.Add(forward.Source("s"), frames, int64(n%7))
		slices.Reverse(frames)
		backward.Add(backward.Source("s"), frames, int64(n%7))
	}
	want := open(t, render.Graph{Profile: backward}).painted()
	b := open(t, render.Graph{Profile: forward})
	b.press("r")
	if got := b.painted(); len(want) < 1000 || !slices.Equal(got, want) {
		t.Errorf("the %d rectangles differ from the %d of reversed stacks", len(got), len(want))
	}
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func BenchmarkWrite(b *testing.B) {
	g := render.Graph{Profile: large(100_000, 1000, 200)}
	for _, format := range render.Formats() {
		b.Run(format, func(b *testing.B) {
			b.ReportAllocs()
			var size counter
			for b.Loop() {
				size = 0
				must(b, render.Write(&size, format, g))
			}
			b.ReportMetric(float64(size)/1e6, "MB/file")
		})
	}
}

// BenchmarkPage times each action from sending it to the browser until the next frame is painted.
func BenchmarkPage(b *testing.B) {
	p := large(100_000, 1000, 200)
	address := saved(b, "page.html", written(b, "html", render.Graph{Profile: p}))
	for _, c := range []struct {
		name      string
		act, undo string
	}{
		{"zoom", kb.ArrowDown + kb.Enter, kb.Escape},
		{"reverse", "r", "r"},
	} {
		b.Run(c.name, func(b *testing.B) {
			page := newTab(b)
			page.load(address)
			for b.Loop() {
				page.press(c.act)
				b.StopTimer()
				page.press(c.undo)
				b.StartTimer()
			}
		})
	}
	b.Run("search", func(b *testing.B) {
		page := newTab(b)
		page.load(address)
		page.search("method")
		for i := 0; b.Loop(); i++ {
			page.press([]string{"7", kb.Backspace}[i%2])
		}
	})
	b.Run("source", func(b *testing.B) {
		page := newTab(b)
		page.load(address)
		page.do(chromedp.Focus(chromedp.CSS("#source")))
		for i := 0; b.Loop(); i++ {
			page.press([]string{kb.End, kb.Home}[i%2])
		}
	})
	b.Run("open", func(b *testing.B) {
		page := newTab(b)
		for b.Loop() {
			page.load(address)
		}
	})
}
