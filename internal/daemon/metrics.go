package daemon

import (
	"cmp"
	"net/http"
	"os"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/daemon/metrics"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/status/history"
	"github.com/gpud/gpud/internal/version"
)

func (d *daemon) getMetrics(w http.ResponseWriter, r *http.Request) error {
	write(w, http.StatusOK, metrics.ContentType, d.scrape(viewOf(r)))
	return nil
}

// scrape takes no lock, so neither the driver nor the disk can hold it up.
func (d *daemon) scrape(view owner.View) []byte {
	s := d.settled()
	c := d.cache.Load()
	settings := d.settings.Load()
	now := time.Now()
	host, _ := os.Hostname()
	return metrics.Text(metrics.State{
		Time: now, Version: version.String(), Daemon: c.state(), PollInterval: settings.PollInterval.Duration,
		Health: s.health(now), GPUs: c.GPUs, Samples: view.Samples(c.Samples), Inventory: s.snapshot.Inventory,
		Ledger: s.ledger, LogReadable: s.logError == "", NoXidEvents: c.NoXidEvents,
		Hardware: s.snapshot.Hardware, Network: s.snapshot.Network,
		// In a pod the host name is the pod's. dcgm-exporter looks in the same variable.
		DCGM: settings.DCGMMetrics.On, Host: cmp.Or(os.Getenv("NODE_NAME"), host),
	})
}

func restoreLedger(store *history.Store) metrics.Ledger {
	var reports []api.Report
	for _, card := range store.State().Inventory {
		reports = append(reports, store.Reports(card.UUID)...)
	}
	return metrics.Restore(store.Events(time.Time{}), reports, time.Now())
}
