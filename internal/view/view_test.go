package view

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testTheme = ":root{--aw-accent:teal}"

func TestPagesAreSmallAndSelfContained(t *testing.T) {
	for appType := range pages {
		t.Run(appType, func(t *testing.T) {
			page, ok := HTML(appType, testTheme)
			require.True(t, ok)
			t.Log(len(page), "bytes")
			assert.Less(t, len(page), 40_000)
			assert.Equal(t, 1, strings.Count(page, "\nmount({"), "the page mounts one view")
			assert.NotRegexp(t, `(?m)^(import|export)\b|innerHTML|insertAdjacentHTML|setInterval|<!--`, page)
			assert.Equal(t, 1, strings.Count(page, "</script"))
			assert.Greater(t, strings.Index(page, testTheme), strings.LastIndex(page, "--aw-accent:light-dark"))
		})
	}
}

func TestUnknownType(t *testing.T) {
	for _, appType := range []string{"", "runtime", "shell", "Dashboard"} {
		_, ok := HTML(appType, "")
		assert.False(t, ok, appType)
	}
}

func TestTopLevelNamesDoNotClash(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)^(?:export )?(?:async )?(?:const|let|function|class) (\w+)`)
	for entry := range bundles {
		declared := map[string]string{}
		for _, module := range modules(entry) {
			for _, m := range declaration.FindAllStringSubmatch(source(module+".js"), -1) {
				assert.Empty(t, declared[m[1]], "%s declares %s again", module, m[1])
				declared[m[1]] = module
			}
		}
		assert.Contains(t, declared, "connect")
	}
}

func TestInlinePutsTheRuntimeAtTheComment(t *testing.T) {
	for _, comment := range []string{"<!--appweft:runtime-->", "<!-- appweft:runtime -->"} {
		before := `<!doctype html><head><script>let s = "<!--appweft:runtime-->"</script></head><body>`
		after := "<script>appweft.mount()</script>" + comment
		page := Inline(before+comment+after, testTheme)
		assert.True(t, strings.HasPrefix(page, before+"<style>"))
		assert.True(t, strings.HasSuffix(page, "</script>\n"+after))
		assert.Equal(t, 1, strings.Count(page, "appweft: runtime"))
		assert.Greater(t, strings.Index(page, testTheme), strings.Index(page, "--aw-accent:light-dark"))
	}
}

func TestInlineAddsOnlyTheThemeToOtherPages(t *testing.T) {
	// ^ is where the theme belongs.
	for _, want := range []string{
		"<html><head><style>:root{}</style>^</head><body></body></html>",
		`<HEAD><script>"</head><body>"</script><!-- </head> -->^</HEAD>`,
		"<!doctype html>\r\n<title>é</title>^<body class=a>",
		"<!doctype html><p>No head^",
		"^",
	} {
		page := strings.Replace(want, "^", "", 1)
		assert.Equal(t, strings.Replace(want, "^", theme(testTheme), 1), Inline(page, testTheme))
		assert.Equal(t, page, Inline(page, ""))
	}
}

func TestThemeCannotCloseItsElement(t *testing.T) {
	page := Inline("", `:root{--font-sans:"</style><b>"}`)
	assert.Equal(t, 2, strings.Count(page, "<"))
}
