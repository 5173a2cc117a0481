package dms

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"redoline/pkg/dms/document"
	"redoline/pkg/stop"
)

// AddressKeys are the keys that a URL takes the place of.
var AddressKeys = []string{"ServerName", "Port", "DatabaseName", "Username", "Password"}

// address is the parts of an endpoint's URL.
type address struct {
	host, database, user string
	port                 int
	// password is behind a pointer so that fmt cannot print it by reflection.
	password *string
	sslMode  string
}

func (a *address) rows(flag string) []row {
	note := "a part of the URL, unless `" + flag + "` is given"
	a.password = new(string)
	return []row{
		{"ServerName", Honoured, note, text(&a.host)},
		{"Port", Honoured, note, number(&a.port, 1, 1, 65535)},
		{"DatabaseName", Honoured, note, text(&a.database)},
		{"Username", Honoured, note, text(&a.user)},
		{"Password", Honoured, note, secret(a.password)},
		{"SslMode", Honoured, "TLS is required as it says, unless the URL has its own option for that", choice(&a.sslMode, "none", "require", "verify-ca", "verify-full")},
		{"CertificateArn", Accepted, "give the certificate as a file, in the URL's options", anything},
		{"EndpointIdentifier EndpointType EngineName EngineDisplayName EndpointArn Status KmsKeyId ExternalId Tags ResourceIdentifier IsReadOnly",
			Accepted, "it describes the endpoint to AWS", anything},
	}
}

func (a *address) needsTLS() bool { return a.sslMode != "" && a.sslMode != "none" }

// url returns "" if the settings name no server.
func (a *address) url(scheme string) string {
	host := strings.TrimSpace(a.host)
	if host == "" {
		return ""
	}
	u := url.URL{Scheme: scheme, Host: host, Path: "/" + a.database}
	if a.port != 0 {
		u.Host = net.JoinHostPort(host, strconv.Itoa(a.port))
	}
	if *a.password != "" {
		u.User = url.UserPassword(a.user, *a.password)
	} else if a.user != "" {
		u.User = url.User(a.user)
	}
	return u.String()
}

// withOption adds an option to a URL that lacks it.
func withOption(address, name, value string) string {
	if has := regexp.MustCompile(`(?i)(^|[?& ])` + name + `\s*=`); has.MatchString(address[strings.LastIndexByte(address, '@')+1:]) {
		return address
	}
	separator := "?"
	if !strings.Contains(address, "://") {
		separator = " " // PostgreSQL also takes key=value pairs.
	} else if strings.Contains(address, "?") {
		separator = "&"
	}
	return address + separator + name + "=" + value
}

// awsCredentials is the row of settings that have DMS ask AWS for a password.
func awsCredentials(keys, flag string, hasURL bool) row {
	return row{keys, Refused, "give `" + flag + "`, whose `password_from` can name the secret", func(v *document.Node, e *Entry) error {
		if hasURL {
			e.accept(flag + " is given, and has the credentials")
			return nil
		}
		return unlessOff("give the URL as "+flag+" or REDOLINE_"+strings.ToUpper(flag[2:])+", with password_from=aws-secret:ID")(v, e)
	}}
}

func authentication(hasURL bool) row {
	return row{"AuthenticationMethod", Honoured, "`password`; any other is refused unless the URL is given", func(v *document.Node, e *Entry) error {
		method, err := v.OneOf("password", "kerberos", "iam")
		if method != "" && method != "password" {
			if e.refuse("this setting cannot choose a login by "+method, "give the URL, with a password, or for PostgreSQL with password_from=aws-iam"); hasURL {
				e.accept("the URL is given, and has the credentials")
			}
		}
		return err
	}}
}

// endpointKind is what differs between the files of the two ends.
type endpointKind struct {
	flag, endpointType, member string
	engines                    []string
}

