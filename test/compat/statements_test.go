package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// hidesAStatement holds the rule that the initialiser of an if declares what its condition
// tests, and does nothing else. It may also assign the err that is tested, as Go code often does.
func hidesAStatement(statement *ast.IfStmt) bool {
	if statement.Init == nil {
		return false
	}
	assignment, isAssignment := statement.Init.(*ast.AssignStmt)
	if !isAssignment {
		return true
	}
	tested := map[string]bool{}
	ast.Inspect(statement.Cond, func(node ast.Node) bool {
		if name, isName := node.(*ast.Ident); isName {
			tested[name.Name] = true
		}
		return true
	})
	for _, target := range assignment.Lhs {
		name, isName := target.(*ast.Ident)
		if isName && tested[name.Name] && (assignment.Tok == token.DEFINE || name.Name == "err") {
			return false
		}
	}
	return true
}

func hiddenStatements(t *testing.T, path string, source any) (places []token.Position) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	simtest.Check(t, err)
	for node := range ast.Preorder(file) {
		if statement, isIf := node.(*ast.IfStmt); isIf && hidesAStatement(statement) {
			places = append(places, files.Position(statement.Pos()))
		}
	}
	return places
}

func TestNoStatementHidesInAnIf(t *testing.T) {
	t.Parallel()
	simtest.Check(t, filepath.WalkDir(root(t), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") {
			for _, place := range hiddenStatements(t, path, nil) {
				t.Errorf("%s: this initialiser does more than declare what the condition tests. Give it a line of its own.", place)
			}
		}
		return err
	}))
}

func TestHiddenStatementsAreKnown(t *testing.T) {
	t.Parallel()
	for header, want := range map[string]int{
		"ready": 0, "err := f(); err != nil": 0, "value, ok := m[key]; ok": 0, "value, err = f(); err != nil": 0,
		"mutex.Unlock(); ready": 1, "s.text = f(); s.text != nil": 1, "count++; count > 1": 1, "value := f(); ready": 1,
	} {
		simtest.Equal(t, header, len(hiddenStatements(t, "", "package p; func _() { if "+header+" {} }")), want)
	}
}
