package value

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sijms/go-ora/v2/converters"
	"pgregory.net/rapid"
)

// codes returns every sequence that might be one character beyond ASCII.
func codes(f form) [][]byte {
	var all [][]byte
	for lead := 0x80; lead <= 0xff; lead++ {
		if f == singleByte || f == shiftJIS && lead > 0xa0 && lead < 0xe0 || f == gbk && lead == 0x80 {
			all = append(all, []byte{byte(lead)})
			continue
		}
		for trail := range 256 {
			if f != eucJP || lead != eucThreeBytes {
				all = append(all, []byte{byte(lead), byte(trail)})
			}
			if f == eucJP {
				all = append(all, []byte{eucThreeBytes, byte(lead), byte(trail)})
			}
		}
	}
	return all
}

// oracleCharacter returns what Oracle's table has for a code, if anything.
func oracleCharacter(oracle converters.IStringConverter, f form, code []byte) (string, bool) {
	// go-ora's tables for Shift JIS run into other data after the last kanji, EAA4.
	if f == shiftJIS && code[0] == 0xea && code[1] > 0xa4 {
		return "", false
	}
	// An unassigned code gives a replacement character, which for JA16EUC is U+A1A9.
	// Half a character comes back as it is.
	s := oracle.Decode(code)
	return s, utf8.ValidString(s) && s != "?" && s != "\uFFFD" && (f != eucJP || s != "\ua1a9")
}

func TestCodePagesAgreeWithOraclesTables(t *testing.T) {
	ids := corpusRows(t, "charset-ids.jsonl")
	for _, page := range codePages {
		if page.form == gb18030 {
			continue
		}
		t.Run(page.name, func(t *testing.T) {
			i := slices.IndexFunc(ids, func(row corpusRow) bool { return row.Name == page.name })
			if i < 0 {
				t.Fatal("Oracle has no such character set")
			}
			oracle, c := converters.NewStringConverter(int(ids[i].ID)), column(t, Settings{CharacterSet: page.name}, "LONG")
			for b := range byte(utf8.RuneSelf) {
				expect(t, c, []byte{b}, oracle.Decode([]byte{b}))
			}
			wrong := 0
			for _, code := range codes(page.form) {
				want, assigned := oracleCharacter(oracle, page.form, code)
				if got, err := decode(t, c, code); assigned != (err == nil) || assigned && got != want {
					t.Errorf("%x = %+q, %v; Oracle's table has %+q", code, got, err, want)
					if wrong++; wrong == 5 {
						return
					}
				}
			}
		})
	}
}

func TestUnicodeFormsAgree(t *testing.T) {
	utf8Column, utf16Column := column(t, Settings{}, "LONG"), column(t, Settings{}, "NVARCHAR2(2000)")
	cesu8Column := column(t, Settings{CharacterSet: "UTF8"}, "LONG")
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringN(1, 100, -1).Draw(t, "text")
		var asUTF16, asCESU8 []byte
		for _, unit := range utf16.Encode([]rune(want)) {
			asUTF16 = binary.BigEndian.AppendUint16(asUTF16, unit)
			if utf16.IsSurrogate(rune(unit)) {
				asCESU8 = append(asCESU8, 0xed, 0x80|byte(unit>>6&0x3f), 0x80|byte(unit&0x3f))
			} else {
				asCESU8 = utf8.AppendRune(asCESU8, rune(unit))
			}
		}
		expect(t, utf8Column, []byte(want), want)
		expect(t, utf16Column, asUTF16, want)
		expect(t, cesu8Column, asCESU8, want)
	})
}

func TestInvalidTextIsRefused(t *testing.T) {
	for _, r := range []struct{ set, hexes string }{
		{"AL32UTF8", "80 c3 c080 eda0bdedb880 f4908080"},
		{"UTF8", "f09f9880 eda0bd edb880eda0bd eda0bd616161"},
		{"AL16UTF16", "00 d83d d83d0061 de00d83d"},
		{"US7ASCII", "e9"},
		{"JA16SJIS", "81 8120"},
		{"JA16EUC", "8f 8fb0 8f30a1"},
		{"ZHS32GB18030", "80 8130 813081 8135f437 813a8130 a8bc fe39fe39"},
	} {
		settings, oracleType := Settings{CharacterSet: r.set}, "VARCHAR2(9)"
		if r.set == al16UTF16.name {
			settings, oracleType = Settings{}, "NVARCHAR2(9)"
		}
		c := column(t, settings, oracleType)
		for h := range strings.FieldsSeq(r.hexes) {
			if _, err := decode(t, c, unhex(t, h)); err == nil || errors.Is(err, ErrUnsupported) || !strings.HasSuffix(err.Error(), r.set) {
				t.Errorf("%s in %s: got error %v", h, r.set, err)
			}
		}
	}
}

func TestAByteBeyondASCIIIsSeenAnywhere(t *testing.T) {
	for length := range 40 {
		for i := range length {
			b := make([]byte, length)
			if b[i] = 0x80; isASCII(b) {
				t.Errorf("missed byte %d of %d", i, length)
			}
		}
	}
}

func TestDDLTextReplacesInvalidBytes(t *testing.T) {
	if got, want := database(t, Settings{CharacterSet: "JA16SJIS"}).Text([]byte("a\x82\xa0\xffb\x82")), "aあ\uFFFDb\uFFFD"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
