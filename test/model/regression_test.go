package model

import (
	"testing"
)

// regressions holds sequences on which gpud has been wrong.
var regressions = map[string]string{
	"a job's check does not date a fault before a reset":    "xid48 0; status; reset 0; xid119 0; select 0",
	"a status in a pause does not date one either":          "xid48 0; status; pause; reset 0; xid119 0; status",
	"nor does a daemon that starts in a pause":              "xid48 0; status; pause; reset 0; xid119 0; start",
	"a reload clears no Xid that follows it":                "xid48 0; status; reload; xid48 0",
	"a reset clears no Xid that follows an ack":             "xid48 0; start; pause; reset 0; ackall; xid48 0",
	"an ECC error after a reset is another":                 "ecc 0; start; pause; reset 0; ecc 0",
	"a job's check sees that error too":                     "ecc 0; status; reset 0; ecc 0; select 0",
	"a job's check does not hide a reset":                   "ecc 0; status; reset 0; select 0",
	"a reset clears what a job's check was first to see":    "xid119 0; select 0; status; reset 0",
	"a test and a job see a reset by themselves":            "xid119 0; xid48 1; select 0; reset 0; selftest 0; reset 1; select 1",
	"the ack of a job's Xid is stored":                      "start; pause; xid13 1; ackall; freeze; status",
	"a reboot clears a loss that came back after an ack":    "lose 0; start; ack 0; reboot",
	"a new card that is lost is not taken for the old":      "miscompute 1; swap 1; lose 1; ackall; swap 1",
	"a card's loss is no relapse of its slot's last card":   "lose 0; ackall; exchange; lose 0; select 1; exchange",
	"a new card's Xid is its own with no line that says so": "miscompute 0; swap 0; pause; xid13 0; wrap; xid48 0; status",
	"two cards' Xids are not counted as one":                "ack 0; exchange; pause; xid119 0; wrap; xid119 1; start; xid119 0",
	"a lost card's name hides no other card's fault":        "pause; start; xid64 0; reboot; pause; lose 1; status",
	"a pause hides no fault of a card that was never read":  "xid64 1; pause; start; reboot; pause; start",
	"two cards get each other's Xids back":                  "ack 0; exchange; xid48 1; pause; xid119 0; wrap; xid119 1; start; xid119 0",
	"a card that was taken out stays out in a pause":        "miscompute 0; swap 0; status; pause; status; ackall; swap 0",
	"a daemon that wakes does not undo the ack of an Xid":   "start; freeze; xid48 0; ack 0",
	"nor that of an ECC error":                              "start; freeze; ecc 0; ackall; lose 1",
}

func TestRegressions(t *testing.T) {
	for name, text := range regressions {
		t.Run(name, func(t *testing.T) {
			n := ownNode(t)
			playText(t, text, func(q sequence) error { return playInProcess(t, n, q) })
			if *sequences > 0 {
				playText(t, text, func(q sequence) error { return playBinary(n, q) })
			}
		})
	}
}
