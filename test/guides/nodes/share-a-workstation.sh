# shellcheck shell=bash
# Of three cards, the first draws a desktop, and the second has a job of user1's.
cards 3
process 1700 Xorg 61000 gdm /system.slice
process 4100 python 61001 user1 /user.slice
scenario 'gpu 0 display graphics_processes=1700:1M used=1M'
scenario 'gpu 1 processes=4100:12M used=12M utilization=97 tensor_activity=60 power=280 temperature=70'

end_job_once_awaited() {
	await 'has waited' command gpud status
	scenario 'gpu 1 processes= used= utilization=0 tensor_activity=0 power=75 temperature=41'
}

gpud() {
	if [[ $1 == run && " $* " == *' --wait '* ]]; then
		(end_job_once_awaited >/dev/null 2>&1 &)
	fi
	command gpud "$@"
}
