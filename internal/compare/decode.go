package compare

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/textfile"
)

const saveAgain = "Save gpud's --json output again."

var (
	errNoReport = errors.New("it is not a self-test, a burn, a report or a status. " + wanted)
	errTooDeep  = errors.New("its values are nested too deeply")
)

// decode reads one JSON object. That of "gpud report" gives a record for each of its parts.
func (j *jsonReader) decode(text []byte, source string) ([]*record, error) {
	// A parsed value takes forty times more memory than "0,".
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxValues {
		return nil, fmt.Errorf("it holds over %d values, which no node's does. %s", maxValues, wanted)
	}
	root, err := j.parser.ParseBytes(text)
	if err != nil {
		// encoding/json says more briefly what is wrong.
		return nil, cmp.Or(textfile.CheckQuotes(text), fmt.Errorf("it is damaged (%w). %s", cmp.Or(json.Unmarshal(text, new(struct{})), errTooDeep), saveAgain))
	}
	j.err = nil
	if schema := j.whole(root, "schema"); schema > 1 {
		return nil, fmt.Errorf("it has schema %d, which this gpud does not know. Compare with a newer gpud", schema)
	}
	if problem := j.object(root, "error"); problem != nil {
		return nil, fmt.Errorf("gpud gave an error, not a report: %.500s", j.text(problem, "message"))
	}

	var records []*record
	switch {
	case j.word(root, "kind") == "report":
		records = j.reportParts(root, source)
	case root.Exists("not_watched"):
		records = append(records, statusRecord(j.status(root), source))
	default:
		records = append(records, runRecord(j.run(root), source))
	}
	return records, j.err
}

func (j *jsonReader) fail(err error) {
	j.err = cmp.Or(j.err, err)
}

func (j *jsonReader) reportParts(root *fastjson.Value, source string) (parts []*record) {
	for _, key := range []string{"selftest", "burn"} {
		if run := j.object(root, key); run != nil {
			parts = append(parts, runRecord(j.run(run), source))
		}
	}
	if status := j.object(root, "status"); status != nil {
		parts = append(parts, statusRecord(j.status(status), source))
	}
	if len(parts) == 0 {
		j.fail(errors.New("it holds no self-test, burn or status. Run 'gpud report --test' on that node"))
		return nil
	}

	host := cmp.Or(j.text(root, "host"), parts[0].Host)
	if j.flag(root, "redacted") {
		host = source // or all would be one node
	}
	var accounted api.Outcome
	for _, part := range parts {
		part.Host = host
		part.injected = part.injected || j.flag(root, "injected")
		accounted = health.Worst(accounted, part.outcome)
	}
	// The report's own verdict also counts tests that did not finish, and findings that came during them.
	if whole := j.outcome(root); whole.Verdict != "" && whole.Verdict.WorseThan(accounted.Verdict) {
		parts[0].outcome = whole
	}
	return parts
}

// run reads the parts of a self-test or a burn that are compared. Its GPUs last until the next call.
func (j *jsonReader) run(v *fastjson.Value) api.Report {
	r := api.Report{
		Version: j.word(v, "gpud_version"), Host: j.text(v, "host"), Time: j.time(v, "time"), Kind: api.RunKind(j.word(v, "kind")),
		Outcome: j.outcome(v), Level: api.Level(j.word(v, "level")), Seed: uint64(j.whole(v, "seed")), Injected: j.flag(v, "injected"),
		NetworkPorts: j.ports(v), SpeedRevisions: map[string]int{},
	}
	j.object(v, "speed_revisions").GetObject().Visit(func(id []byte, revision *fastjson.Value) {
		r.SpeedRevisions[j.intern(id)] = int(j.asNumber(revision, "speed_revisions"))
	})
	gpus := j.gpus(v)
	j.scratch = slices.Grow(j.scratch[:0], len(gpus))[:len(gpus)]
	r.GPUs = j.scratch
	for i, g := range gpus {
		j.gpuReport(g, &r.GPUs[i])
	}
	health.RestoreRun(&r)
	// An older release's bench has no kind either.
	isBench := len(gpus) > 0 && gpus[0].Exists("rows")
	if j.whole(v, "schema") != 1 || r.Level == "" && !v.Exists("seed") || isBench || r.Kind != api.RunSelftest && r.Kind != api.RunBurn {
		j.fail(errNoReport)
	}
	return r
}

// gpus also holds the object to having a verdict that was earned.
func (j *jsonReader) gpus(v *fastjson.Value) []*fastjson.Value {
	gpus := j.objects(v, "gpus")
	if verdict := api.Verdict(j.word(v, "verdict")); verdict == "" || verdict == api.Healthy && len(gpus) == 0 {
		j.fail(errNoReport)
	}
	if len(gpus) > maxReportGPUs {
		j.fail(fmt.Errorf("it holds over %d GPUs, which no node's does. %s", maxReportGPUs, wanted))
		return nil
	}
	for _, g := range gpus {
		if j.word(g, "verdict") == "" {
			j.fail(fmt.Errorf("its gpu %d has no verdict. %s", j.whole(g, "index"), saveAgain))
		}
	}
	return gpus
}

