#!/bin/bash
# What the prolog and the epilog share: finding a job's GPUs, and testing them.
#
# A number in SLURM_JOB_GPUS is a place in slurmd's list of device files. It is not the N of
# /dev/nvidiaN, nor NVML's index. So it goes from place to file, and by the minor number to a UUID.
# shellcheck disable=SC2154 # node.bash sets the others

declare -A uuid_of_minor=()
declare -a devices=()
uuids='' gres='' kept_gres='' kept_list=''

# test_job prolog|epilog
test_job() {
	[[ ${SLURM_JOB_GPUS:-} ]] || exit 0
	load_settings
	local setting=${1^^}_LEVEL
	kept_gres=$RUN_DIR/gres-$SLURMD_NODENAME
	kept_list=$RUN_DIR/devices-$SLURMD_NODENAME
	[[ ${!setting} != off ]] || exit 0
	[[ $SLURM_JOB_GPUS =~ ^(0|[1-9][0-9]*)(,(0|[1-9][0-9]*))*$ ]] || conclude manual error "SLURM_JOB_GPUS is not a list of numbers: $SLURM_JOB_GPUS"

	read_gres
	leave_shared_gpus "$gres"
	read_cards
	[[ ${CUDA_VISIBLE_DEVICES:-0} =~ (^|,)[0-9] ]] && number_devices "$gres"
	resolve

	judge selftest --level "${!setting}" --gpu "$uuids"
	# The daemon's list can be a sample old.
	[[ ${json[.error.unknown_gpu]:-} ]] && verdict=unhealthy detail="${json[.error.unknown_gpu]} is gone"
	[[ $verdict == healthy ]] || printf '%s\n' "$report" >"$RUN_DIR/last-report.json"
	conclude "$(mark_for_test)" "$verdict" "$detail"
}

# Sets gres to what "slurmd -G" prints. That starts a second slurmd, and with AutoDetect NVML too, so
# the answer is kept for as long as the boot and Slurm's settings last.
read_gres() {
	local conf=${SLURM_CONF:-/etc/slurm/slurm.conf} settings turn=''
	settings=$(cat -- "$conf" "${conf%/*}/gres.conf" 2>/dev/null | cksum)
	# Jobs that start together ask once.
	if exec {turn}>>"$kept_gres.lock"; then
		flock -w 35 "$turn"
	fi
	[[ ! -f $kept_gres ]] || gres=$(<"$kept_gres")
	if [[ ${gres%%$'\n'*} != "$settings" ]]; then
		# Without the variable, a slurmd with auth/slurm unlinks the running one's sack.socket, which srun
		# and scontrol authenticate through. Without -D, 24.11.0 to 24.11.2 print nothing.
		gres=$(SLURM_CONFIG_FETCH=1 timeout -s KILL 30 slurmd -G -D -N "$SLURMD_NODENAME" 2>&1) &&
			[[ $gres == *'Gres Name='* ]] &&
			printf '%s\n' "$settings" "$gres" >"$kept_gres.$$" &&
			mv -f "$kept_gres.$$" "$kept_gres"
	fi
	if [[ $turn ]]; then
		flock -u "$turn" # a slurmd that is stuck in the driver has the file open too
		exec {turn}>&-
	fi
}

# A shard or an MPS share comes with SLURM_JOB_GPUS too, but its GPU is other jobs' as well.
leave_shared_gpus() {
	local job
	[[ ${CUDA_MPS_ACTIVE_THREAD_PERCENTAGE:-} ]] && exit 0
	[[ $1 == *'Gres Name=gpu '* && $1 != *'Gres Name=shard '* ]] && return
	job=$(ask_slurm show job "$SLURM_JOB_ID" 2>&1) || conclude manual unknown "cannot ask Slurm whether the job shares its GPU: $job"
	if grep -qE '^ *TresPer[A-Za-z]+=[^ ]*gres[:/](shard|mps)\b' <<<"$job"; then
		exit 0
	fi
}

