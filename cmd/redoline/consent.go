package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"redoline/pkg/stop"
)

// consentFlags are those of a command that shows what it would do, and then does it.
type consentFlags struct{ yes, json bool }

func (f *consentFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.yes, "yes", false, "go ahead without asking")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
}

// aside is where text goes that is not the report.
func (f *consentFlags) aside(cmd *cobra.Command) io.Writer {
	if f.json {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// outcome is the JSON of such a command.
type outcome[T any] struct {
	Plan T    `json:"plan"`
	Done bool `json:"done"`
}

// withConsent describes plan, and calls act if the operator agrees.
func withConsent[T any](cmd *cobra.Command, f consentFlags, plan T, description, done string, act func() error) error {
	out := f.aside(cmd)
	fmt.Fprint(out, description)
	err := f.ask(cmd)
	if err == nil {
		err = act()
	}
	if err == nil {
		fmt.Fprintln(out, done)
	}
	if f.json {
		if err := printJSON(cmd.OutOrStdout(), outcome[T]{plan, err == nil}); err != nil {
			return err
		}
	}
	return err
}

func (f *consentFlags) ask(cmd *cobra.Command) error {
	if f.yes {
		return nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return stop.Misuse(cmd.Name(), "nothing was changed, as there is no terminal to ask on", "add --yes")
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Nothing was changed.")
	return errReported
}
