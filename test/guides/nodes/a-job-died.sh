# shellcheck shell=bash
# Job 4411 runs on two cards, and dies of an Xid 31 on the second. One SM of that card has a faulty tensor core.
cards 2
for gpu in 0 1; do
	process "410$gpu" python 61001 user1 /system.slice/slurmstepd.scope/job_4411/step_0
	scenario "gpu $gpu processes=410$gpu:12M used=12M utilization=98 tensor_activity=60 dram_activity=40 power=280 temperature=70"
done
start_daemon
await 60% gpud top --once
printk 'NVRM: Xid (PCI:0000:2b:00): 31, pid=4101, name=python, Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS GPCCLIENT_T1_0 faulted @ 0x7f2a_c4000000. Fault is of type FAULT_PDE ACCESS_TYPE_VIRT_READ'
await 'Xid 31' gpud events
scenario 'gpu * processes='
await '4411) ended' gpud why

# A daemon that stops writes its readings at once, and not after 10 s.
stop_daemon
cards 2
scenario 'gpu 1 faulty_sms=1 faulty_unit=tensor faulty_bit=30'
start_daemon

dmesg() {
	awk -F '[,;]' '{ time = $3 / 1e6; sub(/^[^;]*;/, ""); printf "[%12.6f] %s\n", time, $0 }' "$GPUD_HOST_ROOT/dev/kmsg"
}
