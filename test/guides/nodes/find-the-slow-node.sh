# shellcheck shell=bash disable=SC2154
# Four nodes have two cards each. All the memory of node3 is slow.
cards 2
for n in 1 2 3 4; do
	mkdir "$node/node$n"
	printf 'gpu %d uuid=%d%d\n' 0 "$n" 0 1 "$n" 1 | cat "$GPUD_SIM_SCENARIO" - >"$node/node$n/scenario"
done
echo 'gpu * memory_percent=80' >>"$node/node3/scenario"

# ssh NODE COMMAND... runs the command here, with that node's cards. Its JSON gets that node's name for this machine's.
ssh() {
	if [[ $1 != node[1-4] ]]; then
		echo "The simulated nodes are node1 to node4." >&2
		return 255
	fi
	GPUD_SIM_SCENARIO=$node/$1/scenario GPUD_STATE_DIR=$node/$1 "${@:2}" | sed "s/\"host\": \".*\"/\"host\": \"$1\"/"
	return "${PIPESTATUS[0]}"
}
