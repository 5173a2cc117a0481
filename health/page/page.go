// Package page serves a task's health to a browser.
//
// The server draws everything, and html/template keeps names as text. The script
// only fetches the page again, so it works without one too.
package page

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"redoline/health"
	"redoline/pkg/display"
	"redoline/pkg/table"
	"redoline/pkg/tablecount"
)

var (
	//go:embed page.html
	source string
	//go:embed assets
	assets embed.FS

	layout = template.Must(template.New("page").Funcs(template.FuncMap{
		"class": class, "number": humanize.Comma, "count": display.Count[int],
		"rows": func(n int64) string { return english.Plural(int(n), "row", "") },
	}).Parse(source))
)

// policy lets the page use nothing but its own files.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// A page lists only so many. A search finds the other tables.
const (
	mostTables   = 200
	mostProblems = 20
)

// Mount serves the page at the root. There must be a monitor.
func Mount(mux *http.ServeMux, monitors []*health.Monitor) {
	mux.Handle("GET /assets/{file}", guarded(http.FileServerFS(assets).ServeHTTP))
	mux.Handle("GET /{$}", guarded(func(w http.ResponseWriter, r *http.Request) {
		content, found := compose(monitors, r.URL.Query())
		var page bytes.Buffer
		if !found {
			http.Error(w, "This process has no such task.", http.StatusNotFound)
		} else if err := layout.Execute(&page, content); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = page.WriteTo(w) // Only the client can be at fault.
		}
	}))
}

func guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		next(w, r)
	}
}

// content is what the template shows. Its Report is nil until there is one.
type content struct {
	*health.Report
	Name string
	Tabs []tab

	Figures []figure
	Route   []stage
	Plots   []plot
	// Problems and Rows leave out so many More.
	Problems               []health.Problem
	Rows                   []row
	MoreProblems, MoreRows int
	Search, Census         string
	// Counted says whose counts the rows have.
	Counted string
}

type tab struct {
	Name    string
	Verdict health.Verdict
}

// compose shows the task that is asked for, and else the one that fares worst.
func compose(monitors []*health.Monitor, query url.Values) (c content, found bool) {
	for _, m := range monitors {
		t := tab{Name: m.Observer.Task.Name}
		if last := m.Last().Report; last != nil {
			t.Verdict = last.Verdict
		}
		c.Tabs = append(c.Tabs, t)
	}
	if c.Name = query.Get("task"); c.Name == "" {
		c.Name = slices.MinFunc(c.Tabs, func(a, b tab) int { return a.Verdict.Compare(b.Verdict) }).Name
	}
	at := slices.IndexFunc(c.Tabs, func(t tab) bool { return t.Name == c.Name })
	if at < 0 {
		return c, false
	}
	m := monitors[at]
	view := m.View()
	r := view.Report
	if c.Report = r; r == nil {
		return c, true
	}
	c.Tabs[at].Verdict, c.Figures, c.Route, c.Plots = r.Verdict, figures(r), route(r), plots(view.History, r.Time)
	c.Problems = r.Problems[:min(len(r.Problems), mostProblems)]
	if c.MoreProblems, c.Counted = len(r.Problems)-len(c.Problems), "captured"; m.Applies {
		c.Counted = "applied"
	}
	c.listTables(query.Get("table"), m.Counts())
	return c, true
}

type row struct {
	health.Row
	tablecount.Counts
}

func (c *content) listTables(search string, counts map[table.Name]tablecount.Counts) {
	c.Search, c.Census, search = search, c.Report.Census(), strings.ToLower(search)
	for _, r := range c.All {
		switch {
		case !strings.Contains(strings.ToLower(r.Name.String()), search):
		case len(c.Rows) < mostTables:
			c.Rows = append(c.Rows, row{r, counts[r.Name]})
		default:
			c.MoreRows++
		}
	}
}

// class is the style sheet's name for a verdict or a state.
func class(word fmt.Stringer) string { return strings.ReplaceAll(word.String(), " ", "-") }
