package script

import (
	"regexp"
	"strings"
)

// Step is a statement, or a comment line between statements.
type Step struct {
	Line      int
	Text      string
	IsComment bool
}

var (
	firstWord = regexp.MustCompile(`^\w+`)
	// piece matches what splitting must see whole: comments, quotes, a lone slash, words and semicolons.
	piece = regexp.MustCompile(`(?ism)--[^\n]*|/\*.*?\*/|\bn?q'(?:\[.*?\]|\(.*?\)|\{.*?\}|<.*?>|!.*?!|#.*?#|\|.*?\|)'|'[^']*'|"[^"]*"|^[ \t]*/[ \t\r]*$|END\s+(?:IF|LOOP)\b|[\w$#]+|\S`)
)

// Split cuts a script into its steps. EXEC x becomes a block that calls x.
func Split(script string) (steps []Step) {
	start, depth, line, counted := -1, 0, 1, 0
	isBlock, closed := false, false
	add := func(from int, text string, isComment bool) {
		line, counted = line+strings.Count(script[counted:from], "\n"), from
		if word := firstWord.FindString(text); !isComment && (strings.EqualFold(word, "EXEC") || strings.EqualFold(word, "EXECUTE")) {
			text = "BEGIN" + text[len(word):] + "; END;"
		}
		steps = append(steps, Step{line, strings.TrimSpace(text), isComment})
	}
	end := func(at int) {
		if start >= 0 {
			add(start, script[start:at], false)
		}
		start = -1
	}
	for _, at := range piece.FindAllStringIndex(script, -1) {
		text := strings.ToUpper(script[at[0]:at[1]])
		switch {
		case strings.HasPrefix(text, "--"):
			if start < 0 {
				add(at[0], script[at[0]+2:at[1]], true)
			}
		case strings.HasPrefix(text, "/*"):
		case strings.TrimSpace(text) == "/" && isAlone(script, at[0], at[1]):
			end(at[0])
		case text == ";" && (!isBlock || start < 0):
			end(at[0])
		case text == ";" && closed:
			end(at[1])
		default:
			if start < 0 {
				start, depth, isBlock = at[0], 0, text == "BEGIN" || text == "DECLARE"
			}
			switch text {
			case "BEGIN", "CASE":
				depth++
			case "END":
				depth--
			}
			closed = text == "END" && depth == 0
		}
	}
	end(len(script))
	return steps
}

func isAlone(script string, from, to int) bool {
	return (from == 0 || script[from-1] == '\n') && (to == len(script) || script[to] == '\n')
}
