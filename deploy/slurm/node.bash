#!/bin/bash
# What all three hooks share: their settings, gpud's verdicts, and the node's drain.
# shellcheck disable=SC2034,SC2154 # the hooks use what is set here, and json.bash sets json
set -u

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
GPUD=/usr/bin/gpud
DRAIN_ON='unhealthy error'
PROLOG_LEVEL=quick
EPILOG_LEVEL=standard
RUN_DIR=/run/gpud-slurm

# A local check spends half of its time on the cards, and that must outlast the 20 s after which one counts as hung.
readonly read_limit=45s

# A drain's reason ends with a mark that says what may lift it. Each needs more than the one before.
declare -rA strength=([status]=1 [daemon]=2 [manual]=3)

# Slurm keeps nothing that a prolog or an epilog prints.
log() {
	local text="${SLURM_JOB_ID:+job $SLURM_JOB_ID: }$1"
	printf '%s\n' "$text"
	logger -t "${0##*/}" -p daemon.warning -- "$text" 2>/dev/null || true
}

# Ends the hook if gpud cannot be used. The file is read and not run, so a slip in it cannot do harm.
load_settings() {
	local file=${GPUD_SLURM_CONFIG:-/etc/gpud/slurm-hooks.conf} number=0 fault='' line
	if [[ -f $file ]]; then
		while IFS= read -r line || [[ $line ]]; do
			((++number))
			apply_setting "${line#$'\xef\xbb\xbf'}" || fault=${fault:-"$file, line $number: unknown setting or bad value: $line"}
		done <"$file"
	elif [[ -e $file || -L $file ]]; then
		fault="$file is not a file"
	fi
	[[ -f $GPUD && -x $GPUD ]] || fault=${fault:-"$GPUD is missing. Install gpud, or set GPUD in $file"}
	mkdir -p -- "$RUN_DIR" || fault=${fault:-"cannot make $RUN_DIR. Set RUN_DIR in $file"}
	if [[ -z ${SLURMD_NODENAME:-} ]]; then
		log 'SLURMD_NODENAME is not set. This is for slurmd to run, as Prolog, Epilog or HealthCheckProgram.'
		exit 2
	fi
	[[ -z $fault ]] || conclude status error "$fault"
}

