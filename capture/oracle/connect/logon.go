package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strconv"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"

	"redoline/pkg/certs"
	"redoline/pkg/secret"
	"redoline/pkg/stop"
)

// sessionSettings make the text of dates and numbers complete, and the same on every server.
const sessionSettings = `ALTER SESSION SET NLS_DATE_FORMAT='SYYYY-MM-DD HH24:MI:SS'` +
	` NLS_TIMESTAMP_FORMAT='SYYYY-MM-DD HH24:MI:SS.FF9' NLS_TIMESTAMP_TZ_FORMAT='SYYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM'` +
	` NLS_NUMERIC_CHARACTERS='.,' NLS_CALENDAR='GREGORIAN' NLS_SORT='BINARY' NLS_COMP='BINARY' TIME_ZONE='+00:00'`

// shiftedCharsets are the EBCDIC sets on whose shift bytes the driver loops for ever.
var shiftedCharsets = []int{833, 835, 842, 853, 864}

// Open logs on, once. The context bounds only the logon. The passwords, the
// wallet and the certificates are read anew each time, so they can be rotated.
func (s *Source) Open(ctx context.Context) (*Session, error) {
	password, err := read(ctx, s.secrets.password)
	if err != nil {
		return nil, err
	}
	walletPassword, err := read(ctx, s.secrets.walletPassword)
	if err != nil {
		return nil, err
	}
	config, err := s.driverConfig(password, walletPassword)
	if err != nil && s.secrets.refusals.loggedOn.Load() { // The files may be half renewed.
		return nil, &lostError{s, err}
	} else if err != nil {
		return nil, s.misconfigured(err.Error(), "correct the file that the URL names")
	}
	return s.sparingly(ctx, password, func() (*Session, error) { return s.open(ctx, config) })
}

func read(ctx context.Context, from *secret.Secret) (string, error) {
	if from == nil {
		return "", nil
	}
	login, err := from.Read(ctx)
	return login.Password, err
}

func (s *Source) open(ctx context.Context, config *configurations.ConnectionConfig) (*Session, error) {
	logon, cancel := context.WithTimeout(ctx, s.connectTimeout)
	defer cancel()
	session := &Session{source: s, socket: &socket{source: s, logon: logon}}
	config.Dialer = session.socket
	if err := session.logOn(logon, config); err != nil {
		session.Close()
		if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			err = &lostError{s, fmt.Errorf("no logon within %v", s.connectTimeout)}
		}
		return nil, session.socket.explain(err)
	}
	return session, nil
}

// logOn makes a connection of its own: those of database/sql share the
// character set of the first database that any of them met.
func (s *Session) logOn(ctx context.Context, config *configurations.ConnectionConfig) error {
	err := s.call(ctx, "", func() (err error) {
		conn, err := goora.NewConnection("", config)
		if err == nil {
			err = conn.Open()
		}
		if err == nil {
			s.conn, s.socket.reply.buffer = conn, replyBuffer(conn)
		}
		return err
	})
	if err != nil {
		return err
	}
	encrypted, checksummed := nativeServices(s.conn)
	switch source := s.source; {
	case source.encryption == required && !encrypted:
		return source.misconfigured("the URL requires native encryption, and the server did not agree to it",
			"set SQLNET.ENCRYPTION_SERVER=ACCEPTED in the server's sqlnet.ora, or use TLS with ssl=true")
	case source.integrity == required && !checksummed:
		return source.misconfigured("the URL requires data integrity, and the server did not agree to it",
			"set SQLNET.CRYPTO_CHECKSUM_SERVER=ACCEPTED in the server's sqlnet.ora, or use TLS with ssl=true")
	case slices.Contains(shiftedCharsets, charsetID(s.conn)):
		return &stop.Error{Subject: source.String(), Problem: "its character set is EBCDIC with shift codes, which cannot be read",
			Remedy: "replicate from a database in another character set"}
	case source.privilege == "SYSASM": // An ASM instance has no data to format.
		return nil
	}
	return s.SetFormats(ctx)
}

// SetFormats makes the session spell numbers with a point, and times in full and
// in UTC. Every logon does so; one that changes its container should do it again.
func (s *Session) SetFormats(ctx context.Context) error { return s.Exec(ctx, sessionSettings) }

func (s *Source) driverConfig(password, walletPassword string) (config *configurations.ConnectionConfig, err error) {
	// Only a wallet can make this fail, and a damaged one can make it panic.
	err = guard(func() (err error) {
		config, err = goora.ParseConfig(s.driverURL(password != "", walletPassword))
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the wallet cannot be used: its folder needs cwallet.sso, or ewallet.p12 with the option wallet_password")
	} else if err != nil {
		return nil, fmt.Errorf("the wallet cannot be used: %w", err)
	}
	config.Password = cmp.Or(password, config.Password)
	config.Timeout = s.timeout
	if s.files != (certs.Files{}) {
		if config.TLSConfig, err = s.files.Load(); err != nil {
			return nil, fmt.Errorf("ssl_ca, ssl_cert or ssl_key: %w", err)
		}
		config.TLSConfig.InsecureSkipVerify = s.skipVerify
	}
	return config, nil
}

// driverURL holds a stand-in for the password. With none, the driver looks in the wallet.
func (s *Source) driverURL(hasPassword bool, walletPassword string) string {
	query := url.Values{"SERVER": s.servers[1:]}
	set := func(name, value string) {
		if value != "" {
			query.Set(name, value)
		}
	}
	set("PROGRAM", "redoline")
	set("SERVER LOCATION", "UTC") // A DATE is then its wall clock, whatever the server's zone.
	set("connStr", s.descriptor)
	set("SID", s.sid)
	set("INSTANCE NAME", s.instance)
	set("DBA PRIVILEGE", s.privilege)
	set("SSL", strconv.FormatBool(s.tls))
	set("SSL VERIFY", strconv.FormatBool(!s.skipVerify))
	set("WALLET", s.wallet)
	set("WALLET PASSWORD", walletPassword)
	set("ENCRYPTION", s.encryption)
	set("DATA INTEGRITY", s.integrity)
	u := url.URL{Scheme: "oracle", User: url.User(s.user), Host: s.servers[0], Path: "/" + cmp.Or(s.service, s.sid), RawQuery: query.Encode()}
	if hasPassword {
		u.User = url.UserPassword(s.user, "-")
	}
	return u.String()
}

func (s *Source) misconfigured(problem, remedy string) *stop.Error {
	return &stop.Error{Subject: s.String(), Problem: problem, Remedy: remedy, Misconfigured: true}
}