// gpuReport uses g's lists and maps again.
func (j *jsonReader) gpuReport(v *fastjson.Value, g *api.GPUReport) {
	*g = api.GPUReport{Identity: j.identity(v), Outcome: j.outcome(v), SpeedsJudged: j.flag(v, "speeds_judged"), Checks: g.Checks[:0], Peers: g.Peers[:0]}
	for _, c := range j.objects(v, "checks") {
		name := j.member(c, "name", fastjson.TypeString).GetStringBytes()
		if keys, isCompared := j.comparedKeys()[string(name)]; isCompared {
			g.Checks = slices.Grow(g.Checks, 1)[:len(g.Checks)+1]
			j.check(c, &g.Checks[len(g.Checks)-1], j.intern(name), keys)
		}
	}
	if load := j.object(v, "load"); load != nil {
		g.Load = api.Load{
			SMClockMHz: j.whole(load, "sm_clock_mhz"), PowerLimitWatts: j.number(load, "power_limit_watts"),
			DefaultPowerLimitWatts: j.number(load, "default_power_limit_watts"),
		}
		if links := load.Get("nvlinks"); links != nil && links.Type() != fastjson.TypeNull {
			g.Load.NVLinks = api.Some(j.whole(load, "nvlinks"))
		}
	}
	for _, p := range j.objects(v, "peers") {
		g.Peers = append(g.Peers, api.PeerCopy{
			To: j.whole(p, "to"), Route: api.Route(j.word(p, "route")), Direct: j.flag(p, "direct"), Status: api.Status(j.word(p, "status")),
			BytesPerSecond: j.number(p, "bytes_per_second"), LimitBytesPerSecond: j.number(p, "limit_bytes_per_second"),
		})
	}
}

func (j *jsonReader) check(v *fastjson.Value, c *api.Check, name string, keys []string) {
	*c = api.Check{Name: name, Status: api.Status(j.word(v, "status")), Measurements: c.Measurements}
	if c.Measurements == nil {
		c.Measurements = map[string]float64{}
	}
	clear(c.Measurements)
	switch name {
	case digestCheck:
		c.Digest = j.word(v, "digest")
	case burnClock.Check:
		c.DurationSeconds = j.number(v, "duration_seconds")
	}
	if measurements := j.object(v, "measurements"); measurements != nil && keys != nil {
		measurements.GetObject().Visit(func(key []byte, v *fastjson.Value) {
			if i := slices.Index(keys, string(key)); i >= 0 {
				c.Measurements[keys[i]] = j.asNumber(v, keys[i])
			}
		})
	}
}

// comparedKeys gives the measurements that are read of each check. Other checks are passed over.
func (j *jsonReader) comparedKeys() map[string][]string {
	if j.keys != nil {
		return j.keys
	}
	keys := map[string][]string{
		digestCheck:     nil,
		"sm":            {suite.SMCount},
		"pcie":          {suite.LinkRate, suite.LinkGeneration, suite.LinkWidth, suite.FarMemory},
		burnClock.Check: {burnClock.Key, burnHeat.Key, suite.Pulsed},
	}
	for _, s := range suite.Speeds {
		if s.Name != "" {
			keys[s.Check] = append(keys[s.Check], s.Key)
		}
	}
	j.keys = keys
	return keys
}

// status reads the parts of a status that are compared.
func (j *jsonReader) status(v *fastjson.Value) api.Health {
	h := api.Health{
		Version: j.word(v, "gpud_version"), Host: j.text(v, "host"), Time: j.time(v, "time"), Outcome: j.outcome(v),
		Watched: j.flag(v, "watched"), Findings: j.findings(v), NetworkPorts: j.ports(v),
	}
	for _, g := range j.gpus(v) {
		h.GPUs = append(h.GPUs, api.GPUHealth{Identity: j.identity(g), Outcome: j.outcome(g), Findings: j.findings(g)})
	}
	return h
}

func (j *jsonReader) outcome(v *fastjson.Value) api.Outcome {
	return api.Outcome{Verdict: api.Verdict(j.word(v, "verdict")), Reason: api.Reason(j.word(v, "reason")), Detail: j.text(v, "detail")}
}

func (j *jsonReader) identity(v *fastjson.Value) api.Identity {
	return api.Identity{
		Index: j.whole(v, "index"), UUID: api.UUID(j.text(v, "uuid")), ParentUUID: api.UUID(j.text(v, "parent_uuid")),
		Name: optional(j.word(v, "name")), PCI: optional(j.word(v, "pci")), Serial: optional(j.text(v, "serial")),
		VBIOS: optional(j.word(v, "vbios")), DriverVersion: optional(j.word(v, "driver_version")),
	}
}

func (j *jsonReader) findings(v *fastjson.Value) (findings []api.Finding) {
	for _, f := range j.objects(v, "findings") {
		findings = append(findings, api.Finding{
			Diagnosis: api.Diagnosis{
				Code: j.word(f, "code"), Severity: api.Severity(j.word(f, "severity")), Action: api.Action(j.word(f, "action")), Summary: j.word(f, "summary"),
			},
			Card:      api.Card{UUID: api.UUID(j.text(f, "uuid")), PCIPrefix: optional(j.word(f, "pci_prefix"))},
			Component: api.Component{Name: j.word(j.object(f, "component"), "name")},
			FirstSeen: api.Some(j.time(f, "first_seen")), Recurrences: j.whole(f, "recurrences"),
		})
	}
	return findings
}

func (j *jsonReader) ports(v *fastjson.Value) []api.NetworkPort {
	listed := j.objects(v, "network_ports")
	ports := make([]api.NetworkPort, 0, len(listed))
	for _, p := range listed {
		ports = append(ports, api.NetworkPort{
			Name: j.word(p, "name"), Model: j.word(p, "model"), Active: j.flag(p, "active"), BitsPerSecond: j.number(p, "bits_per_second"),
		})
	}
	return ports
}