apply_setting() {
	local blank='^[[:space:]]*(#|$)' form='^[[:space:]]*([A-Z_]+)[[:space:]]*=[[:space:]]*("([^"]*)"|'\''([^'\'']*)'\''|([^#"'\''[:space:]]*))[[:space:]]*(#.*)?$'
	[[ $1 =~ $blank ]] && return
	[[ $1 =~ $form ]] || return
	local key=${BASH_REMATCH[1]} value=${BASH_REMATCH[3]}${BASH_REMATCH[4]}${BASH_REMATCH[5]}
	case $key in
	DRAIN_ON) [[ "$value " =~ ^\ *((unhealthy|unknown|degraded|error)\ +)*$ ]] ;;
	PROLOG_LEVEL | EPILOG_LEVEL) [[ $value =~ ^(quick|standard|deep|off)$ ]] ;;
	GPUD | RUN_DIR) [[ $value == /* ]] ;;
	PATH) value=${value:+$value:}$PATH ;; # an empty entry would be the current directory
	SLURM_CONF | LD_LIBRARY_PATH | GPUD_*) ;;
	*) false ;;
	esac && export "$key=$value"
}

is_drained_on() {
	[[ " $DRAIN_ON " == *" $1 "* ]]
}

# conclude MARK VERDICT DETAIL ends the hook. Slurm drains a node whose prolog or epilog fails, so only a drain does.
conclude() {
	if is_drained_on "$2"; then
		drain "$@"
		exit 1
	fi
	[[ $2 == healthy ]] || log "$2, which does not drain: $3"
	exit 0
}

# judge COMMAND... runs gpud, and sets report, json, verdict and detail.
judge() {
	local messages=$RUN_DIR/messages.$BASHPID status
	{ : >"$messages"; } 2>/dev/null || messages=/dev/null
	report=$(env -u CUDA_VISIBLE_DEVICES "$GPUD" "$@" --json 2>"$messages")
	status=$?
	read_json "$report"
	verdict=${json[.verdict]:-} detail=${json[.detail]:-}
	if [[ -z $verdict ]]; then
		verdict=unknown detail=${json[.error.message]:-}
		[[ $detail && $status == 3 ]] || verdict=error
		detail=${detail:-"$GPUD $1 exited $status: $report$(<"$messages")"}
	elif [[ $verdict != "${json[.node.verdict]:-}" ]]; then
		name_card
	fi
	[[ $messages == /dev/null ]] || rm -f -- "$messages"
}

# Names the card that the verdict rests on, with the start of its UUID. An index moves when a card vanishes, so both are from one report.
name_card() {
	local at uuid pci
	if at=$(json_find .findings code "${json[.reason]:-}"); then
		# A card that the driver does not list is known only to a finding of the node.
		uuid=${json[$at.uuid]:-} pci=${json[$at.pci_prefix]:-}
		[[ -z $uuid$pci ]] || detail="gpu${pci:+ at $pci}${uuid:+ ${uuid:0:12}}: ${json[$at.summary]}. ${json[$at.advice]}"
	elif at=$(json_find .gpus verdict "$verdict"); then
		uuid=${json[$at.uuid]:-}
		detail="gpu ${json[$at.index]}${uuid:+ ${uuid:0:12}}: ${json[$at.detail]:-}"
	fi
}

# read_status FLAG... also sets witness, the strongest mark that this verdict can lift.
read_status() {
	judge status "$@"
	witness=daemon
	# Without the daemon, or with notes on its history, a fault may have been forgotten and not cleared.
	if [[ ${json[.watched]:-} != true ]] || has_notes; then
		witness=status
	fi
}

# The notes of a status are all about the history, unless it was given --gpu.
has_notes() {
	[[ ${json[.notes.0]:-} ]]
}

ask_slurm() {
	timeout 10 scontrol "$@"
}

# Sets node, to all that Slurm says of it; node_reason, with its author and time; and node_mark, if the reason is gpud's.
read_node() {
	if ! node=$(ask_slurm show node "$SLURMD_NODENAME" 2>&1); then
		log "cannot ask Slurm about $SLURMD_NODENAME. See PATH and SLURM_CONF in the settings: $node"
		return 1
	fi
	local ours='^gpud [a-z]+: .* \((status|daemon|manual)\) \[[^]]*\]$'
	node_reason=$(sed -n 's/^ *Reason=//p' <<<"$node") node_mark=''
	if [[ $node_reason =~ $ours ]]; then
		node_mark=${BASH_REMATCH[1]}
	fi
}

# Hooks run side by side, and Slurm cannot test and set a reason in one step. The lock lasts until the hook ends.
take_turn() {
	if exec {lock}>>"$RUN_DIR/lock"; then
		flock -w 10 "$lock"
	fi
}

# drain MARK VERDICT DETAIL
drain() {
	local text=${3//[^ -~]/ } reason
	log "$2: $text"
	((${#text} <= 160)) || text="${text:0:157}..."
	reason="gpud $2: $text ($1)"
	take_turn
	read_node || return
	if [[ $node_reason ]]; then
		# Leave another's reason, a stronger one of gpud's, and the first that needs a person.
		[[ $node_mark && $node_mark != manual && $node_reason != "$reason ["* ]] || return 0
		((strength[$1] >= strength[$node_mark])) || return 0
	fi
	update_node State=DRAIN "Reason=$reason"
}

# resume WITNESS REASON lifts the drain that had this reason, if it is gpud's and the witness is enough.
resume() {
	[[ $node_mark && $node == *State=*DRAIN* ]] && ((strength[$1] >= strength[$node_mark])) || return 0
	take_turn
	read_node || return
	[[ $node_reason == "$2" ]] || return 0
	log "resuming the node, which was drained for: $2"
	update_node State=UNDRAIN # RESUME would also bring back a node that is down
}

update_node() {
	local answer
	answer=$(ask_slurm update "NodeName=$SLURMD_NODENAME" "$@" 2>&1) && return
	log "cannot set $1 on $SLURMD_NODENAME: $answer"
	return 1
}
