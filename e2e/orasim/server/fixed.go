package server

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"redoline/e2e/orasim/engine"
	"redoline/e2e/orasim/logstore"
	"redoline/e2e/orasim/mining"
	"redoline/e2e/orasim/query"
	"redoline/e2e/orasim/redolog"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/views"
)

// highestSCN is the NEXT_CHANGE# of a log that has not ended.
const highestSCN redolog.SCN = math.MaxUint64

// instance is a session's view of one of the instances.
type instance struct {
	*session
	number int
}

type fixedView = views.View[instance]

// fixedView opens a V$ view, or its GV$ twin, which has the rows of every open instance.
func (s *session) fixedView(view fixedView, global bool) query.Relation {
	if !global {
		return view.Relation(instance{s, s.Session.Thread})
	}
	var instances []instance
	for i, t := range s.server.redo.Threads() {
		if t.Open {
			instances = append(instances, instance{s, i + 1})
		}
	}
	return fixedView{Columns: "INST_ID:n " + view.Columns, Fill: func(in instance, add views.Add) {
		view.Fill(in, func(values ...string) { add(append([]string{n(in.number)}, values...)...) })
	}}.Relation(instances...)
}

var (
	n, scn, u32 = scalar.Int[int], scalar.Int[redolog.SCN], scalar.Int[uint32]
	date, yesNo = views.Date, views.YesNo
	choose      = views.If
)

func (s *session) role() string { return choose(s.site.logs.Standby, "PHYSICAL STANDBY", "PRIMARY") }

func (s *session) openMode() string { return choose(s.site.logs.Standby, "READ ONLY", "READ WRITE") }

func (s *session) release() string {
	version := s.server.redo.Config().Version
	return version + strings.Repeat(".0", 4-strings.Count(version, "."))
}

var platforms = map[bool]string{false: "Linux x86 64-bit", true: "AIX-Based Systems (64-bit)"}

func minimalLogging(l engine.Logging) string {
	return choose(!l.Minimal && l != engine.Logging{}, "IMPLICIT", yesNo(l.Minimal))
}

// groups returns the site's groups of one kind.
func (s *session) groups(standby bool) []*logstore.Group {
	return slices.DeleteFunc(slices.Clone(s.site.logs.Groups), func(g *logstore.Group) bool { return g.Standby != standby })
}

func (s *session) blocks(bytes int64) string { return n(int(bytes) / s.blockSize()) }

func (s *session) address() string { return fmt.Sprintf("%08d", s.id) }

func lagText(d time.Duration) string { return time.Time{}.Add(d).Format("+00 15:04:05") }

