package value

import (
	"slices"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

// codePages lists the character sets other than Unicode and ASCII. A test holds
// every code of each to Oracle's own table, as go-ora has it; go-ora has none
// for ZHS32GB18030. Blocks that start from U+E000 to U+F8FF are the areas for
// user-defined characters, which hold the rare characters of people's names.
var codePages = []codePage{
	{name: "WE8ISO8859P1", web: charmap.ISO8859_1},
	{name: "EE8ISO8859P2", web: charmap.ISO8859_2},
	{name: "SE8ISO8859P3", web: charmap.ISO8859_3},
	{name: "NEE8ISO8859P4", web: charmap.ISO8859_4, edits: []block{one(0xaf, 0x02c9)}},
	{name: "CL8ISO8859P5", web: charmap.ISO8859_5},
	{name: "AR8ISO8859P6", web: charmap.ISO8859_6},
	{name: "EL8ISO8859P7", web: charmap.ISO8859_7, edits: []block{one(0xa5, unassigned), one(0xaa, unassigned)}},
	{name: "IW8ISO8859P8", web: charmap.ISO8859_8},
	{name: "WE8ISO8859P9", web: charmap.ISO8859_9},
	{name: "NE8ISO8859P10", web: charmap.ISO8859_10, edits: []block{one(0xbd, unassigned)}},
	{name: "BLT8ISO8859P13", web: charmap.ISO8859_13},
	{name: "CEL8ISO8859P14", web: charmap.ISO8859_14},
	{name: "WE8ISO8859P15", web: charmap.ISO8859_15},

	{name: "EE8MSWIN1250", web: charmap.Windows1250},
	{name: "CL8MSWIN1251", web: charmap.Windows1251},
	{name: "WE8MSWIN1252", web: charmap.Windows1252},
	{name: "EL8MSWIN1253", web: charmap.Windows1253, gapsFrom: 0xf8f9},
	{name: "TR8MSWIN1254", web: charmap.Windows1254},
	{name: "IW8MSWIN1255", web: charmap.Windows1255, gapsFrom: 0xf88d},
	{name: "AR8MSWIN1256", web: charmap.Windows1256},
	{name: "BLT8MSWIN1257", web: charmap.Windows1257, gapsFrom: 0xf8fc},
	{name: "VN8MSWIN1258", web: charmap.Windows1258},
	{name: "TH8TISASCII", web: charmap.Windows874, gapsFrom: 0xf8c1},

	{name: "CL8KOI8R", web: charmap.KOI8R, edits: []block{one(0x94, 0x220e), one(0x95, 0x2022)}},
	{name: "CL8KOI8U", web: charmap.KOI8U, edits: []block{one(0xae, 0x255d), one(0xbe, 0x256c)}},
	{name: "US8PC437", web: charmap.CodePage437, edits: []block{one(0xe1, 0x03b2), one(0xe6, 0x03bc), one(0xfe, 0x220e)}},
	{name: "WE8PC850", web: charmap.CodePage850},
	{name: "EE8PC852", web: charmap.CodePage852},
	{name: "WE8PC858", web: charmap.CodePage858},
	{name: "RU8PC866", web: charmap.CodePage866},

	{name: "JA16SJISTILDE", web: japanese.ShiftJIS, form: shiftJIS, edits: shiftJISEdits},
	{name: "JA16SJIS", web: japanese.ShiftJIS, form: shiftJIS, edits: slices.Concat(shiftJISEdits, []block{one(0x8160, waveDash)})},
	{name: "JA16EUCTILDE", web: japanese.EUCJP, form: eucJP, edits: eucJPEdits},
	{name: "JA16EUC", web: japanese.EUCJP, form: eucJP, edits: slices.Concat(eucJPEdits, []block{one(0xa1c1, waveDash)})},
	{name: "ZHS16GBK", web: simplifiedchinese.GBK, form: gbk, gapsFrom: 0xe766, edits: slices.Concat(gbkUserAreas, []block{
		// The web's GBK takes these from GB 18030.
		one(0xa2e3, unassigned), one(0xa8bf, unassigned), {0xa989, 0xa995, unassigned}, {0xfe50, 0xfea0, unassigned},
	})},
	{name: "ZHS32GB18030", web: simplifiedchinese.GB18030, form: gb18030, edits: slices.Concat(gbkUserAreas, []block{one(0x80, unassigned)})},
	{name: "KO16MSWIN949", web: korean.EUCKR, form: gbk, edits: []block{{0xc9a1, 0xc9fe, 0xe000}, {0xfea1, 0xfefe, 0xe05e}}},
	{name: "ZHT16MSWIN950", web: traditionalchinese.Big5, form: big5, edits: []block{
		// The web's Big5 fills the user-defined areas with Hong Kong's characters.
		{0xfa40, 0xfefe, 0xe000}, {0x8e40, 0xa0fe, 0xe311}, {0x8140, 0x8dfe, 0xeeb8}, {0xc6a1, 0xc6fe, 0xf6b1}, {0xc740, 0xc8fe, 0xf70f},
		{0xa3c0, 0xa3e0, unassigned}, one(0xf9fe, 0x2593),
	}},
}

// waveDash stands where the web, and the sets named TILDE, have a full-width tilde.
const waveDash = 0x301c

var (
	shiftJISEdits = []block{one(0x80, unassigned), {0xf040, 0xf9fc, 0xe000}}
	eucJPEdits    = []block{
		one(0xa1c2, 0x2016), one(0xa1dd, 0x2212),
		{0xada1, 0xadfe, unassigned}, {0xf9a1, 0xfcfe, unassigned}, // NEC's and IBM's extensions
	}
	gbkUserAreas = []block{{0xaaa1, 0xaffe, 0xe000}, {0xf8a1, 0xfefe, 0xe234}, {0xa140, 0xa7a0, 0xe4c6}}
)

func one(code uint16, r rune) block { return block{code, code, r} }
