package nvml

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// boardExtras say what the card is, and where it sits.
func boardExtras() []Extra {
	pci := call("nvmlDeviceGetPciInfo_v3", nvml.Device.GetPciInfo)
	class := call("nvmlDeviceGetPciInfoExt", nvml.Device.GetPciInfoExt)
	platform := call("nvmlDeviceGetPlatformInfo", nvml.Device.GetPlatformInfo)
	infoROM := func(object nvml.InforomObject) getter[string] {
		return callWith("nvmlDeviceGetInforomVersion", nvml.Device.GetInforomVersion, object)
	}
	return []Extra{
		extra("pci.baseClass", "", "0x%X", derive(class, func(p nvml.PciInfoExt) uint32 { return p.BaseClass })),
		extra("pci.subClass", "", "0x%X", derive(class, func(p nvml.PciInfoExt) uint32 { return p.SubClass })),
		extra("pci.device_id", "", "0x%08X", derive(pci, func(p nvml.PciInfo) uint32 { return p.PciDeviceId })),
		extra("pci.sub_device_id", "", "0x%08X", derive(pci, func(p nvml.PciInfo) uint32 { return p.PciSubSystemId })),
		plainExtra("pcie.link.gen.hostmax", rootPortGeneration),
		plainExtra("inforom.oem", infoROM(nvml.INFOROM_OEM)),
		plainExtra("inforom.ecc", infoROM(nvml.INFOROM_ECC)),
		plainExtra("inforom.pwr inforom.power", infoROM(nvml.INFOROM_POWER)),
		wordExtra("inforom.checksum_validation", derive(paced("inforom", (*Card).isInfoROMValid), numberOf), "invalid", "valid"),
		plainExtra("platform.chassis_serial_number", derive(platform, func(p nvml.PlatformInfo) string {
			serial, _, _ := bytes.Cut(p.ChassisSerialNumber[:], []byte{0})
			return string(serial)
		})),
		plainExtra("platform.slot_number", derive(platform, func(p nvml.PlatformInfo) uint8 { return p.SlotNumber })),
		plainExtra("platform.tray_index", derive(platform, func(p nvml.PlatformInfo) uint8 { return p.TrayIndex })),
		plainExtra("platform.host_id", derive(platform, func(p nvml.PlatformInfo) uint8 { return p.HostId })),
		wordExtra("platform.peer_type", derive(platform, func(p nvml.PlatformInfo) uint8 { return p.PeerType }), "Direct Connected", "Switch Connected"),
		plainExtra("platform.module_id", derive(platform, func(p nvml.PlatformInfo) uint8 { return p.ModuleId })),
		extra("platform.gpu_fabric_guid", "", "0x%016x", derive(platform, func(p nvml.PlatformInfo) uint64 { return binary.BigEndian.Uint64(p.IbGuid[:]) })),
		plainExtra("hostname", call("nvmlDeviceGetHostname_v1", nvml.Device.GetHostname_v1)),
	}
}

