package device

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/lease/candidate"
	"github.com/gpud/gpud/internal/status/local"
)

// A survey is what [Pick] has read. The commands read the same through child processes.
type survey struct {
	needs    Needs
	readings local.Readings
	// cards has those that have answered.
	cards map[api.UUID]*nvml.Card
	cuda  func() ([]nvml.CUDADevice, error)

	// members holds the GPUs that CUDA shows, in its order.
	members []candidate.Card
	links   map[api.UUID]map[api.UUID]Link
	notes   []string
}

func readSurvey(ctx context.Context, settings *config.Settings, needs Needs) (*survey, error) {
	s := &survey{needs: needs, cards: map[api.UUID]*nvml.Card{}, cuda: sync.OnceValues(nvml.CUDADevices)}
	h := s.askDaemon(ctx, settings.Socket.Path)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	session, err := nvml.Open(nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }() // the readings are good all the same
	if err := s.readCards(session, local.HungCards(h)); err != nil {
		return nil, err
	}
	if !health.HasFreshGPU(h) {
		daemons := health.AllFindings(h)
		h = s.checkLocally(settings)
		health.AddFindings(&h, daemons)
	}
	s.addGaps(local.LogGap(h)...)
	if err := s.findMembers(h); err != nil {
		return nil, err
	}
	if needs.Count > 1 && needs.Count < len(s.members) {
		s.readLinks()
	}
	return s, nil
}

func (s *survey) addGaps(gaps ...string) {
	s.notes = append(s.notes, local.GapNotes(gaps)...)
}

// askDaemon returns an empty status if none answers.
func (s *survey) askDaemon(ctx context.Context, socket string) api.Health {
	ctx, cancel := context.WithTimeout(ctx, local.DaemonTimeout)
	defer cancel()
	daemon := client.New(socket)
	defer daemon.Close()
	h, err := daemon.Health(ctx)
	if err == nil {
		health.RestoreStatus(&h)
	} else if errcode.Of(err) != api.ReasonNoDaemon {
		s.addGaps(local.DaemonGap)
	}
	return h
}

// readCards makes no call about a card that is known to hang, since nothing could end it.
func (s *survey) readCards(session *nvml.Session, hung map[int]*api.Problem) error {
	count, err := session.Count()
	if err != nil {
		return err
	}
	for index := range count {
		gpu := nvml.Unreadable(index, hung[index])
		if gpu.Problem == nil {
			gpu = s.readCard(session, index)
		}
		if errcode.Of(gpu.Problem) == api.ReasonDenied && gpu.UUID == "" {
			continue // it is another job's or container's
		}
		sample := nvml.Unsampled(gpu.Identity, gpu.Problem)
		if gpu.Problem == nil {
			sample = nvml.NewSampler(s.cards[gpu.UUID], gpu.Identity).SampleBrief()
			gpu.Problem = sample.Problem
		}
		s.readings.GPUs = append(s.readings.GPUs, gpu)
		s.readings.Samples = append(s.readings.Samples, sample)
	}
	owner.Fill(s.readings.Samples)
	return nil
}

func (s *survey) readCard(session *nvml.Session, index int) api.GPU {
	card, err := session.Card(index)
	if err != nil {
		return nvml.Unreadable(index, nvml.Explain(err))
	}
	gpu, err := card.CompleteBrief(card.Identify())
	if err == nil {
		s.cards[gpu.UUID] = card
	}
	return gpu
}

// sampleAgain leaves the cards that had a problem as they were.
func (s *survey) sampleAgain(take func(*nvml.Sampler) api.Sample) []api.Sample {
	samples := slices.Clone(s.readings.Samples)
	for i, gpu := range s.readings.GPUs {
		if gpu.Problem == nil {
			sampler := nvml.NewSampler(s.cards[gpu.UUID], gpu.Identity)
			sampler.IsSingle = true
			samples[i] = take(sampler)
		}
	}
	return samples
}

// checkLocally records nothing, unlike the commands: the state directory is not a library's to change.
func (s *survey) checkLocally(settings *config.Settings) api.Health {
	check := local.Check{Settings: settings, Host: local.ReadHost(settings, nil, true), Readings: s.readings}
	if check.DoubtsDriver() {
		check.DriverChecked = true
		if _, err := s.cuda(); err != nil && !errors.Is(err, cuda.NoDevice) {
			check.DriverProblem = nvml.Explain(err)
		}
	}
	if check.AwaitsReset() {
		check.Readings.Samples = s.sampleAgain((*nvml.Sampler).Sample)
	}
	if health.NeedsLaterSample(s.readings.Samples) {
		time.Sleep(time.Second)
		check.Later = s.sampleAgain((*nvml.Sampler).SampleBrief)
	}
	s.addGaps(check.Gaps()...)
	return check.Health(check.Evaluate())
}

func (s *survey) findMembers(h api.Health) error {
	for i, gpu := range s.readings.GPUs {
		s.members = append(s.members, candidate.Card{
			GPU: gpu, Sample: s.readings.Samples[i], Objection: candidate.Objection(h, gpu.Identity, s.needs.Count),
			IsIntegrated: func() bool {
				devices, _ := s.cuda()
				return slices.ContainsFunc(devices, func(d nvml.CUDADevice) bool { return d.Is(gpu.UUID) && d.Integrated })
			},
		})
	}
	_, isNarrowed := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if !isNarrowed && !slices.Contains(s.needs.Features, FeatureCooperativeLaunch) {
		return nil
	}
	devices, err := s.cuda()
	if len(devices) == 0 && err != nil && !errors.Is(err, cuda.NoDevice) {
		return err
	}
	for i := range s.members {
		nvml.AddCUDA(&s.members[i].GPU, devices, api.Failed)
	}
	if isNarrowed {
		ordinal := func(c candidate.Card) int {
			return slices.IndexFunc(devices, func(d nvml.CUDADevice) bool { return d.Is(c.UUID) })
		}
		s.members = slices.DeleteFunc(s.members, func(c candidate.Card) bool { return ordinal(c) < 0 })
		slices.SortFunc(s.members, func(a, b candidate.Card) int { return ordinal(a) - ordinal(b) })
	}
	return nil
}

func (s *survey) readLinks() {
	s.links = map[api.UUID]map[api.UUID]Link{}
	usable := slices.DeleteFunc(slices.Clone(s.members), func(c candidate.Card) bool { return c.Problem != nil })
	for i, from := range usable {
		s.links[from.UUID] = map[api.UUID]Link{}
		for _, to := range usable[:i] {
			if path, err := s.cards[from.UUID].PathTo(s.cards[to.UUID]); err == nil {
				s.links[from.UUID][to.UUID] = candidate.LinkOf[Link](path.Route)
			}
		}
	}
}
