package kernlog

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzJobFaults(f *testing.F) {
	f.Add("Graphics SM Warp Exception on (GPC 2, TPC 3, SM 1): Illegal Instruction Encoding", "8100.000012")
	f.Add("Graphics SM Global Exception on (GPC 0, TPC 1): Physical Multiple Warp Errors", "Fri Aug 30 11:43:09 2024")
	f.Fuzz(func(t *testing.T, text, stamp string) {
		log, _ := Read(strings.NewReader(fmt.Sprintf("[%s] NVRM: Xid (PCI:0000:1b:00): 13, %s\n", stamp, text)))
		for _, fault := range log.JobFaults {
			if sm := fault.SM.Value; sm.GPC < 0 || sm.TPC < 0 || sm.Index < 0 || fault.SM.Valid != strings.Contains(fault.Line, "(GPC ") {
				t.Errorf("%+v", fault)
			}
		}
	})
}
