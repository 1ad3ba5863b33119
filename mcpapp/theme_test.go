package mcpapp

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/mazznoer/csscolorparser"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func themeOf(t *testing.T, tokens string) (vars map[string]string, rules []string) {
	t.Helper()
	theme, err := CompileTheme([]byte("---\n" + tokens + "\n---\n# Notes: {not yaml\n"))
	require.NoError(t, err)
	vars = map[string]string{}
	for declaration := range strings.SplitSeq(strings.TrimPrefix(theme.CSS(), ":root{"), ";") {
		if name, value, ok := strings.Cut(declaration, ":"); ok {
			vars[name] = value
		}
	}
	for _, f := range theme.Findings() {
		rules = append(rules, fmt.Sprintf("%d %s", f.Line, f.Rule))
	}
	return vars, rules
}

func TestThemeMapsTokens(t *testing.T) {
	vars, rules := themeOf(t, `colors:
  brand: {teal: &teal "rgb(11 107 115)"}
  primary: {colors.brand.teal}
  onPrimary: white
  link: *teal
  neutral: "#F7F5F2"
  dark: {background: "#101820"}
typography:
  h1: {fontFamily: Public Sans, fontSize: 3rem, fontWeight: "600"}
  body-md: {fontFamily: "'Source Sans 3', sans-serif", fontSize: 15px, lineHeight: 1.6, fontFeature: '"tnum"'}
  code: {fontFamily: [JetBrains Mono, monospace]}
rounded: {DEFAULT: 6, lg: "{rounded.DEFAULT}"}
spacing: {gutter: 24}
components:
  button: {typography: "{typography.h1}", textColor: "{colors.on-primary}", padding: 8px 12px}
motion: {fast: 100ms}`)
	assert.Empty(t, rules)
	assert.Subset(t, vars, map[string]string{
		"--color-background-primary":            "light-dark(#f7f5f2,#101820)",
		"--design-colors-link":                  "#0b6b73",
		"--design-colors-on-primary":            "#ffffff",
		"--font-sans":                           `"Source Sans 3",sans-serif,system-ui,sans-serif`,
		"--font-mono":                           `"JetBrains Mono",monospace,ui-monospace,monospace`,
		"--font-heading-2xl-size":               "3rem",
		"--font-text-md-line-height":            "1.6",
		"--border-radius-lg":                    "6px",
		"--design-spacing-gutter":               "24px",
		"--design-components-button-text-color": "#ffffff",
		"--design-components-button-padding":    "8px 12px",
	})
	assert.Contains(t, vars["--aw-accent"], "light-dark(#0b6b73,")
}

func TestThemeFallsBackAndSaysWhy(t *testing.T) {
	vars, rules := themeOf(t, `colors:
  primary: #0b6b73
  a: "{colors.b}"
  b: "{colors.a}"
  c: "{colors.missing}"
  d: "{colors}"
  e: "red;} body{display:none"
typography:
  body: {fontFamily: 'x"</style><script>', fontSize: "url(https://example.com)"}
rounded:
  md: 1px
  md: 2px`)
	assert.Equal(t, map[string]string{"--design-rounded-md": "2px", "--border-radius-md": "2px"}, vars)
	assert.Equal(t, []string{
		"3 token-value", "4 token-reference", "5 token-reference", "6 token-reference", "7 token-reference",
		"8 token-value", "10 token-value", "10 token-value", "13 token-repeated",
	}, rules)
}

func TestThemeReadsFilesAsSaved(t *testing.T) {
	const clean = "---\ncolors:\n  primary: teal\n---\n"
	want, err := CompileTheme([]byte(clean))
	require.NoError(t, err)
	for _, file := range []string{
		"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		"\n\n" + clean, strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", "  \n\n"), strings.ToUpper(clean), "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
	} {
		got, err := CompileTheme([]byte(file))
		require.NoError(t, err, "%q", file)
		assert.Equal(t, want, got, "%q", file)
	}
	for _, file := range []string{"", "# Design\n", "---\n---\n", "---\nname: Plain\n---\n"} {
		got, err := CompileTheme([]byte(file))
		require.NoError(t, err)
		assert.Empty(t, got.CSS())
		assert.Len(t, got.Findings(), 1, "%q", file)
	}
}

