package e2e_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"redoline/e2e/harness"
	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
)

// oracleVariable names a real server to run the scenarios against, as a user
// whose tables named RL_% and RLX_% they may drop.
const oracleVariable = "REDOLINE_TEST_ORACLE"

const dropScenarioTables = `BEGIN
  FOR t IN (SELECT table_name FROM user_tables WHERE table_name LIKE 'RL\_%' ESCAPE '\' OR table_name LIKE 'RLX\_%' ESCAPE '\') LOOP
    EXECUTE IMMEDIATE 'DROP TABLE "' || t.table_name || '" CASCADE CONSTRAINTS PURGE';
  END LOOP;
END;
/`

var readers = []string{"binary", "logminer"}

// TestScenarios runs each script of scenarios/ under both readers at once. Their
// comments are explained in docs/testing.md.
func TestScenarios(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("scenarios/*.sql")
	if len(paths) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".sql"), func(t *testing.T) {
			source := os.Getenv(oracleVariable)
			if source == "" {
				t.Parallel()
				source = server.ForTest(t, server.Options{}).URL()
			} else {
				must(t, script.Run(t.Context(), source, dropScenarioTables))
			}
			newScenario(t, source).run(readFile(t, path))
		})
	}
}

// scenario is a source with a task for each reader.
type scenario struct {
	*testing.T
	source, schema string
	routes         []*route
	running        []*harness.Process
	marks          int
	// query is that of the last expect, until its rows have been read.
	query string
	rows  []string
}

func newScenario(t *testing.T, source string) *scenario {
	parsed, err := url.Parse(source)
	must(t, err)
	s := &scenario{T: t, source: source, schema: parsed.User.Username()}
	for _, reader := range readers {
		s.routes = append(s.routes, newRoute(t, "--source", source, "--tables", s.schema+".RL_%", "--reader", reader))
	}
	must(t, script.Run(t.Context(), source, "CREATE TABLE rl_mark (n NUMBER(9) PRIMARY KEY);"))
	return s
}

func (s *scenario) run(text string) {
	runner := script.NewRunner(s.source)
	defer runner.Close()
	runner.OnComment = func(_ context.Context, comment string) error { s.obey(comment); return nil }
	steps := script.Split(text)
	first := slices.IndexFunc(steps, func(step script.Step) bool { return step.IsComment && (step.Text == "start" || step.Text == "stop") })
	if first < 0 || steps[first].Text == "stop" {
		s.start()
	}
	// An expect's rows end at the first line that is not one.
	var marked strings.Builder
	inExpect := false
	for line := range strings.Lines(text + "\n") {
		row, isRow := strings.CutPrefix(line, "--   ")
		switch {
		case isRow && inExpect:
			line = "-- row " + row
		case inExpect:
			marked.WriteString("-- check\n")
			fallthrough
		default:
			inExpect = strings.HasPrefix(line, "-- expect ")
		}
		marked.WriteString(line)
	}
	must(s, runner.Run(s.Context(), marked.String()))
	s.sameTargets()
}

func (s *scenario) obey(comment string) {
	switch verb, rest, _ := strings.Cut(comment, " "); verb {
	case "start":
		s.start()
	case "stop":
		s.stop()
	case "restart":
		s.stop()
		s.start()
	case "expect":
		s.query, s.rows = rest, nil
	case "row":
		s.rows = append(s.rows, rest)
	case "check":
		s.settle()
		for _, r := range s.routes {
			r.expect(s.inSchema(s.query), strings.Join(s.rows, "\n"))
		}
	case "gap":
		s.awaitGap(rest)
	}
}

func (s *scenario) inSchema(sql string) string {
	return "SET search_path = " + pgx.Identifier{strings.ToLower(s.schema)}.Sanitize() + "; " + sql
}

func (s *scenario) start() {
	for _, r := range s.routes {
		s.running = append(s.running, r.start("run"))
	}
	for i, r := range s.routes {
		r.awaitLog(s.running[i], "capturing")
	}
}

// stop kills the services once they have read all so far.
func (s *scenario) stop() {
	s.settle()
	for _, p := range s.running {
		p.Kill()
	}
	s.running = nil
}

// settle waits until a mark that is committed now has reached each target, unless
// the targets have stopped at a gap.
func (s *scenario) settle() {
	if s.marks < 0 {
		return
	}
	s.marks++
	must(s, script.Run(s.Context(), s.source, fmt.Sprintf("INSERT INTO rl_mark VALUES (%d);\nCOMMIT;", s.marks)))
	for i, r := range s.routes {
		r.await(readers[i]+" has applied all", func() bool {
			if said := s.running[i].Stderr.String(); strings.Contains(said, "Remedy") || strings.Contains(said, "publishing a gap") {
				s.Fatalf("%s has stopped", readers[i])
			}
			mark, _ := r.query(s.inSchema("SELECT max(n) FROM rl_mark"))
			return mark == fmt.Sprint(s.marks)
		}, s.running[i])
	}
}

func (s *scenario) awaitGap(table string) {
	s.marks = -1
	for i, r := range s.routes {
		r.await(readers[i]+" has stopped", func() bool { return r.status().Apply.Stop != nil }, s.running[i])
		r.ends(r.start("status"), 1, "gap", strings.ToLower(s.schema)+"."+table, "Remedy")
	}
}

// sameTargets compares every table of the readers' targets, columns and rows.
func (s *scenario) sameTargets() {
	if s.marks < 0 {
		return
	}
	s.settle()
	const tables = `SELECT format('SELECT %L UNION ALL (SELECT t::text FROM %s t ORDER BY 1)',
		(SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
		c.oid::regclass) FROM pg_class c WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace`
	queries, err := s.routes[0].query(s.inSchema(tables))
	must(s, err)
	for query := range strings.Lines(queries) {
		want, err := s.routes[0].query(s.inSchema(query))
		must(s, err)
		s.routes[1].expect(s.inSchema(query), want)
	}
}
