package mcpapp

import (
	"fmt"
	"math"
	"slices"

	"github.com/mazznoer/csscolorparser"
)

// The least contrast that WCAG AA allows.
const (
	textContrast    = 4.5
	graphicContrast = 3
)

type color = csscolorparser.Color

var (
	white, black  = gray(0xff), gray(0)
	defaultAccent = color{R: .26, G: .33, B: .85, A: 1}
)

// statuses are the MCP Apps status colours: the tokens that may supply each,
// and the colour to start from when none does.
var statuses = []struct {
	names    []string
	fallback color
}{
	{[]string{"danger", "error"}, color{R: .78, G: .16, B: .16, A: 1}},
	{[]string{"warning"}, color{R: .70, G: .42, B: 0, A: 1}},
	{[]string{"success"}, color{R: .09, G: .50, B: .24, A: 1}},
	{[]string{"info"}, color{R: .11, G: .37, B: .80, A: 1}},
}

// A palette is the colours of one mode, light or dark.
type palette struct {
	*design
	mode     string
	native   bool    // the design's top-level colours were chosen for this mode
	ink      color   // black or white, whichever reads in this mode
	surfaces []color // everything that text may lie on
	names    []string
	colors   []color
}

// writeColors declares each colour for both modes. Top-level colours serve the
// mode that their background suits; the other mode is derived from the accent,
// unless a colors.light or colors.dark group supplies it.
func (d *design) writeColors(css *declarations) {
	background := d.background("colors.")
	text := d.first("colors.", textNames...)
	isDark := false
	if background != nil {
		isDark = inkOn(background.color(white)) == white
	} else if text != nil {
		isDark = inkOn(text.color(black)) == black
	}
	light := &palette{design: d, mode: "light", native: !isDark, ink: black}
	dark := &palette{design: d, mode: "dark", native: isDark, ink: white}
	// Both modes must declare the same names, so either's tokens decide.
	has := func(names ...string) bool { return light.hue(names...) != nil || dark.hue(names...) != nil }
	full := has(slices.Concat(textNames, backgroundNames)...) ||
		background != nil || d.background("colors.light.") != nil || d.background("colors.dark.") != nil
	for _, p := range []*palette{light, dark} {
		p.fill(full, has)
	}
	for i, name := range light.names {
		css.set(name, "light-dark("+light.colors[i].HexString()+","+dark.colors[i].HexString()+")")
	}
}

var (
	accentNames     = []string{"accent", "primary", "brand"}
	backgroundNames = []string{"background", "surface", "canvas"}
	textNames       = []string{"text", "text-primary", "on-background", "on-surface", "foreground", "ink"}
)

// background also accepts "neutral", which many designs use for the page and
// others for a middle grey.
func (d *design) background(prefix string) *token {
	if t := d.first(prefix, backgroundNames...); t != nil {
		return t
	}
	t := d.first(prefix, "neutral")
	if t != nil && min(contrast(t.color(white), white), contrast(t.color(white), black)) < 1.5 {
		return t
	}
	return nil
}

// own returns a token that was chosen for this mode.
func (p *palette) own(names ...string) *token {
	t := p.first("colors."+p.mode+".", names...)
	if t == nil && p.native {
		return p.first("colors.", names...)
	}
	return t
}

// hue returns a token whose colour can be adapted to this mode.
func (p *palette) hue(names ...string) *token {
	for _, prefix := range []string{"colors." + p.mode + ".", "colors.", "colors.light.", "colors.dark."} {
		if t := p.first(prefix, names...); t != nil {
			return t
		}
	}
	return nil
}

func (p *palette) set(name string, c color) {
	p.names, p.colors = append(p.names, name), append(p.colors, c)
}

// fill sets the accent and status colours that the design has, and with full
// every surface, text and border too: half of a palette would be unreadable.
func (p *palette) fill(full bool, has func(...string) bool) {
	// These enclose the surfaces of the default look.
	p.surfaces = []color{white, gray(0xee)}
	if p.ink == white {
		p.surfaces = []color{gray(0x11), gray(0x2c)}
	}
	if full {
		p.fillNeutrals()
	}
	page := p.surfaces[0]
	if full || has(accentNames...) {
		accent := p.accent()
		onAccent := p.own("on-accent", "on-primary").colorOr(inkOn(accent), accent)
		p.set("aw-accent", accent)
		p.set("aw-on-accent", readable(onAccent, inkOn(accent), textContrast, accent))
		p.set("color-ring-primary", accent)
	}
	for _, status := range statuses {
		if !full && !has(status.names...) {
			continue
		}
		t := p.hue(status.names...)
		tint := p.surface(mix(page, t.colorOr(status.fallback, page), .12))
		text := p.text(t, status.fallback, append(slices.Clone(p.surfaces), tint)...)
		p.set("color-background-"+status.names[0], tint)
		p.set("color-text-"+status.names[0], text)
		p.set("color-border-"+status.names[0], mix(tint, text, .5))
	}
}

