package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"redoline/e2e/orasim/script"
	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
)

type serveFlags struct {
	server.Options
	workload.Pace
	role, primaryListen, workload string
}

func serveCommand(started func()) *cobra.Command {
	var o serveFlags
	cmd := &cobra.Command{
		Use:   "serve --dir DIR",
		Short: "Run a database until interrupted, and print its URL when it is ready",
		Example: `  orasim serve --dir run --listen 127.0.0.1:1521
  orasim serve --dir run --role standby --asm --threads 4 --workload bank --rate 1000`,
		Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if o.role != "primary" && o.role != "standby" {
				return errors.New("the role must be primary or standby")
			}
			return o.Validate()
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			started()
			if o.Standby = o.role == "standby"; o.Standby {
				o.Listen, o.StandbyListen = o.primaryListen, o.Listen
			}
			srv, err := server.Start(o.Options)
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return errors.Join(serve(ctx, srv, o, cmd.OutOrStdout()), srv.Close())
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.Dir, "dir", "", "folder to keep the logs in")
	f.StringVar(&o.Listen, "listen", "127.0.0.1:0", "address to listen on; port 0 takes a free one")
	f.StringVar(&o.role, "role", "primary", "what --listen serves: primary, or standby, which comes with its primary")
	f.StringVar(&o.primaryListen, "primary-listen", "127.0.0.1:0", "address of a standby's primary")
	f.BoolVar(&o.ASM, "asm", false, "keep the logs where only the ASM instance can read them")
	f.BoolVar(&o.PDB, "pdb", false, "put the tables in a pluggable database, beside a twin with the same ids")
	f.DurationVar(&o.Heartbeat, "heartbeat", 0, "how long an idle thread stays silent (default 3s)")
	f.StringVar(&o.workload, "workload", "", "create the tables of orders, bank or shapes; --rate or --changes runs it")
	f.IntVar(&o.Changes, "changes", 0, "end the workload after so many row changes, and write its state")
	f.Float64Var(&o.Rate, "rate", 0, "row changes a second; 0 for as fast as possible")
	f.Uint64Var(&o.Redo.Seed, "seed", 0, "seed of the workload and of the logs' noise")
	redoFlags(f, &o.Redo, 16<<20)
	return cmd
}

func serve(ctx context.Context, srv *server.Server, o serveFlags, out io.Writer) error {
	if o.workload != "" {
		if err := srv.PrepareWorkload(o.workload, o.Redo.Seed); err != nil {
			return err
		}
	}
	site, others := srv.Primary, ""
	if o.Standby {
		site, others = srv.Standby, "primary: "+srv.URL()+"\n"
	}
	if o.ASM {
		others += "asm: " + site.ASMURL() + "\n"
	}
	if o.PDB {
		others += "root: " + site.RootURL() + "\n"
	}
	if _, err := fmt.Fprint(out, site.URL(), "\n", others); err != nil {
		return err
	}
	if o.Pace != (workload.Pace{}) {
		s, err := srv.RunWorkload(ctx, o.Pace)
		if err = errors.Join(err, srv.WriteState(o.Dir)); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "workload: %d changes in %d transactions\n", s.Changes, s.Transactions); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

func sqlCommand(started func()) *cobra.Command {
	var url string
	cmd := &cobra.Command{
		Use:     "sql --url URL FILE",
		Short:   "Run a script of Oracle SQL, and print the rows of its queries",
		Example: "  orasim sql --url oracle://APP:simulated@127.0.0.1:1521/ORASIM scenario.sql",
		Args:    cobra.ExactArgs(1),
		PreRunE: func(*cobra.Command, []string) error {
			if url == "" {
				return errors.New("--url is needed")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			started()
			read := func() ([]byte, error) { return os.ReadFile(args[0]) }
			if args[0] == "-" {
				read = func() ([]byte, error) { return io.ReadAll(cmd.InOrStdin()) }
			}
			text, err := read()
			if err != nil {
				return err
			}
			r := script.NewRunner(url)
			r.Output = cmd.OutOrStdout()
			return errors.Join(r.Run(cmd.Context(), string(text)), r.Close())
		},
	}
	cmd.Flags().StringVar(&url, "url", "", "oracle://user:password@host:port/service")
	return cmd
}
