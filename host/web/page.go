package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

//go:embed assets
var assets embed.FS

// assetTypes does not ask package mime, whose answers vary with the machine.
var assetTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

func mustRead(name string) string {
	data, err := assets.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func renderPage(opts *Options) ([]byte, error) {
	page, err := template.ParseFS(assets, "assets/page.html")
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = page.Execute(&b, opts)
	return b.Bytes(), err
}

// servePage needs no principal: the page is the same for everyone.
func (h *Handler) servePage(w http.ResponseWriter, r *http.Request) {
	if sent := sentPath(r); sent != "" && !strings.HasSuffix(sent, "/") {
		// The page's links are relative to its folder.
		w.Header().Set("Location", "./"+url.PathEscape(path.Base(sent))+"/")
		w.WriteHeader(http.StatusFound)
		return
	}
	frames := "'none'"
	if sandbox := h.sandboxBase(r); sandbox != nil {
		frames = strings.TrimPrefix(sandbox.Scheme+"://"+sandbox.Host, "://")
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'self'; frame-src "+frames)
	header.Set("Referrer-Policy", "same-origin")
	_, _ = w.Write(h.page)
}

func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	data, err := assets.ReadFile(name)
	kind := assetTypes[path.Ext(name)]
	if err != nil || kind == "" {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", kind)
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}
