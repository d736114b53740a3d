#!/bin/bash
# Reads gpud's JSON, however it is laid out. The hooks cannot count on jq.

declare -A json=()

# read_json TEXT fills json with each string, number and boolean under its path, as in
# json[.gpus.0.uuid]. Escapes stay as they are, but for a quote, which becomes an apostrophe.
read_json() {
	local token path='' key='' depth=0
	local -a parents=() counts=() # a count is empty in an object
	json=()
	while IFS= read -r token; do
		if [[ $token == ']' || $token == '}' ]]; then
			((depth > 1)) || return 0
			path=${parents[depth]} key=''
			((depth--))
			continue
		elif ((depth == 0)); then
			[[ $token == '{' ]] || return 0
		elif [[ ${counts[depth]} ]]; then
			key=.$((counts[depth]++))
		elif [[ -z $key ]]; then
			key=.${token//\"/}
			continue
		fi
		case $token in
		'{') parents[++depth]=$path counts[depth]='' path+=$key ;;
		'[') parents[++depth]=$path counts[depth]=0 path+=$key ;;
		null) ;;
		\"*) token=${token:1:-1} json[$path$key]=${token//\\\"/\'} ;;
		*) json[$path$key]=$token ;;
		esac
		key=''
	done < <(grep -oE '"([^"\\]|\\.)*"|[][{}]|[[:alnum:].+-]+' <<<"$1")
}

# json_find LIST KEY VALUE [KEY VALUE] prints the path of the first object in a list that has these values.
# KEY must be one that every object has.
json_find() {
	local i
	for ((i = 0; ; i++)); do
		[[ ${json[$1.$i.$2]+set} ]] || return 1
		if [[ ${json[$1.$i.$2]} == "$3" && ($# == 3 || ${json[$1.$i.${4:-}]:-} == "${5:-}") ]]; then
			printf '%s' "$1.$i"
			return
		fi
	done
}
