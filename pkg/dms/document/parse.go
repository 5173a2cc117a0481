// Package document reads the JSON files of AWS DMS as people save them.
//
// Encoding, line ends, the letter case of keys and the quotes round a number
// make no difference. Text that is not JSON is never repaired: the error gives
// the file, line, column and cause. Every error is a [stop.Error], and quotes no
// value that its caller did not ask to have checked, as files hold passwords.
package document

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"redoline/pkg/stop"
)

// Input past these limits is refused. DMS itself takes 2 MB of mappings.
const (
	MaxBytes  = 16 << 20
	MaxValues = 1_000_000
	MaxDepth  = 32
)

// ReadFile parses the file at path.
func ReadFile(path string) (*Node, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return ParseText(path, text)
}

// ReadText returns the text of a file as UTF-8, with no byte-order mark. The path
// may start with file://, as it does for the AWS CLI.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(strings.TrimPrefix(path, "file://"))
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: MaxBytes + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, unreadable(path, err)
	}
	if limited.N == 0 {
		return nil, misconfigured(path, fmt.Sprintf("the file is larger than %d MiB", MaxBytes>>20), "give the file of one task")
	}
	return text, nil
}

func unreadable(name string, err error) error {
	return misconfigured(name, "cannot read the file: "+err.Error(), "check its name and permissions")
}

func misconfigured(subject, problem, remedy string) *stop.Error {
	return &stop.Error{Subject: subject, Problem: problem, Remedy: remedy, Misconfigured: true}
}

// ParseText parses JSON in UTF-8. Errors call it name.
func ParseText(name string, text []byte) (*Node, error) {
	p := parser{text: text, at: place{file: name, line: 1, column: 1}}
	p.decoder = jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	root := new(Node)
	if err := p.value(root); err != nil {
		return nil, err
	}
	if next := p.nextOffset(blanks); next < len(text) {
		return nil, p.placeOf(next).fault("more text follows the end of the JSON",
			`keep one JSON value in the file, and match every bracket; several rules go in {"rules": [ ... ]}`)
	}
	return root, nil
}

const blanks = " \t\r\n"

// place is where a value starts. Columns count characters.
type place struct {
	file         string
	line, column int
}

func (p place) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s, line %d, column %d", p.file, p.line, p.column)
}

func (p place) fault(problem, remedy string) *stop.Error {
	return misconfigured(p.String(), problem, remedy)
}

type parser struct {
	text    []byte
	decoder *jsontext.Decoder
	values  int
	// at is the place of text[offset].
	at     place
	offset int
}

// placeOf takes offsets in rising order.
func (p *parser) placeOf(offset int) place {
	for ; p.offset < offset; p.offset++ {
		switch b := p.text[p.offset]; {
		case b == '\n':
			p.at.line, p.at.column = p.at.line+1, 1
		case b&0xC0 != 0x80:
			p.at.column++
		}
	}
	return p.at
}

// nextOffset returns the offset of the first unread byte that is not in skip.
func (p *parser) nextOffset(skip string) int {
	return len(p.text) - len(bytes.TrimLeft(p.text[p.decoder.InputOffset():], skip))
}

func (p *parser) token() (jsontext.Token, place, error) {
	start := p.nextOffset(blanks + ",:")
	token, err := p.decoder.ReadToken()
	if err != nil {
		return token, place{}, p.explain(err)
	}
	return token, p.placeOf(start), nil
}

// value reads the next value into n. A member keeps the place of its key.
func (p *parser) value(n *Node) error {
	token, at, err := p.token()
	if err != nil {
		return err
	}
	if n.at.line == 0 {
		n.at = at
	}
	if p.values++; p.values > MaxValues {
		return at.fault(fmt.Sprintf("the file holds more than %d values", MaxValues), "give the file of one task")
	}
	if p.decoder.StackDepth() > MaxDepth {
		return at.fault(fmt.Sprintf("brackets nest more than %d deep", MaxDepth), "check that this is a DMS file")
	}
	switch token.Kind() {
	case '{':
		n.kind = Object
		return p.members(n)
	case '[':
		n.kind = List
		return p.items(n)
	case 'n':
		n.kind = Null
	default:
		n.kind, n.text = Scalar, token.String()
	}
	return nil
}

func (p *parser) items(list *Node) error {
	for p.decoder.PeekKind() != ']' {
		item := &Node{parent: list, index: len(list.children)}
		if err := p.value(item); err != nil {
			return err
		}
		list.children = append(list.children, item)
	}
	_, _, err := p.token()
	return err
}

func (p *parser) members(object *Node) error {
	seen := map[string]*Node{}
	for {
		key, at, err := p.token()
		if err != nil || key.Kind() == '}' {
			return err
		}
		member := &Node{parent: object, key: key.String(), at: at}
		if err := p.value(member); err != nil {
			return err
		}
		if err := object.add(member, seen); err != nil {
			return err
		}
	}
}

// add adds a member to an object. A key may repeat if the values agree.
func (n *Node) add(member *Node, seen map[string]*Node) error {
	folded := strings.ToLower(member.key)
	first, repeated := seen[folded]
	if !repeated {
		seen[folded] = member
		n.children = append(n.children, member)
	} else if !first.equal(member) {
		return member.Fault(fmt.Sprintf("the key is also at %s, with another value", first.at), "keep one of the two")
	}
	return nil
}
