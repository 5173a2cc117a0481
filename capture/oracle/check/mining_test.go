package check

import (
	"slices"
	"strings"
	"testing"

	"redoline/capture/oracle/connect"
	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
	"redoline/pkg/table"
)

func fixes(t *testing.T, url string) (all []string) {
	findings, err := Source(t.Context(), Options{Source: parse(t, url), Selects: func(table.Name) bool { return false }})
	must(t, err)
	for _, f := range findings {
		all = append(all, f.Fix)
	}
	return all
}

func TestAUserWhoMinesInTheRootNeedsItsGrantsThere(t *testing.T) {
	srv := server.ForTest(t, server.Options{PDB: true})
	must(t, script.Run(t.Context(), srv.Primary.RootURL(), "CREATE USER c##r IDENTIFIED BY secret; GRANT CREATE SESSION, SET CONTAINER TO c##r CONTAINER=ALL;"))
	must(t, script.Run(t.Context(), srv.URL(), "GRANT DBA TO c##r;"))
	got := fixes(t, srv.Primary.URLFor("c##r", "secret"))
	for _, want := range []string{"GRANT LOGMINING TO C##R; -- in CDB$ROOT", "GRANT SELECT ON SYS.V_$THREAD TO C##R; -- in CDB$ROOT"} {
		if !slices.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestAReleaseThatCannotMineInsideAPluggableDatabaseIsNamed(t *testing.T) {
	srv := simulate(t, server.Options{PDB: true}, "common.sql", "logminer.sql")
	srv.FailNext(server.Failure{Match: "END_LOGMNR", Code: connect.NotInPDB})
	got := fixes(t, srv.Primary.URLFor("redoline", "secret"))
	if !slices.ContainsFunc(got, func(fix string) bool { return strings.Contains(fix, "common user") }) {
		t.Errorf("got %q", got)
	}
}
