#!/bin/bash
# Usage: licenses.sh TREE
# Writes the licences of Go, and of the modules that are linked into TREE/bin/gpud, to TREE/share/licenses/gpud/third-party.txt.
# Run it in the module that built the binary. google/go-licenses would leave out Go itself, PATENTS files and C headers.
set -euo pipefail
shopt -s nullglob nocasematch
umask 022
export LC_ALL=C

binary=${1:?usage: licenses.sh TREE}/bin/gpud
output=$1/share/licenses/gpud/third-party.txt
rm -f "$output"

refuse() { printf 'licenses.sh: %s\n' "$@" >&2 && exit 1; }

build_info=$(go version -m "$binary")
setting() { sed -n "s/^\tbuild\t$1=//p" <<<"$build_info"; }

# A binary names its modules, but not their packages, so those are listed as it was built.
# Each line has a module, its version, its directory, and a package, an embedded file or a C header in it.
template="{{if .Standard}}Go|$(go env GOVERSION)|$(go env GOROOT)|{{.Dir}}"
# shellcheck disable=SC2016 # $line is the template's
template+='{{else if not .Module.Main}}
	{{- $line := printf "%s|%s|%s|%s" .Module.Path .Module.Version .Module.Dir .Dir}}{{$line}}
	{{- range .EmbedFiles}}{{"\n"}}{{$line}}/{{.}}{{end}}
	{{- range .HFiles}}{{"\n"}}{{$line}}/{{.}}{{end}}
{{- end}}'
linked=$(GOOS=$(setting GOOS) GOARCH=$(setting GOARCH) CGO_ENABLED=$(setting CGO_ENABLED) \
	go list -buildvcs=false -deps -tags "$(setting -tags)" -f "$template" "$(sed -n 's/^\tpath\t//p' <<<"$build_info")" | sort -u)

in_binary=$(awk 'NR == 1 {sub(/.*: go/, "Go go"); print} NR > 1 && $1 == "dep" {print $2, $3}' <<<"$build_info" | sort)
in_sources=$(awk -F '|' '{print $1, $2}' <<<"$linked" | sort -u)
if [[ $in_binary != "$in_sources" ]]; then
	refuse "$binary was not built from the modules and the Go that are here. Build it again." \
		"These differ: $(comm -3 <(echo "$in_binary") <(echo "$in_sources") | tr -d '\t' | paste -sd ,)"
fi

licence='^/((un)?licen[cs]e|copying)([-._][^/]*)?$|^/licen[cs]es/'
notice='^/(notices?|patents|copyright|third[-_]party[-_](notices|licen[cs]es))([-._].*)?$'
code='\.(go|s|c|h|sh|py|json|ya?ml)$'

# texts holds the files to print, by their headings. The other two are sets of directories.
declare -A texts searched licensed

# add FILE and search DIRECTORY are for the module that the loop below has reached.
add() { texts["$module $version: ${1#"$root"/}"]=$1; }

search() {
	local file name
	searched[$1]=yes
	for file in "$1"/* "$1"/LICEN[CS]ES/*; do
		name=${file#"$1"}
		[[ $name =~ $licence|$notice && ! $name =~ $code && -f $file && -s $file ]] || continue
		add "$file"
		if [[ $name =~ $licence ]]; then licensed[$1]=yes; fi
	done
}

# A C header can have terms of its own. Those of go-nvml's nvml.h must be in a program's documentation.
copyright_comment() {
	awk '/\/\*/ {comment = ""; inside = 1}
		inside {comment = comment $0 "\n"}
		inside && /\*\// {inside = 0; if (comment ~ /Copyright/) {printf "%s", comment; exit}}' "$1"
}

while IFS='|' read -r module version root path; do
	[[ $root ]] || refuse "$module is not in the module cache. Build without a vendor directory."
	if [[ $path == *.h && -f $path && $(copyright_comment "$path") ]]; then add "$path"; fi
	# A licence covers its own directory, and all beneath it.
	is_covered=
	dir=$path
	while [[ $dir == "$root"* ]]; do
		[[ ${searched[$dir]:-} ]] || search "$dir"
		is_covered+=${licensed[$dir]:-}
		dir=${dir%/*}
	done
	[[ $is_covered ]] || refuse "$module $version is linked into $binary, but has no LICENSE or COPYING file in $path or above it." \
		"It cannot be shipped without one. Use a version or a copy that has one, or do without it."
done <<<"$linked"

rule=$(printf '=%.0s' {1..80})
mkdir -p "$(dirname "$output")"
{
	echo "gpud is built with the code below. These are its licences and notices, and none of them is gpud's own."
	printf '\n%s\n' "$in_binary"
	printf '%s\n' "${!texts[@]}" | sort | while IFS= read -r heading; do
		printf '\n%s\n%s\n%s\n\n' "$rule" "$heading" "$rule"
		file=${texts[$heading]}
		if [[ $file == *.h ]]; then copyright_comment "$file"; else cat "$file"; fi
	done
} >"$output"
