package statsdjvm

import (
	"bufio"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"profwrap/wrapper/internal/problem"
)

// Reports are read a line at a time, so these two bound the receiver's memory.
const (
	maxConnections = 8
	maxLineBytes   = 1 << 20
)

// receiver takes InfluxDB's write requests. It lives as long as its JVM, also between recordings: an agent that is
// refused prints a stack trace as the JVM exits.
type receiver struct {
	address netip.AddrPort
	// password keeps out the pod's other containers, which share the loopback interface.
	password string
	journal  *journal
	server   *http.Server
	reports  atomic.Int64
}

func listen(journal *journal) (*receiver, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, problem.New(fmt.Errorf("cannot listen for statsd-jvm-profiler's reports: %w", err), "give the container a loopback interface")
	}
	r := &receiver{address: listener.Addr().(*net.TCPAddr).AddrPort(), password: rand.Text(), journal: journal}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /write", r.write)
	r.server = &http.Server{
		Handler: routes, MaxHeaderBytes: 8 << 10, ErrorLog: log.New(io.Discard, "", 0),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
	}
	go func() { _ = r.server.Serve(netutil.LimitListener(listener, maxConnections)) }() // It ends only when closed.
	return r, nil
}

func (r *receiver) close() { r.server.Close() }

func (r *receiver) write(response http.ResponseWriter, request *http.Request) {
	if subtle.ConstantTimeCompare([]byte(request.URL.Query().Get("p")), []byte(r.password)) != 1 {
		response.Header().Set("Connection", "close")
		response.WriteHeader(http.StatusUnauthorized)
		return
	}
	lines := bufio.NewScanner(request.Body)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		if point, err := parsePoint(lines.Text()); err != nil {
			r.journal.noteLoss(err)
		} else if len(point.frames) > 0 {
			r.journal.add(point)
		}
	}
	if err := lines.Err(); err != nil {
		r.journal.noteLoss(fmt.Errorf("a report of the agent's was cut short: %w", err))
	}
	r.reports.Add(1)
	response.WriteHeader(http.StatusNoContent) // The agent would not send it again.
}
