package compat

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

var publicPackages = []string{"api", "client", "device", "selftest"}

func TestGoAPI(t *testing.T) {
	t.Parallel()
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(goTool(t, root(t), "list", "-export", "-f", "{{.Export}}", path)))
	})
	var lines []string
	for _, name := range publicPackages {
		pkg, err := compiled.Import(module + "/" + name)
		simtest.Check(t, err)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				for _, fact := range factsOf(object) {
					lines = append(lines, pkg.Name()+"."+name+fact)
				}
			}
		}
	}
	simtest.Released(t, "testdata/go.txt", lines)
}

// factsOf lists what a program may rely on, so that what is added later is a new line.
func factsOf(object types.Object) (facts []string) {
	typ := types.Unalias(object.Type())
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf(" const %s = %s", spell(typ), object.Val().ExactString())}
	case *types.Var:
		return []string{" var " + spell(typ)}
	case *types.Func:
		return []string{" " + spell(typ)}
	}

	if structure, ok := typ.Underlying().(*types.Struct); ok {
		facts = append(facts, " type struct")
		for i := range structure.NumFields() {
			if field := structure.Field(i); field.Exported() {
				name := map[bool]string{false: "." + field.Name(), true: " embeds"}[field.Embedded()]
				facts = append(facts, strings.TrimRight(fmt.Sprint(name, " ", spell(field.Type()), " ", structure.Tag(i)), " "))
			}
		}
		if types.Comparable(typ) {
			facts = append(facts, " is comparable")
		}
	} else {
		facts = append(facts, " type "+spell(typ.Underlying()))
	}
	for prefix, receiver := range map[string]types.Type{" has ": typ, " by pointer has ": types.NewPointer(typ)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				facts = append(facts, prefix+method.Obj().Name()+" "+spell(method.Type()))
			}
		}
	}
	return facts
}

// spell leaves out the names of parameters, which may change.
func spell(typ types.Type) string {
	if f, ok := typ.(*types.Signature); ok {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var all []*types.Var
			for v := range tuple.Variables() {
				all = append(all, types.NewParam(token.NoPos, nil, "", v.Type()))
			}
			return types.NewTuple(all...)
		}
		typ = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(typ, (*types.Package).Name)
}

// Do not edit the program to make this pass: it stands for those that users have written.
func TestAModuleElsewhereBuildsAndRuns(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2", "gpu 1 faulty_sms=2")
	n.Write("program/main.go", read(t, "testdata/program/main.go"))
	// It starts from gpud's own requirements, which are at hand without a network.
	n.Write("program/go.sum", read(t, root(t), "go.sum"))
	n.Write("program/go.mod", read(t, root(t), "go.mod"))
	goTool(t, n.Path("program"), "mod", "edit", "-module=example.com/program", "-require="+module+"@v0.0.0", "-replace="+module+"="+root(t))
	goTool(t, n.Path("program"), "build", "-trimpath", "-buildvcs=false")

	n.Serve()
	program := exec.CommandContext(t.Context(), n.Path("program/program"))
	program.Env = n.Env
	out, err := program.CombinedOutput()
	simtest.Equal(t, "the error", err, nil)
	simtest.Equal(t, "the output", string(out), `the daemon says healthy of 2 GPUs
gpu 0: 4 SMs, tensor cores true, healthy, bad SMs []
gpu 1: 4 SMs, tensor cores true, unhealthy, bad SMs [2]
the daemon says unhealthy of 2 GPUs
`)
}
