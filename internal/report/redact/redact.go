// Package redact takes serial numbers, and the names of hosts, users, processes, jobs and pods, out of a report.
package redact

import (
	"reflect"
	"slices"
	"strings"

	"github.com/gpud/gpud/internal/report"
)

// Mark stands where something was removed.
const Mark = "[redacted]"

// Report empties the fields that hold a name, and the places where the driver's
// text has one. It then looks for all those names, and any others given, in the rest of the text.
func Report(d *report.Data, others ...string) {
	var names list
	for _, name := range append(fromOwnMessages(d), others...) {
		names.add(name)
	}
	all := reflect.ValueOf(d)
	walk(all, "", func(field, text string) string {
		switch {
		case text == "":
		case field == "Summary", field == "Advice":
			names.exempt(text) // details repeat them
		case field == "Note":
			return Mark // an acknowledgement's, which may say anything
		case slices.Contains(nameFields, field):
			names.add(text)
			if field == "Host" {
				short, domain, _ := strings.Cut(text, ".")
				names.add(short)
				if strings.Contains(domain, ".") {
					names.add(domain)
				}
			}
			return Mark
		case !slices.Contains(ownFields, field):
			return byPattern(text, names.add)
		}
		return text
	})
	walk(all, "", func(field, text string) string {
		if slices.Contains(ownFields, field) || text == Mark {
			return text
		}
		return names.removeFrom(text)
	})
	d.Redacted = true
}

var (
	nameFields = []string{"Host", "Serial", "Process", "User", "Command", "SlurmJob", "Container", "Pod", "Namespace"}
	// ownFields hold gpud's words or the card's, which a process that is called the same must
	// not damage. A field that is in neither list is searched, and so is one that is added later.
	ownFields = []string{
		"Kind", "Version", "Name", "PCI", "PCIPrefix", "VBIOS", "DriverVersion", "CUDAVersion", "ComputeCapability", "CPUAffinity",
		"Code", "Related", "Checks", "Between", "Summary", "Advice", "Digest", "Throttling", "InitCode", "ClientVersion", "ModuleVersion",
	}
)

// walk rewrites each plain string. Those of a named type, such as verdicts and UUIDs, are left alone.
func walk(v reflect.Value, field string, rewrite func(field, text string) string) {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(rewrite(field, v.String()))
		}
	case reflect.Pointer:
		walk(v.Elem(), field, rewrite)
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), field, rewrite)
		}
	case reflect.Struct:
		for f, value := range v.Fields() {
			if f.Name == "Value" { // of an Optional
				walk(value, field, rewrite)
			} else if f.IsExported() {
				walk(value, f.Name, rewrite)
			}
		}
	}
}