var fixedViews = map[string]fixedView{
	"V$DATABASE": {Columns: `DBID:n NAME=ORASIM DB_UNIQUE_NAME DATABASE_ROLE OPEN_MODE LOG_MODE=ARCHIVELOG FORCE_LOGGING CDB PLATFORM_NAME CURRENT_SCN:n
		CHECKPOINT_CHANGE#:n RESETLOGS_CHANGE#:n RESETLOGS_TIME:d PRIOR_RESETLOGS_CHANGE#:n CREATED:d ACTIVATION#:n STANDBY_BECAME_PRIMARY_SCN:n
		SUPPLEMENTAL_LOG_DATA_MIN SUPPLEMENTAL_LOG_DATA_PK SUPPLEMENTAL_LOG_DATA_UI SUPPLEMENTAL_LOG_DATA_FK SUPPLEMENTAL_LOG_DATA_ALL
		CONTROLFILE_TYPE FLASHBACK_ON=NO PROTECTION_MODE=MAXIMUM~PERFORMANCE CON_ID:n=0`, Fill: func(s instance, add views.Add) {
		config, l, now, standby := s.server.options.Redo, s.DB.Logging, s.server.incarnation(), s.site.logs.Standby
		if s.server.asked.IsZero() {
			s.server.asked = time.Now()
		}
		add(u32(config.DatabaseID), s.site.logs.Name, s.role(), s.openMode()+choose(standby, " WITH APPLY", ""), yesNo(s.server.forceLogging),
			yesNo(config.Container != 0), platforms[config.BigEndian], scn(s.currentSCN()), scn(max(now.SCN, config.StartSCN)), scn(now.SCN), date(now.Time),
			scn(now.PriorSCN), date(s.server.redo.Incarnations()[0].Time), u32(config.DatabaseID+1), scn(s.site.becamePrimary),
			minimalLogging(l), yesNo(l.PrimaryKey), yesNo(l.Unique), yesNo(l.ForeignKey), yesNo(l.All), choose(standby, "STANDBY", "CURRENT"))
	}},
	"V$DATABASE_INCARNATION": {Columns: `INCARNATION#:n RESETLOGS_ID:n RESETLOGS_CHANGE#:n RESETLOGS_TIME:d PRIOR_INCARNATION#:n PRIOR_RESETLOGS_CHANGE#:n
		STATUS CON_ID:n=0`, Fill: func(s instance, add views.Add) {
		for i, c := range s.server.redo.Incarnations() {
			add(n(i+1), u32(c.ID), scn(c.SCN), date(c.Time), n(i), scn(c.PriorSCN), choose(c == s.server.incarnation(), "CURRENT", "PARENT"))
		}
	}},
	"V$INSTANCE": {Columns: `INSTANCE_NUMBER:n THREAD#:n INSTANCE_NAME HOST_NAME=localhost VERSION VERSION_FULL STARTUP_TIME:d STATUS=OPEN PARALLEL
		DATABASE_STATUS=ACTIVE CON_ID:n=0`, Fill: func(s instance, add views.Add) {
		add(n(s.number), n(s.number), fmt.Sprint(choose(s.asm, ASMService, Service), s.number), s.release(), s.release(),
			date(s.server.incarnation().Time), yesNo(len(s.server.redo.Threads()) > 1))
	}},
	"V$VERSION":    {Columns: "BANNER CON_ID:n=0", Fill: func(s instance, add views.Add) { add("Simulated Oracle Database Release " + s.release()) }},
	"V$CONTAINERS": containersView(0),
	"V$PDBS":       containersView(pdbContainer),
	"V$PDB_INCARNATION": {Columns: "CON_ID:n DB_INCARNATION#:n PDB_INCARNATION#:n STATUS=CURRENT INCARNATION_SCN:n END_RESETLOGS_SCN:n", Fill: func(s instance, add views.Add) {
		if began, reset := s.server.incarnation().SCN, s.server.faults.pdbReset; s.inPDB() {
			add(scalar.Int(s.container.ID), n(len(s.server.redo.Incarnations())), scn(min(reset, 1)), scn(began), scn(max(began, reset)))
		}
	}},
	"V$PARAMETER": {Columns: "NAME VALUE:s", Fill: func(s instance, add views.Add) {
		add("compatible", s.release()[:len(s.release())-4])
		add("cluster_database", choose(len(s.server.redo.Threads()) > 1, "TRUE", "FALSE"))
		add("db_unique_name", s.site.logs.Name)
		add("db_unrecoverable_scn_tracking", choose(s.server.options.Untracked, "FALSE", "TRUE"))
		for pair := range strings.FieldsSeq("undo_retention=900 max_string_size=EXTENDED db_block_size=8192 archive_lag_target=0 session_max_open_files=10") {
			add(strings.Split(pair, "=")...)
		}
	}},
	"V$THREAD": {Columns: `THREAD#:n STATUS ENABLED GROUPS:n=3 INSTANCE SEQUENCE#:n CURRENT_GROUP#:n CHECKPOINT_CHANGE#:n CHECKPOINT_TIME:d ENABLE_CHANGE#:n
		DISABLE_CHANGE#:n LAST_REDO_SEQUENCE#:n LAST_REDO_BLOCK:n LAST_REDO_CHANGE#:n LAST_REDO_TIME:d CON_ID:n=0`, Fill: func(s instance, add views.Add) {
		for i, t := range s.server.redo.Threads() {
			if last := t.Current; last.Disables {
				add(n(i+1), "CLOSED", "DISABLED", fmt.Sprint(Service, i+1), u32(last.Sequence), n(0), scn(last.Next), date(last.NextTime),
					scn(t.Enabled), scn(last.Next), u32(last.Sequence), s.blocks(last.Size), scn(last.Last), date(last.NextTime))
			}
			for _, g := range s.site.logs.Groups {
				if g.Current && g.Thread == i+1 && !t.Current.Disables {
					add(n(g.Thread), choose(t.Open, "OPEN", "CLOSED"), "PUBLIC", fmt.Sprint(Service, g.Thread), u32(g.Sequence), n(g.Number), scn(g.Low), date(g.LowTime),
						scn(t.Enabled), n(0), u32(g.Sequence), s.blocks(g.Size), scn(g.Last), date(time.Now()))
				}
			}
		}
	}},
	"V$LOG": {Columns: `GROUP#:n THREAD#:n SEQUENCE#:n BYTES:n BLOCKSIZE:n MEMBERS:n=1 ARCHIVED STATUS FIRST_CHANGE#:n FIRST_TIME:d NEXT_CHANGE#:n NEXT_TIME:d
		CON_ID:n=0`, Fill: func(s instance, add views.Add) {
		for _, g := range s.groups(false) {
			log, status := g.Log, choose(g.Current, "CURRENT", "INACTIVE")
			if log.Resetlogs != s.server.incarnation().ID || s.site.logs.Standby {
				log, status = redolog.Log{}, "UNUSED"
			} else if g.Current {
				log.Next = highestSCN
			}
			add(n(g.Number), n(g.Thread), u32(log.Sequence), scalar.Int(s.site.logs.OnlineSize()), n(s.blockSize()), yesNo(!g.Current), status,
				scn(log.Low), date(log.LowTime), scn(log.Next), date(log.NextTime))
		}
	}},
	"V$STANDBY_LOG": {Columns: `GROUP#:n THREAD#:n SEQUENCE#:n BYTES:n BLOCKSIZE:n USED:n ARCHIVED=YES STATUS FIRST_CHANGE#:n FIRST_TIME:d NEXT_CHANGE#:n=
		NEXT_TIME:d= LAST_CHANGE#:n CON_ID:n=0`, Fill: func(s instance, add views.Add) {
		for _, g := range s.groups(true) {
			var log redolog.Log
			if g.Current {
				log = g.Log
			}
			add(n(g.Number), n(g.Thread), u32(log.Sequence), scalar.Int(s.site.logs.OnlineSize()), n(s.blockSize()), scalar.Int(log.Size),
				choose(g.Current, "ACTIVE", "UNASSIGNED"), views.Positive(log.Low), date(log.LowTime), views.Positive(log.Last))
		}
	}},
	"V$LOGFILE": {Columns: "GROUP#:n STATUS= TYPE MEMBER:s IS_RECOVERY_DEST_FILE=NO CON_ID:n=0", Fill: func(s instance, add views.Add) {
		for _, g := range s.site.logs.Groups {
			add(n(g.Number), choose(g.Standby, "STANDBY", "ONLINE"), g.Name)
		}
	}},
	"V$ARCHIVED_LOG": {Columns: `RECID:n NAME:s DEST_ID:n=1 THREAD#:n SEQUENCE#:n RESETLOGS_ID:n RESETLOGS_CHANGE#:n RESETLOGS_TIME:d FIRST_CHANGE#:n FIRST_TIME:d
		NEXT_CHANGE#:n NEXT_TIME:d BLOCKS:n BLOCK_SIZE:n CREATOR=ARCH REGISTRAR STANDBY_DEST=NO ARCHIVED=YES APPLIED DELETED STATUS COMPLETION_TIME:d
		DICTIONARY_BEGIN=NO DICTIONARY_END=NO END_OF_REDO END_OF_REDO_TYPE IS_RECOVERY_DEST_FILE=NO COMPRESSED=NO CON_ID:n=0`, Fill: func(s instance, add views.Add) {
		applied := s.dictionarySCN()
		for i, a := range s.site.logs.Archives {
			add(n(i+1), choose(a.Deleted, "", a.Name), n(a.Thread), u32(a.Sequence), u32(a.Resetlogs), scn(a.Incarnation.SCN), date(a.Incarnation.Time),
				scn(a.Low), date(a.LowTime), scn(a.Next), date(a.NextTime), s.blocks(a.Size-1), n(s.blockSize()), choose(a.Received, "RFS", "ARCH"),
				yesNo(a.Received && a.Next <= applied), yesNo(a.Deleted), choose(a.Deleted, "D", "A"), date(a.Time), yesNo(a.EndOfRedo != ""), a.EndOfRedo)
		}
	}},
	"V$ARCHIVE_DEST_STATUS": {Columns: "DEST_ID:n=1 DEST_NAME=LOG_ARCHIVE_DEST_1 STATUS=VALID TYPE=LOCAL DESTINATION:s CON_ID:n=0", Fill: func(s instance, add views.Add) {
		add(choose(s.site.logs.ASM, "+FRA", s.site.ArchiveDir()))
	}},
	"V$ARCHIVE_GAP": views.Empty[instance]("THREAD#:n LOW_SEQUENCE#:n HIGH_SEQUENCE#:n CON_ID:n"),
	"V$DATAGUARD_STATS": {Columns: "NAME VALUE UNIT=day(2)~to~second(0)~interval TIME_COMPUTED DATUM_TIME CON_ID:n=0", Fill: func(s instance, add views.Add) {
		if !s.site.logs.Standby {
			return
		}
		const layout = "01/02/2006 15:04:05"
		s.server.applied()
		now, a := time.Now().UTC(), s.server.apply
		heard := now
		if s.server.transport.Paused() {
			heard = a.cutTime
		}
		applied := heard
		if len(a.waiting) > 0 {
			applied = a.waiting[0].Time
		}
		add("transport lag", lagText(now.Sub(heard)), now.Format(layout), heard.Format(layout))
		add("apply lag", lagText(now.Sub(applied)), now.Format(layout), heard.Format(layout))
	}},
	"V$TRANSACTION": {Columns: "XIDUSN:n XIDSLOT:n XIDSQN:n XID:r ADDR:r START_SCN:n START_DATE:d STATUS=ACTIVE SES_ADDR:r CON_ID:n", Fill: func(s instance, add views.Add) {
		config := s.server.options.Redo
		for _, active := range s.DB.Active() {
			t, owner := active.Transaction(), "workload"
			if t.Start == 0 || active.Thread != s.number || s.site.logs.Standby {
				continue
			}
			if i := slices.IndexFunc(s.server.sessions, func(other *session) bool { return other.Session == active }); i >= 0 {
				owner = s.server.sessions[i].address()
			}
			xid := mining.RawXID(t.XID, config.BigEndian)
			for _, c := range s.visibleContainers(config.Container) {
				add(scalar.Int(t.XID.Segment), scalar.Int(t.XID.Slot), u32(t.XID.Sequence), xid, xid, scn(t.Start), date(t.Time), owner, scalar.Int(c.ID))
			}
		}
	}},
	"V$SESSION": {Columns: "SADDR:r SID:n SERIAL#:n=1 USERNAME STATUS TYPE=USER PROGRAM= MACHINE=localhost OSUSER= MODULE= CON_ID:n", Fill: func(s instance, add views.Add) {
		for _, other := range s.server.sessions {
			if other.site == s.site && other.Session.Thread == s.number {
				add(other.address(), n(other.id), other.User, choose(other == s.session, "ACTIVE", "INACTIVE"), scalar.Int(other.container.ID))
			}
		}
	}},
	"V$SESSION_CONNECT_INFO": {Columns: "SID:n SERIAL#:n=1 AUTHENTICATION_TYPE=DATABASE NETWORK_SERVICE_BANNER:s", Fill: func(s instance, add views.Add) {
		for _, other := range s.server.sessions {
			add(n(other.id), "TCP/IP NT Protocol Adapter for Linux")
			if add(n(other.id), "Encryption service for Linux"); other.logon.Encrypted {
				add(n(other.id), "AES256 Encryption service adapter for Linux")
			}
		}
	}},
	"V$LOGMNR_LOGS": {Columns: "FILENAME:s THREAD_ID:n THREAD_SQN:n LOW_SCN:n NEXT_SCN:n STATUS:n=0 INFO=", Fill: func(s instance, add views.Add) {
		for _, f := range s.miner.logs {
			add(f.Name, n(f.Thread), u32(f.Sequence), scn(f.Low), scn(cmp.Or(f.Next, highestSCN)))
		}
	}},
	"V$DATAFILE": {Columns: "FILE#:n TS#:n NAME STATUS=ONLINE UNRECOVERABLE_CHANGE#:n CON_ID:n", Fill: func(s instance, add views.Add) {
		for i, name := range s.tablespaces() {
			add(n(i+1), n(i), strings.ToLower(name)+"01.dbf", scn(s.DB.Unrecoverable[name]), scalar.Int(s.container.ID))
		}
	}},
	"V$TABLESPACE": {Columns: "TS#:n NAME CON_ID:n", Fill: func(s instance, add views.Add) {
		for i, name := range s.tablespaces() {
			add(n(i), name, scalar.Int(s.container.ID))
		}
	}},
	"V$UNDOSTAT": {Columns: "BEGIN_TIME:d END_TIME:d TUNED_UNDORETENTION:n=900 CON_ID:n=0", Fill: func(s instance, add views.Add) {
		add(date(s.server.incarnation().Time), date(time.Now()))
	}},
}

// visibleContainers returns the containers, from an id up, that the session can see.
func (s *session) visibleContainers(from uint16) []mining.Container {
	return slices.DeleteFunc(s.server.containers(), func(c mining.Container) bool { return c.ID < from || s.inPDB() && c.ID != s.container.ID })
}

func containersView(from uint16) fixedView {
	return fixedView{Columns: "CON_ID:n DBID:n CON_UID:n GUID:r NAME OPEN_MODE CREATE_SCN:n", Fill: func(s instance, add views.Add) {
		for _, c := range s.visibleContainers(from) {
			add(scalar.Int(c.ID), u32(c.DBID), u32(redolog.ContainerUID(c.ID)), c.GUID, c.Name, s.openMode(), scn(c.Created))
		}
	}}
}
