package metrics

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
)

// addOwners gives one series to each owner, however many processes it has, so that no label holds a pid.
func (p *page) addOwners(c card) {
	add := func(o api.Owner, instance api.UUID) {
		p.gauge("gpud_gpu_owner_info", "Always 1, while the owner that the labels name has a compute process on the card.", onlyIf(o != api.Owner{}, one()),
			c.labels.with("mig_uuid", string(instance), "user", o.User, "slurm_job", o.SlurmJob, "namespace", o.Namespace, "pod", o.Pod, "container", o.Container))
	}
	onInstance := map[int]bool{}
	for _, r := range c.instances {
		for _, process := range health.ComputeProcesses(r.sample) {
			onInstance[process.PID] = true
			add(process.Owner, r.attributes.UUID)
		}
	}
	for _, process := range health.ComputeProcesses(c.sample) {
		if !onInstance[process.PID] {
			add(process.Owner, "")
		}
	}
}

// podLabels are dcgm-exporter's. Where pods share a GPU, it gives only the labels that they have
// in common: a series for each would count the GPU's values twice in a sum.
func podLabels(gpus ...gpuState) labels {
	var pods []api.Owner
	for _, r := range gpus {
		for _, process := range health.ComputeProcesses(r.sample) {
			if process.Pod != "" {
				pods = append(pods, process.Owner)
			}
		}
	}
	var common api.Owner
	if pods != nil {
		common = pods[0]
	}
	for _, o := range pods {
		switch {
		case o.Namespace != common.Namespace:
			common = api.Owner{}
		case o.Pod != common.Pod:
			common = api.Owner{Namespace: o.Namespace}
		case o.Container != common.Container:
			common.Container = ""
		}
	}
	return labels{"namespace", common.Namespace, "pod", common.Pod, "container", common.Container}
}

// inGPUInstance lists the compute instances of one GPU instance.
func (c card) inGPUInstance(id int) []gpuState {
	return slices.DeleteFunc(slices.Clone(c.instances), func(r gpuState) bool {
		return r.attributes.MIGInstance == nil || r.attributes.MIGInstance.GPUInstanceID != id
	})
}