func TestThemeRefusesWhatItCannotRead(t *testing.T) {
	var aliases strings.Builder
	aliases.WriteString("---\ncolors:\n  a0: &a0 {x: red}\n")
	for i := 1; i < 9; i++ {
		fmt.Fprintf(&aliases, "  a%d: &a%[1]d {a: *a%d, b: *a%[2]d, c: *a%[2]d, d: *a%[2]d, e: *a%[2]d}\n", i, i-1)
	}
	for want, file := range map[string]string{
		"no closing":    "---\ncolors: {}\n",
		"line 3":        "---\ncolors:\n\tprimary: red\n---\n",
		"not a mapping": "---\n- red\n---\n",
		"larger than":   strings.Repeat("\n", maxDesignBytes+1),
		"20 deep":       "---\ncolors: " + strings.Repeat("{a: ", 30) + "red" + strings.Repeat("}", 30) + "\n---\n",
		"20000 tokens":  aliases.String() + "---\n",
	} {
		_, err := CompileTheme([]byte(file))
		assert.ErrorContains(t, err, want)
	}
}

func TestAnyPaletteIsReadableInBothModes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := strings.Fields("primary on-primary background surface surface-variant neutral text text-secondary error success")
	for range 500 {
		tokens := []byte("colors:\n  ink: black")
		for _, group := range []string{"", "dark.", "light."} {
			for _, name := range names {
				if random.IntN(3+4*len(group)) == 0 {
					tokens = fmt.Appendf(tokens, "\n  %s%s: '#%06x%s'", group, name, random.IntN(1<<24), []string{"", "", "80"}[random.IntN(3)])
				}
			}
		}
		vars, _ := themeOf(t, string(tokens))
		for mode := range 2 {
			get := func(name string) color {
				c, err := csscolorparser.Parse(strings.Split(strings.Trim(strings.TrimPrefix(vars[name], "light-dark"), "()"), ",")[mode])
				require.NoError(t, err)
				return c
			}
			check := func(fore, back string, least float64) {
				require.GreaterOrEqual(t, contrast(get(fore), get(back)), least, "%s on %s, mode %d, of\n%s", fore, back, mode, tokens)
			}
			for _, text := range []string{"primary", "secondary", "tertiary", "danger", "success"} {
				for _, surface := range []string{"primary", "secondary", "tertiary"} {
					check("--color-text-"+text, "--color-background-"+surface, 4.5)
				}
			}
			check("--color-text-danger", "--color-background-danger", 4.5)
			check("--aw-on-accent", "--aw-accent", 4.5)
			check("--aw-accent", "--color-background-primary", 3)
		}
	}
}

func TestContrastMatchesWCAG(t *testing.T) {
	assert.InDelta(t, 21, contrast(black, white), 1e-9)
	assert.InDelta(t, 4.54, contrast(gray(0x76), white), .005)
}

var soundRule = regexp.MustCompile(`^(:root\{(--[\pL\pN-]+:(light-dark\([#\w,]+\)|([\w#.%, -]|"[^"\\<>;{}\n]*")+);)+\})?$`)

func FuzzThemeStaysInItsRule(f *testing.F) {
	f.Add("primary", "red")
	f.Add("a;b}", "hsl(nan 1e999% 50%)")
	f.Add("fontFamily", `"A\", serif /* `)
	f.Add("md", "4px !important")
	f.Fuzz(func(t *testing.T, name, value string) {
		pair := fmt.Sprintf("{%q: %q}", name, value)
		for _, file := range []string{
			fmt.Sprintf("---\ncolors: %s\nrounded: %[1]s\ntypography: {body: %[1]s}\n---\n", pair),
			"---\n" + name + ": " + value + "\n---\n",
		} {
			if theme, err := CompileTheme([]byte(file)); err == nil {
				assert.Regexp(t, soundRule, theme.CSS())
			}
		}
	})
}
