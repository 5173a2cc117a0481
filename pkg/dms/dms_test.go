package dms_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"redoline/e2e/corpus"
	"redoline/pkg/dms"
	"redoline/pkg/dms/document"
	"redoline/pkg/policy"
	"redoline/pkg/stop"
)

func parseTask(text string) (dms.Task, error) {
	root, err := document.ParseText("f.json", []byte(text))
	if err != nil {
		return dms.Task{}, err
	}
	return dms.ParseTask(root, "hr")
}

func task(t *testing.T, text string) dms.Task {
	t.Helper()
	settings, err := parseTask(text)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func wantAll(t *testing.T, got any, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(got), phrase) {
			t.Errorf("%q is not in:\n%v", phrase, got)
		}
	}
}

const lossy = `"ErrorBehavior": {"DataErrorPolicy": "LOG_ERROR", "DataTruncationErrorPolicy": "STOP_TASK", "ApplyErrorDeletePolicy": "IGNORE_RECORD",
	"TableErrorPolicy": "SUSPEND_TABLE", "DataErrorEscalationPolicy": "SUSPEND_TABLE", "DataErrorEscalationCount": 50, "ApplyErrorEscalationCount": -1},
	"ChangeProcessingDdlHandlingPolicy": {"HandleSourceTableDropped": true}`

