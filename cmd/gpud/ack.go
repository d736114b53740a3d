package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/render"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/worker/limits"
	"github.com/gpud/gpud/internal/workload/checks"
)

func ackCommand() *cli.Command {
	return &cli.Command{
		Name:  "ack",
		Usage: "clear findings that have been dealt with, and keep their history",
		Description: "Give any of --gpu, --component and --code, or else --all. It needs root or the daemon's user\n" +
			"or, while the daemon runs, admin_group. It exits 1 if a chosen finding still stands, as one does\n" +
			"that the GPU itself goes on reporting.\n\n" +
			"   sudo gpud ack --gpu 3 --verify --note 'reseated, ticket 4411'",
		Flags: []cli.Flag{
			gpuFlag(),
			&cli.StringSliceFlag{Name: "component", Usage: "only the findings of the ports, adapters or DIMMs with these `NAMES`"},
			&cli.StringSliceFlag{Name: "code", Usage: "only the findings with these `CODES`, as 'gpud status' shows them"},
			switchFlag("all", "every finding of the node and its GPUs"),
			&cli.StringFlag{Name: "note", Usage: "keep `TEXT` in the history"},
			switchFlag("verify", "run a deep self-test first, and clear nothing unless it passes"),
			socketFlag(), jsonFlag(),
		},
		Action: runAck,
	}
}

func runAck(c *cli.Context) error {
	request := api.AckRequest{GPUs: listOf(c, "gpu"), Components: listOf(c, "component"), Codes: listOf(c, "code"), All: c.Bool("all"), Note: c.String("note")}
	if request.All == (len(request.GPUs)+len(request.Components)+len(request.Codes) > 0) {
		return errcode.Usagef("say what to acknowledge: give --gpu, --component or --code, or else --all. 'gpud status' shows the findings.")
	}
	source, _ := sourceOf(c) // the source knows of an error in the settings
	var test node.Verification
	if c.Bool("verify") {
		var err error
		if test, err = verify(c, source, request); err != nil {
			return err
		}
		if test.Verdict != api.Healthy {
			return printRefusal(c, test)
		}
		if test.Report == nil { // no finding stood, and one that has come since is not verified
			return printAck(c, api.Acknowledgement{Cleared: []api.Finding{}, Standing: []api.Finding{}})
		}
		request.Note = withTestSeed(request.Note, test.Report.Seed)
	}
	answer, err := source.Ack(c.Context, newClient(c.Context), request)
	if err != nil {
		return err
	}
	answer.Selftest = test.Report
	return printAck(c, answer)
}

func printAck(c *cli.Context, answer api.Acknowledgement) error {
	exit := exitHealthy
	if len(answer.Standing) > 0 {
		exit = exitUnhealthy
	}
	return printResult(c, exit, answer, func(w io.Writer) error { return render.Acknowledgement(w, answer) })
}

func verify(c *cli.Context, source status.Source, request api.AckRequest) (node.Verification, error) {
	plan, planErr := checks.NewPlan(api.Deep, nil, api.Optional[uint64]{}, "")
	request.Note = withTestSeed(request.Note, plan.Seed) // so that a note that is too long costs no test
	if err := cmp.Or(planErr, source.SettingsErr, status.CheckAck(request), prepareTest(c)); err != nil {
		return node.Verification{}, err
	}
	ctx, cancel := awake.WithTimeout(c.Context, limits.Of(c.Context).Timeout(node.SelftestTimeout(api.Deep)))
	defer cancel()
	return node.Verify(ctx, source, request, plan)
}

func withTestSeed(note string, seed uint64) string {
	return strings.TrimSpace(fmt.Sprintf("%s (passed a deep self-test, seed %d)", note, seed))
}

// printRefusal exits 1 for a slow card too, since its findings still stand.
func printRefusal(c *cli.Context, test node.Verification) error {
	exit := exitCodeOf(test.Verdict, true)
	answer := api.Acknowledgement{Cleared: []api.Finding{}, Standing: append([]api.Finding{}, test.Findings...), Selftest: test.Report}
	return printResult(c, exit, answer, func(w io.Writer) error { return render.Unverified(w, test.Outcome) })
}
