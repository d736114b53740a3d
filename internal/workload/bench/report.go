package bench

import "github.com/gpud/gpud/api"

// Report is what "gpud bench" prints.
type Report struct {
	api.Report
	GPUs []GPUReport `json:"gpus"`
}

// GPUReport is one GPU's part of a Report.
type GPUReport struct {
	api.GPUReport
	Rows []Row `json:"rows"`
}

// NewReport joins each GPU's rows to its verdict.
func NewReport(r api.Report, rows map[api.UUID][]Row) Report {
	joined := Report{Report: r, GPUs: []GPUReport{}}
	for _, g := range r.GPUs {
		joined.GPUs = append(joined.GPUs, GPUReport{g, append([]Row{}, rows[g.UUID]...)})
	}
	return joined
}
