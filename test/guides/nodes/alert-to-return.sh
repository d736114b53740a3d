# shellcheck shell=bash
# The second card has had an uncorrectable error. A reset remaps that row, and leaves a stuck bit in another.
cards 2
start_daemon
printk 'NVRM: Xid (PCI:0000:2b:00): 48, pid=4101, name=python, An uncorrectable double bit error (DBE) has been detected on GPU in the framebuffer at partition 0, subpartition 0.'
await 'Xid 48' gpud status
scenario 'gpu 1 remapped_rows=0,1,1,0'
await row_remap_pending gpud status

nvidia-smi() {
	if [ "$*" != '--gpu-reset -i 1' ]; then
		echo "The simulated node knows only 'nvidia-smi --gpu-reset -i 1'." >&2
		return 2
	fi
	scenario 'gpu 1 energy=0 earlier_ecc_errors=1 remapped_rows=0,1,0,0 stuck_high=0xe51230,5'
}
