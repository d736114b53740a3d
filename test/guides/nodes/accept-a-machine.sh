# shellcheck shell=bash
# Of two linked cards, the second has half its PCIe lanes and a power cap.
cards 2
scenario 'gpu * nvlinks=1,1 nvlink_group=0' 'gpu 1 link_width=8 power_limit=200'