func TestLossySettingsNeedTheOptIn(t *testing.T) {
	strict := task(t, "{"+lossy+"}")
	if strict.Policy != (policy.Apply{}) {
		t.Errorf("without the opt-in the policy is %+v", strict.Policy)
	}
	if notices := strict.Report.Notices(); len(notices) != 2 {
		t.Errorf("want one notice for the errors and one for the drop, got %v", notices)
	}
	wantAll(t, strict.Report.Notices(), "DataErrorPolicy, ErrorBehavior.DataErrorEscalationPolicy", "HonourErrorPolicies")

	want := policy.Apply{Schema: policy.Schema{DropTables: true}, Errors: policy.Errors{
		Data: policy.SetAside, Delete: policy.SetAside, Table: policy.Suspend, DataEscalation: policy.Escalation{Count: 50, Action: policy.Suspend},
	}}
	if got := task(t, "{"+lossy+`, "redoline": {"honourErrorPolicies": "true"}}`).Policy; got != want {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

const honoured = `{"TargetMetadata": {"TargetSchema": "pay", "SupportLobs": false},
	"FullLoadSettings": {"TargetTablePrepMode": "do_nothing", "MaxFullLoadSubTasks": "64", "StopTaskCachedChangesApplied": true},
	"ChangeProcessingTuning": {"BatchSplitSize": 100, "BatchApplyMemoryLimit": 500, "MemoryLimitTotal": 1024},
	"ChangeProcessingDdlHandlingPolicy": {"HandleSourceTableTruncated": false, "HandleSourceTableAltered": false},
	"ErrorBehavior": {"ApplyErrorInsertPolicy": "INSERT_RECORD", "ApplyErrorUpdatePolicy": "UPDATE_RECORD", "ApplyErrorFailOnTruncationDdl": true},
	"ControlTablesSettings": {"ControlSchema": "ops"}, "TTSettings": null,
	"CharacterSetSettings": {"CharacterReplacements": [{"SourceCharacterCodePoint": 62, "TargetCharacterCodePoint": 1},
		{"SourceCharacterCodePoint": 62, "TargetCharacterCodePoint": "2F"}, {"SourceCharacterCodePoint": 0, "TargetCharacterCodePoint": 0}]}}`

func TestHonouredSettingsAreRead(t *testing.T) {
	got := task(t, `{"ReplicationTasks": [{"ReplicationTaskIdentifier": "other"},
		{"ReplicationTaskIdentifier": "hr", "MigrationType": "cdc", "CdcStartPosition": "7", "ReplicationTaskSettings": `+strconv.Quote(honoured)+`}]}`)
	want := policy.Apply{
		GroupChanges: 100, Errors: policy.Errors{Insert: policy.Overwrite, Update: policy.Overwrite},
		Schema: policy.Schema{KeepPurged: true, StopAtTruncate: true, NoAlter: true},
	}
	if got.Policy != want || got.Mode != "cdc" || got.TargetSchema != "pay" || !got.OmitLOBs || got.PrepMode != dms.KeepRows || got.LoadSessions != 64 ||
		!got.StopWhenLive || got.ApplyMemory != 500<<20 || got.CaptureMemory != 1<<30 || got.ControlSchema != "ops" ||
		!reflect.DeepEqual(got.Replacements, map[rune]rune{'b': '/', 0: 0}) {
		t.Errorf("got %+v", got)
	}
	wantAll(t, got.Report.Notices(), "CdcStartPosition", "--start-at")
	got.Report.Override("--load-sessions", dms.KeyLoadSessions)
	wantAll(t, got.Report, "accepted  FullLoadSettings.MaxFullLoadSubTasks = 64: overridden by --load-sessions")
}

func TestRetriesLastAsLongAsInDMS(t *testing.T) {
	for settings, want := range map[string]time.Duration{
		`"RecoverableErrorCount": -1`:                                     -1,
		`"RecoverableErrorCount": 2147483647`:                             -1,
		`"RecoverableErrorCount": 0`:                                      0,
		`"RecoverableErrorCount": 3`:                                      (5 + 10 + 20) * time.Second,
		`"RecoverableErrorCount": 4, "RecoverableErrorThrottlingMax": 12`: (5 + 10 + 12 + 12) * time.Second,
		`"RecoverableErrorCount": 4, "RecoverableErrorThrottling": false`: 20 * time.Second,
	} {
		got := time.Duration(-1)
		if patience := task(t, `{"ErrorBehavior": {`+settings+`}}`).Policy.Patience; patience != nil {
			got = *patience
		}
		if got != want {
			t.Errorf("%s gives %v, want %v", settings, got, want)
		}
	}
}

func TestAllProblemsAreReportedAtOnce(t *testing.T) {
	got, err := parseTask(`{"TargetMetadata": {"SuportLobs": false, "TargetSchema": "${schema}", "CommitRate": 1}, "Loging": {}, "LobMaxSise": 1,
		"FullLoadSettings": {"TargetTablePrepMode": "TRUNCATE_BEFORE_LAOD", "MaxFullLoadSubTasks": 0, "CommitRate": "many"},
		"ErrorBehavior": {"DataMaskingErrorPolicy": "LOG_ERROR", "ApplyErrorDeletePolicy": "INSERT_RECORD"}, "TTSettings": [1],
		"ControlTablesSettings": {"HistoryTableEnabled": true, "HistoryTimeslotInMinutes": 1},
		"CharacterSetSettings": {"CharacterReplacements": [{"SourceCharacterCodePoint": "D800", "TargetCharacterCodePoint": 0}]},
		"ValidationSettings": {"ValidationOnly": true}, "LoopbackPreventionSettings": {"EnableLoopbackPrevention": true}, "PostProcessingRules": [{}]}`)
	wantAll(t, err, "f.json, line 1, column 42 (TargetMetadata.TargetSchema): a template placeholder", "did you mean TRUNCATE_BEFORE_LOAD?",
		"0 is out of range", `"many" is not a whole number`, "failed to mask", `unknown value "INSERT_RECORD"`, "(TTSettings): the value has the wrong shape",
		"slots of 5 minutes", `"D800" is not the code point`, "never write", "one way", "S3")
	wantAll(t, got.Report.Notices(), "did you mean SupportLobs?", "it belongs in FullLoadSettings", "did you mean Logging?", "did you mean TargetMetadata.LobMaxSize?")
	_, err = parseTask(`{"rules": []}`)
	wantAll(t, err, "--table-mappings")
}

func TestPublishedSettings(t *testing.T) {
	refused := map[string]string{
		"xuxiangwen-full-asc-weixin-mp-menu-click-his-task.json": "line 48, column 6: a trailing comma",
		"timothycarden-task-settings.json":                       "never replaced",
	}
	paths, _ := filepath.Glob(filepath.Join(corpus.Path(t, "dms", "task-settings"), "*.json"))
	if len(paths) < 34 {
		t.Fatalf("found %d files", len(paths))
	}
	for _, path := range paths {
		got, err := dms.ReadTask(path, "")
		if reason := refused[filepath.Base(path)]; reason != "" {
			wantAll(t, err, reason)
			continue
		}
		if err != nil {
			t.Error(err)
		}
		errs := got.Policy.Errors
		if errs.Insert == policy.Overwrite {
			errs.Insert = policy.Stop
		}
		if errs != (policy.Errors{}) || got.Policy.Schema.DropTables {
			t.Errorf("%s weakens a promise: %+v", path, got.Policy)
		}
		root, _ := document.ReadFile(path)
		sections, _ := root.Members()
		for _, section := range sections {
			members, _ := section.Members()
			for _, m := range members {
				if m.Kind() != document.Null && !slices.ContainsFunc(got.Report, func(e dms.Entry) bool { return strings.EqualFold(e.Key, m.Path()) }) {
					t.Errorf("%s has no verdict", m.Where())
				}
			}
		}
	}
}

const endpoints = `{"Endpoints": [
	{"EndpointIdentifier": "s3", "EndpointType": "TARGET", "EngineName": "s3"},
	{"EndpointIdentifier": "ora", "EndpointType": "SOURCE", "EngineName": "oracle", "ServerName": "db", "Port": 2484, "DatabaseName": "HR", "Username": "dms",
	 "Password": "p@ss/${1},asm#pw", "SslMode": "verify-ca",
	 "ExtraConnectionAttributes": "useLogMinerReader=N; useBfile=Y;asm_user=sys;asm_server=grid:1521/+ASM;extraArchivedLogDestIds=[2,3];pasword=p@ss;",
	 "OracleSettings": {"ServerName": "db", "Port": "2484", "UseBFile": true, "ArchivedLogDestId": 4, "ExtraArchivedLogDestIds": [2, 3], "RetryInterval": 2,
	  "ReplacePathPrefix": true, "OraclePathPrefix": "/a/", "UsePathPrefix": "/b/", "EscapeCharacter": "#", "TrimSpaceInChar": true}},
	{"EndpointIdentifier": "pg", "EndpointType": "TARGET", "EngineName": "aurora-postgresql", "ServerName": " aurora ", "DatabaseName": "h r", "Username": "app",
	 "SslMode": "require", "PostgreSQLSettings": {"AfterConnectScript": "SET session_replication_role='replica'"}, "ExtraConnectionAttributes": "connectionTimeout=3"}]}`

func TestEndpointsAreRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a=b.json")
	if err := os.WriteFile(path, []byte(endpoints), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := dms.ReadSource(path, false)
	if err != nil || s.Reader != "binary" || !slices.Equal(s.Destinations, []int{4, 2, 3}) || s.PathFrom != "/a/" || s.PathTo != "/b/" || s.MoveOnline || s.Escape != '#' || !s.TrimChar {
		t.Fatalf("got %+v, %v", s, err)
	}
	target, err := dms.ReadTarget(path, false, false)
	if err != nil || target.AfterConnect != "" || target.Replica {
		t.Fatalf("got %+v, %v", target, err)
	}
	own, _ := s.URL("")
	given, _ := s.URL("oracle://u:p@h/s?ssl=false")
	asm, _ := s.ASMURL("")
	for got, want := range map[string]string{
		own: "oracle://dms:p%40ss%2F$%7B1%7D@db:2484/HR?ssl=true&retry_interval=2s", given: "oracle://u:p@h/s?ssl=false&retry_interval=2s",
		asm:            "oracle://sys:asm%23pw@grid:1521/+ASM?ssl=true",
		target.URL(""): "postgres://app@aurora/h%20r?sslmode=require&connect_timeout=3", target.URL("host=h sslmode=verify-full"): "host=h sslmode=verify-full connect_timeout=3",
	} {
		if got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	wantAll(t, s.Report.Notices(), "did you mean Password?")
	if said := fmt.Sprintf("%#v %v", s, s.Report.Notices()); strings.Contains(said, "p@ss") || strings.Contains(said, "asm#pw") {
		t.Errorf("a password is shown: %s", said)
	}
	if target, err = dms.ReadTarget(path, false, true); err != nil || target.AfterConnect == "" || !target.Replica {
		t.Errorf("under the opt-in, got %+v, %v", target, err)
	}
}

func TestEndpointRefusals(t *testing.T) {
	for settings, want := range map[string]string{
		"useLogminerReader=Y;useBfile=Y":                                    "both on",
		"useBfile=Y;securityDbEncryption=sesame":                            "does not decrypt",
		"archivedLogsOnly=Y":                                                "online logs",
		"filterTransactionsOfUser=BATCH":                                    "a user's transactions",
		"replacePathPrefix=true":                                            "no prefix",
		"Port=1521,Password=sesame":                                         "semicolons",
		`{"SecretsManagerSecretId": "arn"}`:                                 "REDOLINE_SOURCE",
		`{"AuthenticationMethod": "kerberos"}`:                              "by kerberos",
		`{"EngineName": "mysql"}`:                                           "0 endpoints of type SOURCE",
		"absent.json":                                                       "cannot read",
		`{"Password": "sesame", "OracleSettings": {"Password": "sesame2"}}`: "with another value",
	} {
		_, err := dms.ReadSource(settings, false)
		if wantAll(t, err, want); strings.Contains(fmt.Sprint(err), "sesame") {
			t.Errorf("a password is shown: %v", err)
		}
	}
	s, err := dms.ReadSource("serverName=db;archivedLogsOnly=N;secretsManagerSecretId=arn", true)
	if err != nil {
		t.Fatal(err)
	}
	_, err = s.URL("")
	wantAll(t, err, "no Password")
	_, err = dms.ReadTarget(`{"AfterConnectScript": "SET ROLE app; SET session_replication_role = replica", "DatabaseMode": "babelfish"}`, true, false)
	wantAll(t, err, "take that statement out", "Babelfish")
}

func FuzzSettings(f *testing.F) {
	for _, seed := range []string{"{" + lossy + "}", honoured, endpoints, "useBfile=Y;extraArchivedLogDestIds=[2,3];afterConnectScript=SET a=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "settings")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		task, taskErr := dms.ReadTask(path, "hr")
		source, sourceErr := dms.ReadSource(path, false)
		target, targetErr := dms.ReadTarget(path, false, false)
		_, urlErr := source.URL("")
		for _, err := range []error{taskErr, sourceErr, targetErr, urlErr} {
			if err != nil && !stop.Is(err) {
				t.Errorf("%v has no remedy", err)
			}
		}
		for _, e := range slices.Concat(task.Report, source.Report, target.Report) {
			if e.Note == "" || !slices.Contains([]dms.Verdict{dms.Honoured, dms.Accepted, dms.Refused, dms.Unknown}, e.Verdict) || e.Verdict == dms.Refused && e.Remedy == "" {
				t.Errorf("the verdict is incomplete: %#v", e)
			}
		}
		if e := task.Policy.Errors; !task.OptedIn && (max(e.Data, e.TooLong, e.Delete, e.Table) != policy.Stop || task.Policy.Schema.DropTables) || target.Replica {
			t.Errorf("a promise is weakened without the opt-in: %+v", task.Policy)
		}
	})
}
