package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"redoline/health"
	"redoline/health/page"
	"redoline/pkg/listen"
	"redoline/pkg/stop"
	"redoline/schemas/registry"
)

// serviceFlags are those of every command that keeps running.
type serviceFlags struct {
	taskFlags
	memoryFlags
	guard         listen.Guard
	listen        string
	untilCaughtUp bool
}

// The default ports differ so that both services can share a host.
const (
	captureAddress = "127.0.0.1:9470"
	applyAddress   = "127.0.0.1:9471"
)

func (f *serviceFlags) add(cmd *cobra.Command, address string) {
	f.taskFlags.add(cmd)
	f.memoryFlags.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.guard.Token, "listen-token", "", "`secret` that requests to --listen must carry, as a Bearer token or a basic password: "+secretForms)
	flags.BoolVar(&f.guard.Anyone, "listen-open", false, "let anyone who reaches --listen read it, with no token")
	flags.StringVar(&f.guard.TLS.Cert, "listen-cert", "", "PEM `file` of a certificate, to serve --listen with TLS")
	flags.StringVar(&f.guard.TLS.Key, "listen-key", "", "PEM `file` of that certificate's key")
	flags.StringVar(&f.listen, "listen", address, "`address` of the status page, /metrics and the probes; if the default is taken, a free port is used")
	flags.BoolVar(&f.untilCaughtUp, "until-caught-up", false, "exit once all that was committed at the start is handled")
}

// endpoint is a service's HTTP side.
type endpoint struct {
	gathered *prometheus.Registry
	server   *http.Server
	stop     context.CancelFunc
}

// start listens for services with these budgets of memory.
func (f *serviceFlags) start(cmd *cobra.Command, budgets []int64, schemas *registry.Server, monitors []*health.Monitor) (*endpoint, error) {
	host, port, err := net.SplitHostPort(f.listen)
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	}
	if err != nil && !cmd.Flags().Changed("listen") {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, stop.Misuse("--listen "+f.listen, err.Error(), "give a free address, as HOST:PORT")
	}
	mux := http.NewServeMux()
	gathered := prometheus.NewRegistry()
	gathered.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	process := health.Process{Version: cmd.Root().Version, SpillDir: f.spillDir}
	for _, budget := range budgets {
		process.Budget += budget
	}
	gathered.MustRegister(process, health.Collector(monitors))
	health.Mount(mux, monitors)
	page.Mount(mux, monitors)
	mux.Handle("GET /metrics", promhttp.HandlerFor(gathered, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	e := &endpoint{
		gathered: gathered,
		server:   &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second},
	}
	if schemas != nil {
		schemas.Mount(mux)
	}
	listener, address, err := f.guard.Wrap(cmd.Context(), e.server, listener)
	if err != nil {
		return nil, err
	}
	go func() {
		if err := e.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("no longer serving metrics", "cause", err)
		}
	}()
	watching, stop := context.WithCancel(cmd.Context())
	for _, m := range monitors {
		go m.Run(watching)
	}
	e.stop = stop
	slog.Info("listening", "metrics", address+"/metrics", "page", address)
	return e, nil
}

func (e *endpoint) metrics(task string) prometheus.Registerer {
	return prometheus.WrapRegistererWith(prometheus.Labels{"task": task}, e.gathered)
}

func (e *endpoint) close() {
	e.stop()
	_ = e.server.Close()
}