// modeExtras say how the card is set up.
func modeExtras() []Extra {
	display := call("nvmlDeviceGetDisplayMode", nvml.Device.GetDisplayMode)
	model, pendingModel := callForTwo("nvmlDeviceGetDriverModel", nvml.Device.GetDriverModel)
	operation, pendingOperation := callForTwo("nvmlDeviceGetGpuOperationMode", nvml.Device.GetGpuOperationMode)
	encryption, pendingEncryption := callForTwo("nvmlDeviceGetDramEncryptionMode", nvml.Device.GetDramEncryptionMode)
	gsp, defaultGSP := callForTwo("nvmlDeviceGetGspFirmwareMode", nvml.Device.GetGspFirmwareMode)
	c2c := call("nvmlDeviceGetC2cModeInfoV", func(d nvml.Device) (nvml.C2cModeInfo_v1, nvml.Return) { return d.GetC2cModeInfoV().V1() })
	models := []string{"WDDM", "TCC", "MCDM"}
	operations := []string{"All On", "Compute", "Low Double Precision"}
	isEncrypted := func(e nvml.DramEncryptionInfo) uint32 { return e.EncryptionState }
	vgpu := func(name string, capability nvml.DeviceVgpuCapability) Extra {
		g := callWith("nvmlDeviceGetVgpuCapabilities", nvml.Device.GetVgpuCapabilities, capability)
		return wordExtra("vgpu_device_capability."+name, derive(g, numberOf), "Not Supported", "Supported")
	}
	return []Extra{
		displayMode(display),
		wordExtra("display_attached", display, "No", "Yes"),
		wordExtra("addressing_mode", derive(call("nvmlDeviceGetAddressingMode", nvml.Device.GetAddressingMode),
			func(m nvml.DeviceAddressingMode) uint32 { return m.Value }), "None", "HMM", "ATS"),
		enabledExtra("accounting.mode", call("nvmlDeviceGetAccountingMode", nvml.Device.GetAccountingMode)),
		plainExtra("accounting.buffer_size", call("nvmlDeviceGetAccountingBufferSize", nvml.Device.GetAccountingBufferSize)),
		wordExtra("driver_model.current", model, models...),
		wordExtra("driver_model.pending", pendingModel, models...),
		wordExtra("gom.current gpu_operation_mode.current", operation, operations...),
		wordExtra("gom.pending gpu_operation_mode.pending", pendingOperation, operations...),
		enabledExtra("dramEncryption.mode.current", derive(encryption, isEncrypted)),
		enabledExtra("dramEncryption.mode.pending", derive(pendingEncryption, isEncrypted)),
		enabledExtra("gsp.mode.current", derive(gsp, numberOf)),
		enabledExtra("gsp.mode.default", derive(defaultGSP, numberOf)),
		enabledExtra("c2c.mode", derive(c2c, func(c nvml.C2cModeInfo_v1) uint32 { return c.IsC2cEnabled })),
		wordExtra("vgpu_driver_capability.heterogenous_multivGPU", paced("vGPU driver", (*Card).mixesVGPUs), "Not Supported", "Supported"), //nolint:misspell // as nvidia-smi spells it
		vgpu("fractional_multiVgpu", nvml.DEVICE_VGPU_CAP_FRACTIONAL_MULTI_VGPU),
		vgpu("heterogeneous_timeSlice_profile", nvml.DEVICE_VGPU_CAP_HETEROGENEOUS_TIMESLICE_PROFILES),
		vgpu("heterogeneous_timeSlice_sizes", nvml.DEVICE_VGPU_CAP_HETEROGENEOUS_TIMESLICE_SIZES),
		vgpu("homogeneous_placements", nvml.DEVICE_VGPU_CAP_HOMOGENEOUS_PLACEMENTS),
		vgpu("mig_timeSlicing", nvml.DEVICE_VGPU_CAP_MIG_TIMESLICING_SUPPORTED),
		enabledExtra("vgpu_device_capability.mig_timeSlicing_mode", derive(
			callWith("nvmlDeviceGetVgpuCapabilities", nvml.Device.GetVgpuCapabilities, nvml.DEVICE_VGPU_CAP_MIG_TIMESLICING_ENABLED), numberOf)),
	}
}

// displayMode follows nvidia-smi, which from release 580 has only a notice in this field.
func displayMode(display getter[nvml.EnableState]) Extra {
	const deprecatedIn = 580
	e := enabledExtra("display_mode", display)
	old := e.get
	e.get = func(s *Sampler) result[string] {
		major, _, _ := strings.Cut(s.id.DriverVersion.Value, ".")
		if release, _ := strconv.Atoi(major); release >= deprecatedIn {
			return result[string]{value: "[Requested functionality has been deprecated]"}
		}
		return old(s)
	}
	return e
}

func (c *Card) mixesVGPUs() (uint32, error) {
	can, err := ofNode(c, "nvmlGetVgpuDriverCapabilities", func() (bool, nvml.Return) {
		return nvml.GetVgpuDriverCapabilities(nvml.VGPU_DRIVER_CAP_HETEROGENEOUS_MULTI_VGPU)
	})
	return numberOf(can), err
}

func fabricExtras() []Extra {
	fabric := paced("fabric", (*Card).fabric)
	latest := call("nvmlDeviceGetGpuFabricInfoV", func(d nvml.Device) (nvml.GpuFabricInfo_v3, nvml.Return) { return d.GetGpuFabricInfoV().V3() })
	// A part of the mask is 0 where it is not reported.
	health := func(name string, shift, bits int, words ...string) Extra {
		part := derive(fabric, func(f fabricInfo) uint32 { return f.healthMask >> shift & (1<<bits - 1) })
		return bare(wordExtra("fabric.health."+name, part, append([]string{""}, words...)...))
	}
	return []Extra{
		bare(plainExtra("fabric.cliqueId", derive(fabric, func(f fabricInfo) uint32 { return f.clique }))),
		bare(plainExtra("fabric.clusterUuid", derive(fabric, func(f fabricInfo) string {
			id := f.cluster
			return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		}))),
		bare(wordExtra("fabric.health.summary", derive(latest, func(f nvml.GpuFabricInfo_v3) uint8 { return f.HealthSummary }),
			"", "Healthy", "Unhealthy", "Limited Capacity")),
		health("bandwidth", 0, 2, "Degraded", "Full"),
		health("route_recovery_in_progress", 2, 2, "True", "False"),
		health("route_unhealthy", 4, 2, "True", "False"),
		health("access_timeout_recovery", 6, 2, "True", "False"),
		health("incorrect_configuration", 8, 4, "None", "Incorrect SystemGuid", "Incorrect Chassis Serial Number", "No Partition",
			"Insufficient Nvlink Resources", "Incompatible GPU Firmware", "Invalid Location", "GPU State Invalid"),
		health("partition_assigned", 12, 2, "True", "False"),
	}
}