# Fills uuid_of_minor with the cards that answer.
read_cards() {
	local rows minor uuid
	rows=$(env -u CUDA_VISIBLE_DEVICES "$GPUD" query --timeout "$read_limit" --fields minor_number,uuid --format csv,noheader 2>/dev/null)
	while IFS=', ' read -r minor uuid; do
		[[ $minor =~ ^[0-9]+$ && $uuid == GPU-* ]] && uuid_of_minor[$minor]=$uuid
	done <<<"$rows"
	((${#uuid_of_minor[@]} == 0)) || return 0
	# The job has a GPU, so there should be one. If there is none, status says whether that is known or only unknown.
	read_status --timeout "$read_limit" --expect-gpus 1
	case $verdict in
	healthy | degraded) conclude manual error "the driver gives no GPU's minor number, or $GPUD is too old for these hooks" ;;
	*) conclude manual "$verdict" "$detail" ;;
	esac
}

card_of() {
	[[ $1 =~ ^[^,]*/nvidia([0-9]+)$ ]] && printf '%s' "${uuid_of_minor[${BASH_REMATCH[1]}]:-}"
}

# Fills devices with slurmd's list, from what "slurmd -G" printed. With AutoDetect a card that
# had vanished by then is not in it, while the running slurmd keeps the one that it had.
number_devices() {
	local record='Gres Name=gpu .*Count=([0-9]+) .*File=([^ ]+)'
	local -a known=()
	local line device absent='' counted
	while read -r line; do
		[[ $line =~ $record ]] || continue
		if ((BASH_REMATCH[1] == 1)); then
			devices+=("${BASH_REMATCH[2]}") # a MIG instance has several files
		else
			mapfile -t -O "${#devices[@]}" devices < <(ask_slurm show hostnames "${BASH_REMATCH[2]}")
		fi
	done <<<"$1"
	[[ ! -f $kept_list ]] || mapfile -t known <"$kept_list"
	((${#known[@]} > 0)) && [[ ${devices[*]:-} == "${known[*]}" ]] && return

	read_node || conclude manual unknown 'cannot ask Slurm how many GPUs the node has'
	counted=$(counted_gpus)
	for device in ${devices[@]+"${devices[@]}"}; do
		[[ $device == *,* || $(card_of "$device") ]] || absent=$device
	done
	# AutoDetect sorts by Links, and puts a card that it does not find last.
	if ((counted > 0 && ${#devices[@]} == counted)) && [[ -z $absent || $1 != *' Links='* ]]; then
		printf '%s\n' "${devices[@]}" >"$kept_list.$$" && mv -f "$kept_list.$$" "$kept_list"
	elif ((counted > 0 && ${#known[@]} == counted)); then
		devices=("${known[@]}")
	else
		rm -f -- "$kept_gres" # it would drain the node again after the repair
		refuse_list "$1" "$counted" "$absent"
	fi
}

# refuse_list GRES COUNT ABSENT ends the hook, with the reason why slurmd's list does not fit the node.
refuse_list() {
	local counted=$2 absent=$3
	if ((${#devices[@]} == counted)) && [[ $absent ]]; then
		conclude manual unhealthy "the GPU at $absent is gone or does not answer"
	elif ((${#uuid_of_minor[@]} < counted)) && [[ $1 != *nvidia-caps* ]]; then
		conclude manual unhealthy "a GPU is gone or does not answer: Slurm has $counted, and the driver ${#uuid_of_minor[@]}"
	else
		conclude manual error "'slurmd -G' lists ${#devices[@]} of the node's $counted GPUs: ${1##*$'\n'}"
	fi
}

# Adds up a line such as "Gres=gpu:a100:4(S:0-1),gpu:t4:2,shard:8".
counted_gpus() {
	local entry count=0
	while read -r entry; do
		if [[ $entry =~ ^gpu:(.*:)?([0-9]+)$ ]]; then
			((count += BASH_REMATCH[2]))
		elif [[ $entry == gpu || $entry == gpu:* ]]; then
			((++count))
		fi
	done < <(sed -n '/^ *Gres=/{s///;s/([^)]*)//g;p}' <<<"$node" | tr , '\n')
	echo "$count"
}

# Fills uuids with the job's GPUs.
resolve() {
	local -a places visible
	local i device uuid
	IFS=, read -ra places <<<"$SLURM_JOB_GPUS"
	IFS=, read -ra visible <<<"${CUDA_VISIBLE_DEVICES:-}"
	for i in "${!places[@]}"; do
		device=${devices[places[i]]:-} uuid=${visible[i]:-}
		if [[ $uuid == MIG-* || $uuid == GPU-* ]]; then
			# Slurm names a MIG instance itself. Its card is other jobs' too, and must not be tested whole.
			[[ $(env -u CUDA_VISIBLE_DEVICES "$GPUD" query --gpu "$uuid" --fields uuid --format csv,noheader 2>/dev/null) == *"$uuid"* ]] ||
				conclude manual unhealthy "$uuid is gone or does not answer"
		elif [[ $device == *,* ]]; then
			conclude manual unknown "Slurm gives no UUID for the MIG instance $device. It does with AutoDetect=nvml"
		elif ! uuid=$(card_of "$device"); then
			conclude manual error "Slurm's GPU ${places[i]} has the file '$device', which is not a /dev/nvidiaN. See gres.conf"
		elif [[ -z $uuid ]]; then
			conclude manual unhealthy "the GPU at $device is gone or does not answer"
		fi
		uuids+=${uuids:+,}$uuid
	done
}

# Only a daemon that has recorded a failed test is trusted to say later that it was cleared.
# It runs in a subshell, which keeps the test's own verdict.
mark_for_test() {
	local witness='' i
	local -a cards=()
	if [[ $verdict == unhealthy && ${json[.recorded]:-} == true ]]; then
		for ((i = 0; ; i++)); do
			[[ ${json[.gpus.$i.verdict]:-} ]] || break
			cards+=("${json[.gpus.$i.parent_uuid]:-${json[.gpus.$i.uuid]:-}}")
		done
		read_status --timeout 2s # the daemon answers at once, and a local check is of no use
	fi
	if [[ $witness == daemon ]] && is_unhealthy ${cards[@]+"${cards[@]}"}; then echo daemon; else echo manual; fi
}

# is_unhealthy UUID... asks of the status that was read last whether the node, or one of these cards, is unhealthy.
is_unhealthy() {
	local uuid
	[[ ${json[.node.verdict]:-} == unhealthy ]] && return
	for uuid in "$@"; do
		json_find .gpus verdict unhealthy uuid "$uuid" >/dev/null && return
	done
	return 1
}
