package mapping

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"redoline/pkg/dms/document"
	"redoline/pkg/wait"
)

// Origin is where rules come from: a list of tables, a file, or both.
type Origin struct {
	Tables, File string
	Read         func() (Rules, error)
}

const watchEvery = time.Second

// Watch sends the rules each time that their origin has changed and then stood
// still for a moment, until ctx ends. It logs those that cannot be read.
func Watch(ctx context.Context, log *slog.Logger, find func() (Origin, error)) <-chan Rules {
	look := func() (o Origin, content []byte, err error) {
		if o, err = find(); err == nil && o.File != "" {
			content, err = document.ReadText(o.File)
		}
		if err != nil {
			content = []byte(err.Error())
		}
		return o, append(content, o.Tables...), err
	}
	edits := make(chan Rules)
	_, taken, _ := look()
	go func() {
		for last := taken; wait.For(ctx, watchEvery) == nil; {
			o, now, err := look()
			still := bytes.Equal(now, last)
			if last = now; !still || bytes.Equal(now, taken) {
				continue
			}
			var rules Rules
			if taken = now; err == nil {
				rules, err = o.Read()
			}
			if err != nil {
				log.Error("the edited mapping is refused; going on with the last one", "cause", err)
				continue
			}
			select {
			case edits <- rules:
			case <-ctx.Done():
			}
		}
	}()
	return edits
}