// open reads a flag's value: a file, or else the settings themselves. Either
// holds JSON or extra connection attributes.
func (k endpointKind) open(value string) (*document.Node, error) {
	name, content := k.flag, []byte(value)
	if _, err := os.Stat(value); err == nil || !strings.ContainsAny(value, "={") {
		name = value
		if content, err = document.ReadText(name); err != nil {
			return nil, err
		}
	}
	if start := strings.TrimSpace(string(content)); start == "" || strings.ContainsAny(start[:1], "{[\"/#`") {
		return document.ParseText(name, content)
	}
	return attributes(name, string(content))
}

// shorthand finds the AWS CLI's Key=value,Key=value.
var shorthand = regexp.MustCompile(`,\s*[A-Za-z_]{4,}=`)

func attributes(name, text string) (*document.Node, error) {
	object, err := document.ParseAttributes(name, text)
	members, _ := object.Members()
	for _, member := range members {
		value, _ := member.Verbatim()
		if shorthand.MatchString(value) && !strings.EqualFold(member.Key(), "AfterConnectScript") {
			return nil, member.Fault("commas seem to part the attributes", "part them with semicolons, or give the settings as JSON")
		}
	}
	return object, err
}

const attributesKey = "ExtraConnectionAttributes"

// layers returns the objects that hold an endpoint's settings.
func (k endpointKind) layers(root *document.Node) (layers []*document.Node, err error) {
	if root.Kind() == document.Scalar {
		text, _ := root.Verbatim()
		if root, err = attributes(root.Where(), text); err != nil {
			return nil, err
		}
	}
	if described, err := root.Endpoint(k.endpointType, k.engines...); err != nil {
		return nil, err
	} else if described != nil {
		root = described
	}
	extra, err := root.Get(attributesKey).Verbatim()
	if layers = []*document.Node{root, root.Get(k.member)}; extra != "" {
		var object *document.Node
		object, err = attributes("the string at "+root.Get(attributesKey).Where(), extra)
		layers = append(layers, object)
	}
	for i := 0; err == nil && i < len(layers); i++ {
		err = checkObject(layers[i])
	}
	return layers, err
}

// read judges every setting. An export repeats some in several layers.
func (k endpointKind) read(value string, rows []row) (report Report, err error) {
	root, err := k.open(value)
	if err != nil {
		return nil, err
	}
	layers, err := k.layers(root)
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		for key := range strings.FieldsSeq(r.keys) {
			if e, found := r.judgeLayers(key, layers); found {
				report = append(report, e)
			}
		}
	}
	for i, layer := range layers {
		known := keysOf(rows)
		if i == 0 {
			known = append(known, k.member, attributesKey)
		}
		for _, member := range layer.Unknown(known...) {
			report = append(report, unknown(member.Key(), member, document.Hint(member.Key(), known...)))
		}
	}
	return report, nil
}

func (r row) judgeLayers(key string, layers []*document.Node) (e Entry, found bool) {
	var first *document.Node
	for _, layer := range layers {
		switch value := layer.Get(key); {
		case value == nil || first != nil && value.Empty():
		case first.Empty():
			first, e = value, r.judge(key, value)
		case !agree(first, value):
			e.refuse(fmt.Sprintf("it is also at %s, with another value", value.Where()), "keep one of the two")
		}
	}
	return e, first != nil
}

func agree(a, b *document.Node) bool {
	if a.Kind() != document.Scalar || b.Kind() != document.Scalar {
		itemsA, errA := a.Items()
		itemsB, errB := b.Items()
		return errA == nil && errB == nil && slices.EqualFunc(itemsA, itemsB, agree)
	}
	textA, _ := a.Verbatim()
	textB, _ := b.Verbatim()
	onA, errA := a.Bool()
	onB, errB := b.Bool()
	return textA == textB || errA == nil && errB == nil && onA == onB
}

func lacking(flag, what string) error {
	return &stop.Error{
		Subject: sourceKind.flag, Problem: "the settings have no " + what, Misconfigured: true,
		Remedy: "add it, as exports leave out secrets, or give the URL as " + flag,
	}
}
