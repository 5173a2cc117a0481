package moment_test

import (
	"testing"
	"time"

	"redoline/pkg/moment"
)

func TestParse(t *testing.T) {
	const utc = "2026-03-07T01:44:40Z"
	for text, want := range map[string]string{
		"": "", "2267708": "2267708", utc: utc, "2026-03-07 01:44:40": utc, "commit_time:2026-03-07T01:44:40": utc,
		"2026-03-07T03:44:40.5+02:00": "2026-03-07T01:44:40.5Z",
	} {
		m, err := moment.Parse(text)
		again, _ := moment.Parse(m.String())
		if err != nil || m.String() != want || again != m || m.IsZero() != (text == "") {
			t.Errorf("%q gives %q with error %v, want %q", text, m, err, want)
		}
	}
	for _, text := range []string{"0", "-1", "9223372036854775808", "yesterday", "2026-03-07", "0001-01-01T00:00:00Z"} {
		if m, err := moment.Parse(text); err == nil {
			t.Errorf("%q passes as %q", text, m)
		}
	}
}

func TestCommitsAtTheEdge(t *testing.T) {
	const position = 100
	at := time.Unix(1e9, 0)
	for _, c := range []struct {
		m              moment.Moment
		admits, before bool
	}{
		{moment.Moment{}, true, false},
		{moment.Moment{Position: position - 1}, true, true},
		{moment.Moment{Position: position}, false, false},
		{moment.Moment{Time: at.Add(-time.Second)}, true, true},
		{moment.Moment{Time: at}, true, false},
		{moment.Moment{Time: at.Add(time.Second / 2)}, true, false},
		{moment.Moment{Time: at.Add(time.Second)}, false, false},
	} {
		if admits, before := c.m.Admits(position, at), c.m.Before(position, at); admits != c.admits || before != c.before {
			t.Errorf("%q: admits %t, before %t", c.m, admits, before)
		}
	}
}
