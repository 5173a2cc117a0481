package dictionary

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"redoline/pkg/stop"
)

// maxFileBytes is some forty times the size of a dictionary of 3,000 tables.
const maxFileBytes = 256 << 20

// Load reads a dictionary file.
func Load(path string) (*Dictionary, error) {
	var d *Dictionary
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		d, err = Parse(file)
	}
	if err != nil {
		return nil, &stop.Error{
			Subject: "dictionary " + path, Problem: err.Error(), Misconfigured: true,
			Remedy: `correct the file; the least that it needs is {"tables":[{"schema":"HR","name":"JOBS","object":72726,"key":["ID"],"columns":[{"name":"ID","type":"NUMBER(10)"}]}]}`,
		}
	}
	return d, nil
}

// Parse reads a dictionary in JSON, and checks it.
func Parse(r io.Reader) (*Dictionary, error) {
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(r, maxFileBytes), unicode.BOMOverride(transform.Nop)))
	switch {
	case err != nil:
		return nil, err
	case len(text) >= maxFileBytes:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	case !utf8.Valid(text):
		return nil, errors.New("it is not UTF-8 text")
	}
	// A newer format is told as such, not by the first field that is new in it.
	var head struct{ Version int }
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, explainJSON(text, err)
	}
	if head.Version > Version {
		return nil, fmt.Errorf("it has format version %d, and this release of Redoline reads up to %d", head.Version, Version)
	}
	d := &Dictionary{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields() // A misspelt "key" must not make a table keyless.
	if err := decoder.Decode(d); err != nil {
		return nil, explainJSON(text, err)
	}
	if err := checkRepeats(json.NewDecoder(bytes.NewReader(text))); err != nil {
		return nil, err
	}
	d.Version = Version
	return d, d.complete()
}

// checkRepeats reads one valid value, and refuses a field that comes twice in an
// object. Package json would keep the last, and so could lose a table or a key.
func checkRepeats(decoder *json.Decoder) error {
	opening, err := decoder.Token()
	if _, nested := opening.(json.Delim); !nested {
		return err
	}
	var names []string
	for decoder.More() {
		if opening == json.Delim('{') {
			token, _ := decoder.Token()
			name := strings.ToLower(fmt.Sprint(token))
			if slices.Contains(names, name) {
				return fmt.Errorf("%q is given twice in one object", name)
			}
			names = append(names, name)
		}
		if err := checkRepeats(decoder); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func explainJSON(text []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not valid JSON: %w", line(syntax.Offset), err)
	}
	if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %q cannot be a JSON %s", line(kind.Offset), kind.Field, kind.Value)
	}
	return errors.New(strings.TrimPrefix(err.Error(), "json: "))
}

// Write writes d as [Parse] reads it.
func (d *Dictionary) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(d)
}
