package status

// UnreadLog names the kernel log as a gap, if whoever made the status could not read it. Otherwise it is empty.
func (st Status) UnreadLog() []string {
	if st.KernelLogError == "" {
		return nil
	}
	return []string{"faults in the kernel log (" + st.KernelLogError + ")"}
}