func (p *palette) fillNeutrals() {
	background := p.background("colors." + p.mode + ".")
	if background == nil && p.native {
		background = p.background("colors.")
	}
	page := p.surfaces[0]
	if p.ink == white {
		page = mix(page, p.hue(accentNames...).colorOr(page, page), .08)
	}
	page = background.colorOr(page, page)
	p.ink, p.surfaces = inkOn(page), []color{page}

	raised := p.own("background-secondary", "surface-container-low", "surface-container", "surface")
	if raised == background {
		raised = nil
	}
	sunken := p.own("background-tertiary", "surface-container-high", "surface-variant")
	p.surfaces = append(p.surfaces,
		p.surface(raised.colorOr(mix(page, p.ink, .04), page)),
		p.surface(sunken.colorOr(mix(page, p.ink, .08), page)))
	text := p.text(p.own(textNames...), mix(p.ink, page, .1), p.surfaces...)
	muted := p.text(p.own("text-secondary", "on-surface-variant", "text-muted"), mix(text, page, .28), p.surfaces...)
	border := p.own("border", "outline-variant", "divider", "outline").colorOr(mix(page, text, .16), page)

	for i, level := range []string{"primary", "secondary", "tertiary"} {
		p.set("color-background-"+level, p.surfaces[i])
	}
	p.set("color-text-primary", text)
	p.set("color-text-secondary", muted)
	p.set("color-text-tertiary", readable(mix(muted, page, .15), p.ink, textContrast, p.surfaces...))
	p.set("color-background-inverse", text)
	p.set("color-text-inverse", page)
	p.set("color-border-primary", border)
	p.set("color-border-secondary", mix(border, page, .25))
	p.set("color-border-tertiary", mix(border, page, .5))
}

// surface returns c if text can be made readable on it, and else the page.
func (p *palette) surface(c color) color {
	page := p.surfaces[0]
	if contrast(p.ink, c) < max(textContrast, min(2*textContrast, contrast(p.ink, page))) {
		return page
	}
	return c
}

// accent fills buttons and charts. A brand's colour is held only to the
// contrast of a graphic, so that it seldom has to change.
func (p *palette) accent() color {
	if t := p.own(accentNames...); t != nil {
		return p.legible(t, color{}, graphicContrast, p.surfaces[0])
	}
	return p.text(p.hue(accentNames...), defaultAccent, p.surfaces...)
}

func (p *palette) text(t *token, fallback color, surfaces ...color) color {
	return p.legible(t, fallback, textContrast, surfaces...)
}

// legible returns the token's colour, moved until it stands out enough.
func (p *palette) legible(t *token, fallback color, least float64, surfaces ...color) color {
	want := t.colorOr(fallback, surfaces[0])
	got := readable(want, p.ink, least, surfaces...)
	if got != want && t != nil && p.own(t.name()) == t {
		p.warn(t, "contrast", fmt.Sprintf("%s is too faint in %s mode, so views use %s",
			want.HexString(), p.mode, got.HexString()), "")
	}
	return got
}

// color returns a colour token as it looks over an opaque colour.
func (t *token) color(over color) color {
	c, _ := csscolorparser.Parse(t.value) // writeTokens left only valid colours
	return mix(over, c, c.A)
}

func (t *token) colorOr(fallback, over color) color {
	if t == nil {
		return mix(fallback, fallback, 0)
	}
	return t.color(over)
}

// readable moves c towards ink until it has enough contrast on every surface.
func readable(c, ink color, least float64, surfaces ...color) color {
	const steps = 50
	for step := range steps {
		candidate := mix(c, ink, float64(step)/steps)
		if !slices.ContainsFunc(surfaces, func(s color) bool { return contrast(candidate, s) < least }) {
			return candidate
		}
	}
	return ink
}

// inkOn returns black or white. The better one always reaches textContrast.
func inkOn(surface color) color {
	if contrast(white, surface) > contrast(black, surface) {
		return white
	}
	return black
}

func contrast(a, b color) float64 {
	la, lb := luminance(a)+.05, luminance(b)+.05
	return max(la, lb) / min(la, lb)
}

func luminance(c color) float64 {
	linear := c.LinearRgb()
	return .2126*linear[0] + .7152*linear[1] + .0722*linear[2]
}

// mix rounds to eight bits, so contrast is judged on what the browser gets.
func mix(a, b color, share float64) color {
	channel := func(a, b float64) float64 { return math.Round((a+(b-a)*share)*255) / 255 }
	return color{R: channel(a.R, b.R), G: channel(a.G, b.G), B: channel(a.B, b.B), A: 1}
}

func gray(level float64) color { return color{R: level / 255, G: level / 255, B: level / 255, A: 1} }
