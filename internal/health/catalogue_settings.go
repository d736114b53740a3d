package health

const (
	codeInfoROM          = "inforom_corrupt"
	codeRepairPending    = "repair_pending"
	codeUnrepairable     = "unrepairable_memory"
	codeSpareRows        = "spare_rows_exhausted"
	codeSRAMErrors       = "sram_errors"
	codeTemperatureLimit = "temperature_limit"
	codeFrequentSlowdown = "frequent_slowdown"

	codePowerLimitDiffers  = "power_limit_differs"
	codeClocksDiffer       = "clocks_differ"
	codeLockedClockDiffers = "locked_clock_differs"
	codeClockLocked        = "clock_locked"
	codeECCDiffers         = "ecc_differs"
	codeMemoryDiffers      = "memory_size_differs"
	codeSMCountDiffers     = "sm_count_differs"
	codePowerCapped        = "power_capped"
	codeClocksSet          = "clocks_set"
	codeECCOff             = "ecc_off"
	codePersistenceOff     = "persistence_off"
	codeMixedModels        = "mixed_models"
	codeMixedVBIOS         = "mixed_vbios"

	codeMixedDataCenter = "mixed_data_center_models"
	codePowerLimitLow   = "power_limit_low"
	codeHotCard         = "hot_card"

	hintUnlock = "'nvidia-smi -rgc' unlocks it."
)

// twice lets an operator change a setting card by card.
var twice = debounce{toRaise: 2}

// settingRules is the part of the catalogue about the cards' wear and settings.
var settingRules = [...]rule{
	{codeInfoROM, byRecovery | byAck, debounce{}, entry{warning, hardware, inspect, "", "the InfoROM is corrupt", "The card may lose its record of errors and repairs. " + hintVendor}},
	{codeRepairPending, byRecovery | byReset | byReboot, debounce{}, entry{warning, hardware, resetGPU, inspect, "a bad part waits to be replaced by a spare", "If the reset does not complete the repair, reboot."}},
	{codeUnrepairable, byRecovery, debounce{}, entry{critical, hardware, replace, "", "memory has a fault that cannot be repaired", ""}},
	{codeSpareRows, byRecovery | byAck, debounce{}, entry{warning, hardware, watch, "", "a bank of memory has no spare row left", "Its next bad row cannot be remapped."}},
	{codeSRAMErrors, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, hardware, watch, inspect, "on-chip memory has new errors", "Test it under load with 'gpud burn'."}},
	{codeTemperatureLimit, byRecovery | byReboot | byAck, debounce{toRaise: 1}, entry{warning, hardware, inspect, "", "the GPU or its memory is over its highest working temperature", "Check the cooling."}},
	{codeFrequentSlowdown, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "the hardware often lowers the clocks", "Check the power and the cooling."}},

	{codePowerLimitDiffers, byRecovery | byReboot | byAck, twice, entry{warning, unknown, inspect, "", "its power limit differs from other cards of its model", "Set it with 'nvidia-smi -pl WATTS'."}},
	{codeClocksDiffer, byRecovery | byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "its application clocks differ from other cards of its model", "'nvidia-smi -rac' resets them."}},
	{codeLockedClockDiffers, byRecovery | byReset | byReboot | byAck, debounce{sustained, sustained}, entry{warning, unknown, inspect, "", "a setting holds its clock below other cards of its model", hintUnlock}},
	{codeClockLocked, byRecovery | byReset | byReboot | byAck, debounce{sustained, sustained}, entry{info, unknown, none, "", "a setting holds the clock down", hintUnlock}},
	{codeECCDiffers, byRecovery | byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "its ECC mode differs from other cards of its model", "'nvidia-smi -e' sets it for the next reset."}},
	{codeMemoryDiffers, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "its memory size differs from other cards of its model", hintVendor}},
	{codeSMCountDiffers, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "its SM count differs from other cards of its model", hintVendor}},

	// These are the node's.
	{codePowerCapped, byRecovery | byReboot | byAck, twice, entry{info, unknown, none, "", "the power limits are under their default", ""}},
	{codeClocksSet, byRecovery | byReboot | byAck, twice, entry{info, unknown, none, "", "the clocks are set under their default", ""}},
	{codeECCOff, byRecovery | byReboot | byAck, debounce{}, entry{info, unknown, none, "", "ECC is off", "Errors of memory go unseen."}},
	{codePersistenceOff, byRecovery | byReboot | byAck, twice, entry{info, driver, none, "", "persistence mode is off", "With nvidia-persistenced, jobs start sooner."}},
	{codeMixedModels, byRecovery | byReboot | byAck, debounce{}, entry{info, unknown, none, "", "the GPUs are of different models", ""}},
	{codeMixedVBIOS, byRecovery | byReboot | byAck, debounce{}, entry{info, unknown, none, "", "GPUs of one model have different VBIOS versions", ""}},

	// Only an acceptance raises these, and nothing stores them.
	{codeMixedDataCenter, byRecovery, debounce{}, entry{warning, unknown, inspect, "", "the data-centre GPUs are of different models", "Compare them with what was ordered."}},
	{codePowerLimitLow, byRecovery, debounce{}, entry{warning, unknown, inspect, "", "its power limit is under 90% of the default", "Set it with 'nvidia-smi -pl WATTS'."}},
	{codeHotCard, byRecovery, debounce{}, entry{warning, hardware, inspect, "", "it runs far hotter than other cards of its model", "Check its heat sink and its airflow."}},
}
